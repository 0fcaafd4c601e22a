"""The classifier's starting point: ridge regression, solved exactly from sums that add up over ranks.

With fewer photos than features this is more accurate than gradient descent gets, and sturdier against
wrong labels. With many photos, the descent on the true loss that follows improves on it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize
from scipy.special import log_softmax

from tagmill.training.weights import Weights

PENALTIES = (0.1, 0.3, 1.0, 3.0)  # in squared lengths of a photo's features; validation chooses
USUAL_PENALTY = 1.0
SMOOTHING = 0.01  # or a few easy validation photos would make the scores certain


class Moments(NamedTuple):
    """Of the features less a guess at their mean, which keeps float32 exact enough."""

    photos: int
    guess: np.ndarray
    sums: np.ndarray
    products: np.ndarray  # features by features


class Lesson(NamedTuple):
    """One classifier's targets."""

    sums: np.ndarray
    products: np.ndarray  # features by classes
    held_out: np.ndarray  # photos by classes


def fit_classifiers(
    moments: Moments,
    lessons: Sequence[Lesson],
    held_out: np.ndarray,
    is_single: bool,
    may_choose: bool = True,
) -> Iterator[Weights]:
    """One for each lesson; they share the costly factorisations. `held_out` has some photos' features."""
    photos, offset = moments.photos, moments.sums / moments.photos
    scatter = moments.products - np.outer(moments.sums, offset)
    deviation = np.sqrt(np.maximum(scatter.diagonal(), 0) / photos)
    scale = 1 / (deviation + max(deviation.mean(), 1e-3))  # a channel that hardly varies is not blown up
    scatter *= scale
    scatter *= scale[:, None]
    diagonal, length = scatter.diagonal().copy(), max(scatter.trace() / photos, 1e-3)
    rights = [(lesson.products - np.outer(offset, lesson.sums)) * scale[:, None] for lesson in lessons]
    mean, fits = moments.guess + offset, []
    for penalty in PENALTIES if may_choose else [USUAL_PENALTY]:
        np.fill_diagonal(scatter, diagonal + penalty * length)
        factor = cho_factor(scatter.T, lower=True, check_finite=False)
        fits.append([cho_solve(factor, right, check_finite=False) for right in rights])

    features = (held_out - mean) * scale
    for lesson, weights in zip(lessons, zip(*fits, strict=True), strict=True):
        shares = lesson.sums / photos
        estimates = [features @ weight + shares for weight in weights]
        best = np.argmin([np.square(estimate - lesson.held_out).sum() for estimate in estimates])
        gain, shift = _calibrate(estimates[best], lesson.held_out, is_single)
        head = {"mean": mean, "scale": scale, "weight": gain * weights[best].T, "bias": gain * shares + shift}
        yield {f"head.{name}": np.ascontiguousarray(array, np.float32) for name, array in head.items()}


def _calibrate(estimates: np.ndarray, targets: np.ndarray, is_single: bool) -> tuple[float, float]:
    """The line that turns estimates into logits with the least cross-entropy (Platt scaling)."""
    targets = targets + SMOOTHING * (targets.mean(1, keepdims=True) - targets)

    def loss(line: np.ndarray) -> float:
        logits = line[0] * estimates.astype(np.float64) + line[1]
        losses = (
            -targets * log_softmax(logits, 1) if is_single else np.logaddexp(0, logits) - targets * logits
        )
        return losses.sum(1).mean()

    gain, shift = minimize(loss, [8.0, -4.0], bounds=[(1, 50), (-25, 25)]).x.tolist()
    return gain, shift
