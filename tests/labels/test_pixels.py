"""The image evidence on generated embeddings, in which each word has an axis of its own."""

from functools import cache
from types import SimpleNamespace

import numpy as np
import pyarrow as pa

from tagmill.algorithms.word_vectors import unit_length
from tagmill.features.labels.audit.calibration import Recalibration
from tagmill.features.labels.classes import Naming
from tagmill.features.labels.pixels.evidence import PixelModel, TagEvidence
from tagmill.features.labels.pixels.neighbours import Lookalikes
from tagmill.features.labels.pixels.photos import Photos
from tagmill.features.labels.pixels.texts import Texts
from tagmill.settings import load_settings
from tagmill.text.user_lists import WantedClass, read_word_lists
from tagmill.text.vocabulary import fit_reader

WORDS = ["cat", "tiger", "dog", "bird", "beach", "sunset", "woman", "wax", "gears", "springs"]


def look(*words):
    return sum((np.eye(32)[WORDS.index(word)] for word in words if word in WORDS), np.zeros(32))


def embed_texts(texts):
    vectors = np.array([look(*text.lower().strip(".").split()) for text in texts])
    vectors[~vectors.any(axis=1), -1] = 1
    return unit_length(vectors)


@cache
def reader():
    return fit_reader(pa.table({"tag": ["dog"], "owners": [1]}), read_word_lists(load_settings()))


def texts_of(*classes):
    classes = tuple(WantedClass(each, [], []) if isinstance(each, str) else each for each in classes)
    model = SimpleNamespace(embed_texts=embed_texts, scale=14.0)
    return Texts.of(classes, Naming(reader(), classes), model, "a photo of {}.")


def scores(classes, groups, tags=5):
    """The mean scores of each group, which is what its photos show, their tag, and how many they are."""
    group = np.repeat(np.arange(len(groups)), [count for *_, count in groups])
    vectors = np.array([look(*shown.split()) for shown, *_ in groups])[group]
    vectors = unit_length(vectors + np.random.default_rng(0).normal(0, 0.05, vectors.shape))
    weight = np.array([[float(tag == name) for name in classes] for _, tag, _ in groups])[group]
    photos = Photos(vectors.astype(np.float32), np.arange(len(group)), np.arange(len(group)))
    by_tags = TagEvidence(0.9 * weight, weight, np.full(len(group), tags))
    found = PixelModel.fit(texts_of(*classes), photos, by_tags, True).weigh(photos, by_tags).scores()
    return [dict(zip(classes, found[group == one].mean(axis=0), strict=True)) for one in range(len(groups))]


def test_a_tiger_is_no_cat_though_most_photos_tagged_cat_are_tigers():
    cats, tigers, _ = scores(["cat", "tiger"], [("cat", "cat", 20), ("tiger", "cat", 40), ("beach", "", 200)])
    assert cats["cat"] > 0.8 and tigers["cat"] < 0.1 and tigers["tiger"] > 0.7


def test_a_beach_can_be_a_sunset():
    groups = [
        ("beach sunset", "beach", 20),
        ("beach", "beach", 20),
        ("sunset", "sunset", 20),
        ("dog", "", 200),
    ]
    both, beach, *_ = scores(["beach", "sunset"], groups)
    assert both["beach"] > 0.5 and both["sunset"] > 5 * beach["sunset"]
    assert not texts_of("beach", "sunset").rivals.any()


def test_a_photo_of_none_of_the_classes_gets_none_though_all_that_were_looked_at_are_tagged():
    women, birds = scores(["person"], [("woman", "person", 30), ("bird", "person", 30)])
    assert women["person"] > 0.7 and birds["person"] < 0.5


def test_folders_whose_names_the_model_cannot_read_are_judged_by_their_lookalikes():
    groups = [("gears", "qa", 60), ("springs", "qb", 60), ("wax", "qc", 60), ("gears", "qb", 3)]
    gears, *_, misfiled = scores(["qa", "qb", "qc"], groups, tags=1)
    assert gears["qa"] > 0.9 and misfiled["qa"] > misfiled["qb"]


def test_a_parent_has_its_childrens_photos_and_is_not_their_rival():
    texts = texts_of(WantedClass("Cat", [], []), WantedClass("Tiger", [], [], ["Cat"]), "Dog")
    cat, tiger, dog = texts.predict(look("tiger")[None])[1][0]
    assert min(cat, tiger) > -2 > dog
    assert texts.rivals[:3].tolist() == [[False, False, True], [False, False, True], [True, True, False]]


def test_a_description_and_an_alias_are_read_and_an_exclusion_is_no_kind():
    seal, pets = WantedClass("Seal", [], [], (), "red wax"), WantedClass("Pets", ["dog"], [])
    odds = texts_of(seal, pets, WantedClass("Animal", [], ["bird"])).predict(np.eye(32)[[7, 2, 3]])[1]
    assert (odds > -1.66).tolist() == [[True, False, False], [False, True, True], [False, False, False]]


def test_an_owners_own_photos_are_no_evidence():
    vectors = np.repeat(np.eye(3, dtype=np.float32), 20, axis=0)
    owners = np.r_[np.zeros(20, int), np.arange(1, 41)]
    lookalikes = Lookalikes.of(Photos(vectors, owners, np.arange(60)), (owners == 0)[:, None] * 1.0)
    share, odds = lookalikes.predict(Photos(vectors[:2], np.array([0, 99]), np.array([98, 99])))
    assert share[0] < 0.34 and share[1] > 0.9
    assert odds[0] <= 0 < odds[1]


def test_an_audit_that_sides_with_the_texts_gives_them_more_weight():
    image_text = np.tile([3.0, -3.0], 100)
    rows = {"post_id": list(map(str, range(200))), "image_text": image_text, "is_right": image_text > 0}
    same = {"label": "cat", "tag": "cat", "score": 0.6, "reason": "describes the photo"}
    judged = pa.table(rows | {name: [value] * 200 for name, value in same.items()})
    right, wrong = Recalibration.fit(judged, 0.5, 0.7).scores(judged)[:2]
    assert right > 0.9 and wrong < 0.1
