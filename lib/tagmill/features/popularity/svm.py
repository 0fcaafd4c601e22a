"""McParlane's baseline: an RBF SVM on a sample with as many popular posts as others.

C and the kernel's width are chosen anew for each model, on folds of its own training owners.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.special import expit
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

from tagmill.features.popularity.cross_validation import INNER_FOLDS, fit_sigmoid
from tagmill.features.popularity.svm_features import Contexts, Encoder, TagScores
from tagmill.features.popularity.targets import Examples

GAMMAS, COSTS = (0.03, 0.1, 0.5), (0.1, 1, 10)
TUNING_POSTS = 1_500
POSTS_AT_ONCE = 2_000


class Svm(NamedTuple):
    encoder: Encoder
    gamma: float
    vectors: np.ndarray | csr_array
    weights: np.ndarray
    bias: float
    threshold: float  # the probability on the SVM's own boundary

    def probabilities(self, posts: pa.Table) -> np.ndarray:
        odds = np.zeros(len(posts))
        for start in range(0, len(posts), POSTS_AT_ONCE):
            part = slice(start, start + POSTS_AT_ONCE)
            odds[part] = rbf_kernel(self.encoder.encode(posts[part]), self.vectors, self.gamma) @ self.weights
        return expit(odds + self.bias)


def fit_svm(examples: Examples, features: Sequence[str], size: int) -> Svm:
    """On these features. The thesis's are SVM_FEATURES."""
    return _fit_tuned(examples, Contexts.fit(examples, features), size)


def fit_text_svm(examples: Examples, tags: int, size: int) -> Svm:
    """The thesis's text system, on this many random tags of each post."""
    return _fit_tuned(examples, TagScores.fit(examples, tags), size)


def _fit_tuned(examples: Examples, encoder: Encoder, size: int) -> Svm:
    sample = _balanced(examples, size)
    small = _balanced(sample, TUNING_POSTS)
    (gamma, cost), scores = _tune(small, *_distinct(encoder.encode(small.posts)))
    slope, intercept = fit_sigmoid(scores, small.is_popular)
    intercept += np.log(examples.is_popular.sum() / (~examples.is_popular).sum())  # undoes the balancing
    rows, row_of = _distinct(encoder.encode(sample.posts))
    support, weights, bias = _fit(rbf_kernel(rows, gamma=gamma), row_of, sample.is_popular, cost)
    return Svm(encoder, gamma, rows[support], slope * weights, slope * bias + intercept, expit(intercept))


def _balanced(examples: Examples, size: int) -> Examples:
    is_popular = examples.is_popular
    half = min(size // 2, is_popular.sum(), (~is_popular).sum())
    return examples.keep(np.where(is_popular, np.cumsum(is_popular), np.cumsum(~is_popular)) <= half)


def _distinct(rows: np.ndarray | csr_array) -> tuple[np.ndarray | csr_array, np.ndarray]:
    """The distinct rows, told apart by a random projection, and which of them each row is."""
    projected = rows @ np.random.default_rng(0).random(rows.shape[1])
    _, first, row_of = np.unique(projected, return_index=True, return_inverse=True)
    return rows[first], row_of


def _tune(
    examples: Examples, rows: np.ndarray | csr_array, row_of: np.ndarray
) -> tuple[tuple[float, float], np.ndarray]:
    """The gamma and C that are most often right on held-out owners, and their scores of them."""
    is_popular, folds = examples.is_popular, examples.owners % INNER_FOLDS
    scores = {pair: np.zeros(len(folds)) for pair in product(GAMMAS, COSTS)}
    for gamma in GAMMAS:
        kernel = rbf_kernel(rows, gamma=gamma)
        for held in (folds == fold for fold in np.unique(folds)):
            if len(np.unique(is_popular[~held])) == 2:
                for cost in COSTS:
                    support, weights, bias = _fit(kernel, row_of[~held], is_popular[~held], cost)
                    scores[gamma, cost][held] = (weights @ kernel[support] + bias)[row_of[held]]
    return max(scores.items(), key=lambda tried: np.mean(is_popular == (tried[1] > 0)))


def _fit(
    kernel: np.ndarray, row_of: np.ndarray, is_popular: np.ndarray, cost: float
) -> tuple[np.ndarray, np.ndarray, float]:
    """The support vectors' rows in the kernel, their weights and the bias. Both classes weigh the same.

    Equal posts become one with their summed weight. That gives the same SVM, and a context has few classes.
    """
    pairs, posts = np.unique(2 * row_of + is_popular, return_counts=True)
    rows, classes = np.divmod(pairs, 2)
    weights = posts * len(row_of) / (2 * np.bincount(classes, posts)[classes])
    # The kernel is computed at once, in one product of matrices, and not a pair at a time by libsvm.
    svm = SVC(C=cost, kernel="precomputed").fit(kernel[np.ix_(rows, rows)], classes, weights)
    return rows[svm.support_], svm.dual_coef_[0], svm.intercept_[0]
