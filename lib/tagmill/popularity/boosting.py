"""The default: small boosted trees, whose leaves are scaled so that they give true probabilities."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import logit

from tagmill.popularity.calibrating import INNER_FOLDS, fit_sigmoid
from tagmill.popularity.contests import TOP, Lessons
from tagmill.popularity.features import numbers_of
from tagmill.popularity.tag_rates import TagRates, learn_tag_rates
from tagmill.recommend.learning import BOOSTING
from tagmill.recommend.ranker import Ranker

# What there is to learn from is owners, not posts, and few of them: hence small trees with random cuts.
CAUTIOUS = BOOSTING | {"num_leaves": 8, "extra_trees": True, "learning_rate": 0.1, "min_data_in_leaf": 20}
FEWEST_TREES, MOST_TREES = 50, 150
OWNERS_A_LEAF = 4
POSTS_AT_ONCE = 512  # so that all their tests of all the trees stay in the processor's cache


class Trees(NamedTuple):
    features: Sequence[str]
    rates: TagRates
    ranker: Ranker
    usual: float  # calling the posts above this probability popular gives the best balanced accuracy

    def chances(self, posts: pa.Table) -> np.ndarray:
        numbers = _numbers(posts, self.features, self.rates.apply(posts) if "tags" in self.features else None)
        parts = np.split(numbers, range(POSTS_AT_ONCE, len(posts), POSTS_AT_ONCE), axis=1)
        return np.concatenate([self.ranker.score(np.full(part.shape[1], self.usual), part) for part in parts])


def fit_trees(lessons: Lessons, features: Sequence[str]) -> Trees:
    """Trees of all the lessons, calibrated by how trees of some owners do on the others."""
    scores, folds = np.zeros(len(lessons.posts)), lessons.owners % INNER_FOLDS
    for held in (folds == fold for fold in range(INNER_FOLDS)):
        chances = grow_trees(lessons.keep(~held), features).chances(lessons.posts.filter(held))
        scores[held] = logit(chances.clip(1e-6, 1 - 1e-6))
    slope, intercept = fit_sigmoid(scores, lessons.is_popular)
    trees = grow_trees(lessons, features)
    leaves = slope * trees.ranker.values + intercept / max(len(trees.ranker.values), 1)
    return trees._replace(ranker=trees.ranker._replace(values=leaves), usual=lessons.is_popular.mean())


def grow_trees(lessons: Lessons, features: Sequence[str]) -> Trees:
    """Trees as they grow, which rank well but are too sure of themselves."""
    import lightgbm

    rates, of_tags = learn_tag_rates(lessons) if "tags" in features else (TagRates(*np.zeros((3, 0))), None)
    numbers, owners = _numbers(lessons.posts, features, of_tags), lessons.owners.max() + 1
    varied = np.flatnonzero(np.ptp(numbers, axis=1))
    ranker = Ranker.of_trees([])
    if len(varied):
        leaf = OWNERS_A_LEAF * TOP * (1 - TOP) * len(lessons.posts) / owners
        # LightGBM finds its bins on a sample of this size, and its default costs as much as the trees.
        settings = CAUTIOUS | {
            "min_sum_hessian_in_leaf": leaf,
            "max_bin": 31,
            "bin_construct_sample_cnt": 4_000,
        }
        rows = lightgbm.Dataset(numbers[varied].T, lessons.is_popular, weight=lessons.weights)
        grown = lightgbm.train(settings, rows, int(np.clip(2 * owners**0.5, FEWEST_TREES, MOST_TREES)))
        ranker = Ranker.of_trees(grown.dump_model()["tree_info"])
        ranker = ranker._replace(signals=varied[ranker.signals])
    return Trees(features, rates, ranker, np.average(lessons.is_popular, weights=lessons.weights))


def _numbers(posts: pa.Table, features: Sequence[str], of_tags: np.ndarray | None) -> np.ndarray:
    rows = [numbers_of(posts, feature) for feature in features if feature != "tags"]
    return np.vstack(rows if of_tags is None else [*rows, of_tags])
