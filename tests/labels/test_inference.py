import numpy as np

from tagmill.algorithms.bags import Bags
from tagmill.features.labels import weights as w
from tagmill.features.labels.embeddings import Embeddings
from tagmill.features.labels.inference import imply
from tagmill.features.labels.spec import DESCRIBES, OFF_TOPIC
from tagmill.features.labels.verdicts import LabelRows

MUSTANG, HORSE, ANIMAL = range(3)
CARS, ANIMALS = (1, 0), (0, 1)


def implied(*posts, unambiguous=()):
    """Score and verdict by post and implied label. A post is its embedding and its (label, score)s."""
    # Only mustangs imply horse, so it lies with them, between the cars and the animals.
    vectors = np.array([[0.8, 0.6], [0.8, 0.6], ANIMALS], np.float32)
    embeddings = Embeddings.of(np.arange(3), vectors, Bags.from_lists([[MUSTANG]]), np.ones(3, np.float32))
    rows = [(post, *row) for post, (_, *labels) in enumerate(posts) for row in labels]
    post, label, score = map(np.array, zip(*rows, strict=True))
    reason = np.where(score >= 0.5, w.CODES[DESCRIBES], w.CODES[OFF_TOPIC])
    given = LabelRows(post, label, label, score, reason, score, label, score)
    implies = Bags.from_lists([[HORSE, ANIMAL], [ANIMAL], []])
    embedded = np.array([p[0] for p in posts], np.float32)
    found = imply(given, label, implies, np.isin(range(3), unambiguous), embeddings, embedded, 0.7)
    assert len(set(zip(found.post, found.label, strict=True))) == len(found.post)
    return {
        (post, label): (score, kept)
        for post, label, score, kept in zip(
            found.post, found.label, found.score, w.is_kept(found.reason), strict=True
        )
    }


def test_a_mustang_is_a_horse_among_animals_but_not_among_cars():
    found = implied((CARS, (MUSTANG, 0.9)), (ANIMALS, (MUSTANG, 0.9)))
    assert {key for key, (_, kept) in found.items() if kept} == {(1, HORSE), (1, ANIMAL)}
    assert found[0, HORSE][0] < 0.5


def test_an_implied_label_follows_its_surest_source_and_is_never_surer():
    found = implied(
        (ANIMALS, (MUSTANG, 0.6)), (ANIMALS, (HORSE, 0.9)), (ANIMALS, (MUSTANG, 0.6), (HORSE, 0.9))
    )
    assert found[0, ANIMAL][0] <= 0.6 < found[1, ANIMAL][0] <= 0.9
    assert found[2, ANIMAL] == found[1, ANIMAL]


def test_a_dropped_tag_implies_nothing_and_a_label_that_the_post_has_is_not_implied():
    assert set(implied((ANIMALS, (MUSTANG, 0.2)), (ANIMALS, (MUSTANG, 0.9), (ANIMAL, 0.9)))) == {(1, HORSE)}


def test_a_word_with_one_sense_implies_with_its_own_score_whatever_the_post():
    post = ([-0.6, -0.8], (HORSE, 0.8))
    assert implied(post) == {(0, ANIMAL): (0.24, False)}
    assert implied(post, unambiguous=[HORSE]) == {(0, ANIMAL): (0.8, True)}
