import pytest

from tagmill.errors import InputError
from tagmill.features.labels.catalogue import Catalogue
from tagmill.text.user_lists import read_classes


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
