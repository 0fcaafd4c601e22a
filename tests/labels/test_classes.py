import pyarrow as pa
import pytest

from tagmill.errors import InputError
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.classes import Naming
from tagmill.features.labels.corrections import Corrections
from tagmill.features.labels.parents import add_parents
from tagmill.features.labels.spec import CLASSES, LABELS, RULES
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish
from tagmill.lake.tables import POSTS
from tagmill.readers.classes import read_classes
from tagmill.text.user_lists import WantedClass
from tests.corpora import store_posts


def shown(catalogue):
    found = {}
    for tag, label in zip(catalogue.of_tag.rows, catalogue.shown, strict=True):
        found.setdefault(catalogue.tags[tag].as_py(), []).append(catalogue.names[label].as_py())
    return {tag: sorted(labels) for tag, labels in found.items()}


def implied(catalogue, label):
    names = catalogue.names.to_pylist()
    return {names[other] for other in catalogue.implies.to_arrow()[names.index(label)].as_py()}


def test_a_class_keeps_its_spelling_and_gathers_its_lines(tmp_path):
    path = tmp_path / "classes.txt"
    path.write_text("Dog\n\nHouse Cat: #Kitten, -tiger,\nHouse Cat: moggy, - big cat\n")
    found = [wanted[:3] for wanted in read_classes(path)]
    assert found == [("Dog", [], []), ("House Cat", ["kitten", "moggy"], ["tiger", "big cat"])]


@pytest.mark.parametrize(("text", "message"), [(": dog", "write `: dog` as"), ("Dog\ndog", "are one class")])
def test_a_bad_class_file_says_what_to_change(tmp_path, text, message):
    (tmp_path / "classes.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_classes(tmp_path / "classes.txt")


def test_tags_give_classes_by_lemma_by_alias_and_by_spelling(vocabulary, naming):
    tags = vocabulary(**dict.fromkeys(["instadog", "hund", "bluecar", "beach"], (1, 1)))
    catalogue = Catalogue.of(tags, naming(Dogs=(["hund"], []), Blue_car=([], []), Zebra=([], [])))
    assert shown(catalogue) == {
        "instadog": ["Dogs"],
        "hund": ["Dogs"],
        "bluecar": ["Blue_car", "blue", "car"],
        "beach": ["beach"],
    }
    assert catalogue.unmatched_classes() == ["Zebra"]


def test_two_classes_of_one_meaning_both_get_the_tag(vocabulary, naming):
    catalogue = Catalogue.of(vocabulary(seas=(1, 1)), naming(Sea=([], []), Ocean=([], [])))
    assert shown(catalogue) == {"seas": ["Ocean", "Sea"]}


def test_a_class_follows_from_its_kinds(vocabulary, naming):
    catalogue = Catalogue.of(vocabulary(beagles=(1, 1)), naming(Animals=([], [])))
    assert implied(catalogue, "beagle") == {"dog", "animal", "Animals"}


def test_a_typed_label_is_called_as_the_table_calls_it(naming):
    assert naming().label_for("#Dogs") == "dog"
    assert naming(Hound=(["dog"], [])).label_for("dogs") == "Hound"
    assert naming(Sea=([], []), Ocean=([], [])).label_for("ocean") == "Ocean"


def test_a_listed_plural_names_its_label_and_a_listed_hashtag_only_itself(naming):
    assert naming().with_labels(frozenset({"dogs", "instacat"})) == {"dogs", "dog", "instacat"}


def test_a_phrase_means_the_whole_phrase(vocabulary, naming):
    tags = ["sea", "sealife", "car", "classic cars", "oldclassiccar", "classic", "hotdog", "dog"]
    wanted = naming(Sea_life=([], []), Classic_car=([], []), Hot_dogs=([], []))
    catalogue = Catalogue.of(vocabulary(**dict.fromkeys(tags, (1, 1))), wanted)
    classes = catalogue.classes_of_tags().to_arrow().to_pylist()
    assert classes == [[], [0], [], [1], [1], [], [2], []]


@pytest.fixture
def taxonomy(reader):
    toys = WantedClass("Stock", [], ["toy"])
    return Naming(
        reader, (toys, WantedClass("Dog", [], [], ["Stock"]), WantedClass("Car", [], [], ["Stock"]))
    )


def test_a_kept_child_gives_its_parent_with_the_surest_score(vocabulary, taxonomy):
    rows = [
        ("a", "dog", "Dog", 0.7, True),
        ("a", "car", "Car", 0.9, True),
        ("a", None, "Stock", 0.2, False),
        ("b", "dog", "Dog", 0.1, False),
        ("c", "dog", "Dog", 0.8, True),
        ("c", "stock", "Stock", 0.6, True),
    ]
    names = ["post_id", "tag", "label", "score", "kept"]
    labels = pa.Table.from_pylist([dict(zip(names, row, strict=True)) for row in rows], LABELS.arrow)
    found = add_parents(labels, Catalogue.of(vocabulary(dog=(1, 1)), taxonomy))
    assert [tuple(row.values()) for row in found.select(names).to_pylist()] == [
        *rows[:2],
        *rows[3:],
        ("a", None, "Stock", 0.9, True),
    ]
    assert found["via"][-1].as_py() == "Car"


def test_corrections_follow_the_taxonomy(vocabulary, taxonomy):
    said = [
        {"post_id": "a", "label": "dogs", "kept": True},
        {"post_id": "b", "label": "stock", "kept": False},
    ]
    overrides, catalogue = pa.Table.from_pylist(said), Catalogue.of(vocabulary(dog=(1, 1)), taxonomy)
    assert Corrections.of(overrides, RULES.arrow.empty_table(), taxonomy, catalogue).verdicts == {
        **{("a", label): True for label in ("Dog", "Stock")},
        **{("b", label): False for label in ("Stock", "Dog", "Car")},
    }


def test_the_preview_counts_posts_before_any_job_has_run(tagmill, lake, tmp_path):
    (tmp_path / "classes.txt").write_text("Stock: -toy\n  Dogs\n  Classic car = an old car\nYak")
    assert [
        row["read as"] for row in tagmill("classes", tmp_path / "classes.txt", "--format", "json").rows
    ] == [
        ["stock"],
        ["dog"],
        ["classic car"],
        ["yak"],
    ]
    tags = [["dog", "beagle"], ["beagle"], ["dog", "toy"], ["classiccars"], ["car"]]
    with lease(lake):
        store_posts(lake, [("ann", each) for each in tags])
        publish(lake, [POSTS])
    rows = tagmill("classes", tmp_path / "classes.txt", "--format", "json").rows
    assert [(row["class"], row["posts"], row["commonest tags"]) for row in rows] == [
        ("Stock", 3, ["beagle", "classiccars", "dog"]),
        ("Dogs", 2, ["beagle", "dog"]),
        ("Classic car", 1, ["classiccars"]),
        ("Yak", 0, []),
    ]
    assert "\n  Dogs  " in tagmill("classes", tmp_path / "classes.txt").out
    assert not lake.exists(CLASSES)
