import numpy as np
import pytest
from scipy.special import expit

from tagmill.algorithms.bags import Bags
from tagmill.algorithms.word_vectors import unit_length
from tagmill.features.labels.embeddings import LENGTH_SMOOTHING, Embeddings
from tagmill.features.labels.suggestions import (
    COSINES,
    STEPS,
    Suggester,
    choose_cutoffs,
    fit_logistic,
    on_grid,
)


def test_a_labels_cosine_with_its_post():
    vectors, weights = np.array([[1, 0], [0, 1], [0, 0]], np.float32), np.array([3, 4, 1], np.float32)
    embeddings = Embeddings.of(np.arange(3), vectors, Bags.from_lists([[0], [1], [2]]), weights)
    embedded = embeddings.embed(Bags.from_lists([[0, 1, 2]]).translate(embeddings.of_tag))
    cosines = embeddings.cosines(embedded, np.zeros(3, int), np.arange(3))
    assert cosines == pytest.approx(
        [3 / (5 + LENGTH_SMOOTHING), 4 / (5 + LENGTH_SMOOTHING), np.nan], nan_ok=True
    )


def test_the_fit_finds_planted_curves():
    planted = np.array([[-4, 7], [-1, 2]])
    posts = np.full((2, len(COSINES)), 10_000)
    tagged = np.rint(posts * expit(planted[:, :1] + planted[:, 1:] * COSINES))
    assert pytest.approx(planted, abs=0.01) == fit_logistic(posts, tagged).T


def test_a_label_that_every_post_has_or_none_fits_finitely():
    posts = np.zeros((3, len(COSINES)))
    posts[:2, STEPS] = 500
    assert np.isfinite(fit_logistic(posts, posts * [[1], [0], [0]])).all()


def test_rows_stay_within_the_budget_but_for_those_that_are_kept():
    posts = np.full((2, len(COSINES)), 10)
    tagged = np.outer([100, 10], COSINES > 0.5)
    is_kept = np.broadcast_to(COSINES == 1, posts.shape)

    def rows(budget):
        return (
            (posts * (choose_cutoffs(posts, tagged, is_kept, budget)[:, None] <= COSINES))
            .sum(axis=1)
            .tolist()
        )

    assert rows(0) == [10, 10]
    assert rows(300) == [290, 10]
    assert rows(10_000) == [1290, 1290]


def test_a_posts_cosines_do_not_depend_on_its_batch():
    rng = np.random.default_rng(0)
    embedded, axes = (
        unit_length(rng.normal(size=(300, 64))),
        on_grid(unit_length(rng.normal(size=(50, 64)))).T,
    )
    suggester = Suggester(np.arange(50), np.arange(50), axes, *np.zeros((3, 50)))
    alone = np.vstack([suggester.cosines(post[None]) for post in embedded])
    assert (suggester.cosines(embedded) == alone).all()
