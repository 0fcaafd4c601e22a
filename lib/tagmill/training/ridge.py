"""The classifier's starting point: ridge regression, solved exactly from sums that add up over ranks.

With fewer photos than features this is more accurate than gradient descent gets, and sturdier against
wrong labels. With many photos, the descent on the true loss that follows improves on it.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.linalg import solve
from scipy.optimize import minimize
from scipy.special import log_softmax

from tagmill.training.weights import Weights

PENALTIES = (0.1, 0.3, 1.0, 3.0)  # in squared lengths of a photo's features; validation chooses
USUAL_PENALTY = 1.0
SMOOTHING = 0.01  # or a few easy validation photos would make the scores certain


@dataclass(frozen=True)
class Moments:
    """Of the features less a guess at their mean, which keeps float32 exact enough."""

    photos: int
    guess: np.ndarray
    sums: np.ndarray
    products: np.ndarray  # features by features


def fit_classifier(
    moments: Moments,
    target_sums: np.ndarray,
    target_products: np.ndarray,
    held_out: tuple[np.ndarray, np.ndarray],
    is_single: bool,
    may_choose: bool = True,
) -> Weights:
    """`target_products` is features by classes. `held_out` has the features and targets of some photos."""
    offset, shares = moments.sums / moments.photos, target_sums / moments.photos
    scatter = moments.products - np.outer(moments.sums, offset)
    deviation = np.sqrt(np.maximum(scatter.diagonal(), 0) / moments.photos)
    scale = 1 / (deviation + max(deviation.mean(), 1e-3))  # a channel that hardly varies is not blown up
    scatter *= scale
    scatter *= scale[:, None]
    right = (target_products - np.outer(moments.sums, shares)) * scale[:, None]
    diagonal, length = scatter.diagonal().copy(), max(scatter.trace() / moments.photos, 1e-3)
    mean, targets = moments.guess + offset, held_out[1]
    features = (held_out[0] - mean) * scale

    def fit(penalty: float) -> np.ndarray:
        np.fill_diagonal(scatter, diagonal + penalty * length)
        return solve(scatter.T, right, assume_a="pos", check_finite=False)

    fits = map(fit, PENALTIES if may_choose else [USUAL_PENALTY])
    weight = min(fits, key=lambda weight: np.square(features @ weight + shares - targets).sum())
    gain, shift = _calibrate(features @ weight + shares, targets, is_single)
    head = {"mean": mean, "scale": scale, "weight": gain * weight.T, "bias": gain * shares + shift}
    return {f"head.{name}": np.ascontiguousarray(array, np.float32) for name, array in head.items()}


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
