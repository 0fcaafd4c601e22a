"""The labels that a post's tags suggest together, and their features.

Hide a label from the posts that have it, and see how often owners gave it at each cosine between the label
and the rest of a post. That rate is P(shown) × P(tagged | shown). The model has learnt from gold how P(shown)
follows from it. The cosine itself would not do: in a corpus of few subjects, every puppy is near every dog.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
from scipy.special import expit

from tagmill.algorithms.bags import Bags
from tagmill.features.labels.embeddings import Embeddings, directions
from tagmill.features.labels.model import Features, Weights, log_odds
from tagmill.spark.batches import Batches, sum_with

STEPS = 64  # of cosine from 0 to 1, in the counts
COSINES = np.arange(-STEPS, STEPS + 1) / STEPS
GRID = 2_048  # vectors in whole 2048ths multiply exactly in float32, so no batch shape changes a score
USUAL_SLOPE = 5.0  # of the log-odds in the cosine, for a label with few posts to tell its own
NEWTON_STEPS = 30
COSINE_OFFSET = 0.15  # at a cosine of 0 the tags say nothing, which still ranks above a negative one


@dataclass(frozen=True)
class Suggester:
    """A *target* is a label that can be suggested."""

    labels: np.ndarray  # of each target
    target_of: np.ndarray  # by word, or -1; a last entry is for the labels that are no word
    axes: np.ndarray  # dimensions × targets, on the grid
    intercepts: np.ndarray
    slopes: np.ndarray
    cutoffs: np.ndarray  # the cosine from which a target is worth a row

    def cosines(self, embedded: np.ndarray) -> np.ndarray:
        """Posts × targets."""
        return on_grid(embedded) @ self.axes

    def features(self, target: np.ndarray, cosine: np.ndarray) -> Features:
        return {"tagging": self.intercepts[target] + self.slopes[target] * cosine}


def fit_suggester(
    sample: Batches,
    embeddings: Embeddings,
    labels: np.ndarray,
    gives: Bags,
    rows_a_post: float,
    weights: Weights,
    threshold: float,
) -> Suggester:
    """`gives` holds the targets that each word is or implies, as places in `labels`."""
    axes = on_grid(embeddings.vectors[embeddings.word_of[labels]]).T
    shape = 3, len(labels), len(COSINES)
    others, tagged, every = sum_with(sample, _count, (embeddings, gives, axes), lambda: np.zeros(shape, int))
    intercepts, slopes = fit_logistic(others + tagged, tagged).astype(np.float32)
    target_of = np.full(len(embeddings.labels) + 1, -1, np.int32)
    target_of[embeddings.word_of[labels]] = np.arange(len(labels))
    fitted = Suggester(labels, target_of, axes, intercepts, slopes, cutoffs=np.zeros(0))
    scores = expit(log_odds(weights, fitted.features(np.arange(len(labels))[:, None], COSINES)))
    cutoffs = choose_cutoffs(others, tagged, scores >= threshold, rows_a_post * every[:1].sum())
    return replace(fitted, cutoffs=cutoffs.astype(np.float32))


def fit_logistic(posts: np.ndarray, tagged: np.ndarray) -> np.ndarray:
    """Intercepts and slopes of each row's tagged share in COSINES, by Newton's method with a weak prior."""
    terms = np.stack([np.ones_like(COSINES), COSINES])
    share = (tagged.sum(axis=1) + 0.5) / (posts.sum(axis=1) + 1)
    prior = np.stack([np.log(share / (1 - share)), np.full(len(share), USUAL_SLOPE)], axis=1)
    l2_penalty = np.array([0.01, 1])
    fitted = prior * [1, 0]
    for _ in range(NEWTON_STEPS):
        rate = expit(fitted @ terms)
        gradient = (tagged - posts * rate) @ terms.T - l2_penalty * (fitted - prior)
        curvature = np.einsum("tc,ic,jc->tij", posts * rate * (1 - rate), terms, terms) + np.diag(l2_penalty)
        step = np.linalg.solve(curvature, gradient[..., None])[..., 0]
        fitted += step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)  # a full step can overshoot
    return fitted.T


def choose_cutoffs(posts: np.ndarray, tagged: np.ndarray, is_kept: np.ndarray, budget: float) -> np.ndarray:
    """Each target's lowest cosine, so that at most `budget` of the counted posts get a row for a target.

    What would be kept always gets one. A label is then followed further down the more used it is, since
    more of its photos lie there, and the nearer its own posts are, since other tags say little of a colour.
    """
    uses = tagged.sum(axis=1, keepdims=True)
    priority = uses**0.25 * np.maximum(tagged @ COSINES, 1)[:, None]
    merit = np.where(
        is_kept, 2 * priority.max(initial=0) * (1 + COSINES), priority * (COSINES + COSINE_OFFSET)
    )
    order = np.argsort(-merit, axis=None, kind="stable")
    is_taken = np.zeros(merit.shape, bool)
    is_taken.flat[order] = np.cumsum(posts.flat[order]) <= budget
    return np.where(is_taken | is_kept, COSINES, np.inf).min(axis=1) - 0.5 / STEPS


def _count(posts: pa.Table, model: tuple[Embeddings, Bags, np.ndarray]) -> np.ndarray:
    """By target and cosine: posts without it; posts with it, once it is hidden; and all as they stand."""
    embeddings, gives, axes = model
    words = Bags.from_arrow(posts["tag_ids"]).translate(embeddings.of_tag)
    sums, targets = embeddings.add_up(words), axes.shape[1]
    cosines = on_grid(directions(sums)) @ axes

    use, places = gives.spread_out(words.ids)
    keys = words.rows[use].astype(np.int64) * targets + gives.ids[places]
    pairs, sizes = np.unique(keys, return_counts=True)
    post, target = np.divmod(pairs, max(targets, 1))
    hidden = embeddings.add_up(Bags.of_sizes(sizes, words.ids[use[np.argsort(keys, kind="stable")]]))
    without = np.einsum("ij,ij->i", on_grid(directions(sums[post] - hidden)), axes.T[target])

    def histogram(target: np.ndarray, cosine: np.ndarray) -> np.ndarray:
        cells = np.floor(cosine * STEPS + (STEPS + 0.5)).astype(np.int32) + target * len(COSINES)
        return np.bincount(cells.ravel(), minlength=targets * len(COSINES)).reshape(targets, len(COSINES))

    every = histogram(np.arange(targets), cosines)
    return np.stack([every - histogram(target, cosines[post, target]), histogram(target, without), every])


def on_grid(vectors: np.ndarray) -> np.ndarray:
    return np.rint(vectors * GRID) / GRID
