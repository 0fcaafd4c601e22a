import numpy as np
import pyarrow as pa
import pytest
from msgspec import structs

from tagmill.algorithms.bags import Bags
from tagmill.features.labels import weights as w
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.embeddings import Embeddings
from tagmill.features.labels.inference import Implications, Inference, inferred
from tagmill.features.labels.model import LEARNED
from tagmill.features.labels.spec import DESCRIBES, OFF_TOPIC
from tagmill.settings import load_settings

MUSTANG, HORSE, ANIMAL = range(3)
CARS, ANIMALS = (1, 0), (0, 1)


def implied(*posts, unambiguous=(), unconfirmed=0.0, **settings):
    """Score and verdict by post and implied label. A post is its embedding and its (label, score)s."""
    # Only mustangs imply horse, so it lies with them, between the cars and the animals.
    vectors = np.array([[0.8, 0.6], [0.8, 0.6], ANIMALS], np.float32)
    embeddings = Embeddings.of(np.arange(3), vectors, Bags.from_lists([[MUSTANG]]), np.ones(3, np.float32))
    rows = [(post, *row) for post, (_, *labels) in enumerate(posts) for row in labels]
    post, label, score = map(np.array, zip(*rows, strict=True))
    given = inferred(
        post, label, score, np.where(score >= 0.5, w.CODES[DESCRIBES], w.CODES[OFF_TOPIC]), label
    )
    implications = Implications(Bags.from_lists([[HORSE, ANIMAL], [ANIMAL], []]), np.full(3, unconfirmed))
    embedded = np.array([p[0] for p in posts], np.float32)
    inference = Inference(embeddings, embedded, LEARNED, structs.replace(load_settings().labels, **settings))
    found, _ = inference.imply(given, label, implications, np.isin(range(3), unambiguous))
    assert len(set(zip(found.post, found.label, strict=True))) == len(found.post)
    return {
        (post, label): (score, kept)
        for post, label, score, kept in zip(
            found.post, found.label, found.score, w.is_kept(found.reason), strict=True
        )
    }


def test_a_mustang_is_less_surely_a_horse_among_cars_than_among_animals():
    found = implied((CARS, (MUSTANG, 0.9)), (ANIMALS, (MUSTANG, 0.9)))
    assert found[0, HORSE][0] == found[0, ANIMAL][0] < found[1, HORSE][0]


def test_an_implied_label_follows_its_surest_source_and_is_never_surer():
    found = implied(
        (ANIMALS, (MUSTANG, 0.6)), (ANIMALS, (HORSE, 0.9)), (ANIMALS, (MUSTANG, 0.6), (HORSE, 0.9))
    )
    assert found[0, ANIMAL][0] <= 0.6 < found[1, ANIMAL][0] < found[2, ANIMAL][0] <= 0.9


def test_a_sure_implication_is_kept_with_its_source_and_a_doubtful_one_is_not():
    post = (ANIMALS, (HORSE, 0.62))
    assert implied(post)[0, ANIMAL][1]
    assert not implied(post, inferred_threshold=0.99)[0, ANIMAL][1]
    assert not implied((ANIMALS, (HORSE, 0.99)), unconfirmed=np.log(3))[0, ANIMAL][1]


def test_a_dropped_tag_implies_nothing_and_a_label_that_the_post_has_is_not_implied():
    assert set(implied((ANIMALS, (MUSTANG, 0.2)), (ANIMALS, (MUSTANG, 0.9), (ANIMAL, 0.9)))) == {(1, HORSE)}


def test_a_word_with_one_sense_implies_with_its_own_score_whatever_the_post():
    post = ([-0.6, -0.8], (HORSE, 0.8))
    assert not implied(post, unconfirmed=2.0)[0, ANIMAL][1]
    assert implied(post, unconfirmed=2.0, unambiguous=[HORSE]) == {(0, ANIMAL): (0.8, True)}


def test_an_implication_is_unconfirmed_only_beside_others_of_the_same_label(spark, vocabulary, naming):
    names = ["owl", "eagle", "bird", "truck"]
    catalogue = Catalogue.of(vocabulary(**dict.fromkeys(names, (40, 40))), naming())
    posts = Bags.from_lists([[0, 2]] * 40 + [[1]] * 40 + [[3]] * 40)
    sample = spark.sparkContext.parallelize([pa.table({"tag_ids": posts.to_arrow()})], 1)
    fitted = Implications.fit(sample, catalogue, catalogue.implies)
    pairs = (catalogue.names.take(ids).to_pylist() for ids in (fitted.of_lemma.rows, fitted.of_lemma.ids))
    found = dict(zip(zip(*pairs, strict=True), fitted.unconfirmed, strict=True))
    assert found["owl", "bird"] == found["truck", "vehicle"] == 0
    assert found["eagle", "bird"] == pytest.approx(np.log(0.15 * 40 + 1))
