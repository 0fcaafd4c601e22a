import pyarrow as pa

from tagmill.features.dataset.classes import as_fair_classes, fair_classes
from tagmill.features.recommender.fair_collection import classes_of_tags
from tagmill.spec.registry import TABLES
from tagmill.text.fair_classes import fair_labels
from tagmill.text.lexicon import load_lexicon
from tagmill.text.reading import TagReader


def test_the_fair_classes_are_the_most_shared_nouns_that_are_no_time_or_place():
    tags = ["yak", "nikon", "paris", "dogs", "doggy", "beautiful", "night", "instagood", "bridge"]
    vocabulary = TagReader(load_lexicon()).read(pa.array(tags))
    vocabulary = vocabulary.append_column("tag_id", [range(9)]).append_column("owners", [[1, *[9] * 8]])
    assert fair_labels(vocabulary, 6) == ["bridge", "dog"]


def test_home_and_house_are_one_class_of_a_test_collection_but_world_and_globe_are_not():
    words = pa.array(["home", "homes", "house", "world", "globe"])
    vocabulary = TagReader(load_lexicon()).read(words).append_column("tag", words)
    vocabulary = vocabulary.append_column("tag_id", [range(5)]).append_column("owners", [[9] * 5])
    tags, given, classes = classes_of_tags(vocabulary)
    found = dict(zip(tags.to_pylist(), given.to_arrow(classes.take(given.ids)).to_pylist(), strict=True))
    assert found["home"] == found["homes"] == found["house"] == ["house"]
    assert found.get("world") != found.get("globe")


def test_photos_of_homes_count_toward_the_training_sets_class_house(lake, config):
    names = ["home"] * 3 + ["house"] * 2 + ["dog"] * 4
    tables = {
        "vocabulary": [{"tag_id": n, "owners": 9, "labels": [name]} for n, name in enumerate(set(names))],
        "labels": [{"post_id": str(n), "label": name, "kept": True} for n, name in enumerate(names)],
        "images": [{"post_id": str(n)} for n in range(9)],
    }
    for name, rows in tables.items():
        lake.replace(TABLES[name], pa.Table.from_pylist(rows, TABLES[name].arrow))
    assert fair_classes(lake, config.dataset) == ["house"]
    assert as_fair_classes(lake.load(TABLES["labels"]))["label"].to_pylist() == ["house"] * 5 + ["dog"] * 4
