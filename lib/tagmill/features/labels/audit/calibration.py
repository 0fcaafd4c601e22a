"""Platt scaling of the scores by an audit's verdicts, with an intercept for each label.

With x the uncalibrated log-odds, the calibrated ones are

    a + b min(x, 0) + c max(x, 0) + d [the label is inferred] + e image_text + f lookalikes + u[label]

The terms in e and f reweigh the pixels against the tags, and are 0 for a row without image evidence.
Normal priors centre this on x itself, so a few verdicts move the scores a little, and a label with few keeps
near the others. The sample's strata follow from the label, the origin and x, so the fit needs no weights.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit, logit

from tagmill.features.labels import spec
from tagmill.features.labels.corrections import set_where
from tagmill.features.labels.verdicts import rounded

PRIOR_MEANS = np.array([0.0, 1, 1, 0, 0, 0])  # of a to f
PRIOR_DEVIATIONS = np.array([1.5, 0.5, 0.5, 1, 0.25, 0.25])
LABEL_DEVIATION = 0.8  # of u
LEAST_SLOPE = 0.1  # so that a label's posts keep their order
STEPS = 10_000  # scores have four decimals
FOLDS = 10

PAIR = ["post_id", "label"]
PIXEL_ODDS = ["image_text", "lookalikes"]


@dataclass(frozen=True)
class Recalibration:
    coefficients: np.ndarray
    labels: pa.Array
    intercepts: np.ndarray  # of `labels`
    threshold: float
    inferred_threshold: float

    @staticmethod
    def fit(judged: pa.Table, threshold: float, inferred_threshold: float) -> Recalibration:
        """The most probable coefficients, given rows of `labels` with the verdicts as `is_right`."""
        from scipy.optimize import minimize  # slow to import, and no task needs it

        rows = best_scored(judged.filter(judged["is_right"].is_valid()))
        labels = pc.unique(rows["label"])
        label, features = np.asarray(pc.index_in(rows["label"], labels), int), _features(rows)
        is_right, shared = np.asarray(rows["is_right"], float), len(PRIOR_MEANS)
        means = np.append(PRIOR_MEANS, np.zeros(len(labels)))
        variances = np.append(PRIOR_DEVIATIONS, np.full(len(labels), LABEL_DEVIATION)) ** 2

        def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
            odds = features @ values[:shared] + values[shared:][label]
            errors, prior_gradient = expit(odds) - is_right, (values - means) / variances
            gradient = np.append(errors @ features, np.bincount(label, errors, len(labels))) + prior_gradient
            penalty = prior_gradient @ (values - means) / 2
            return (np.logaddexp(0, odds) - is_right * odds).sum() + penalty, gradient

        bounds = [(LEAST_SLOPE if mean else None, None) for mean in means]
        values = minimize(loss, means, jac=True, method="L-BFGS-B", bounds=bounds).x
        return Recalibration(values[:shared], labels, values[shared:], threshold, inferred_threshold)

    def scores(self, rows: pa.Table) -> np.ndarray:
        label = np.asarray(pc.index_in(rows["label"], self.labels).fill_null(-1))
        return rounded(expit(_features(rows) @ self.coefficients + np.append(self.intercepts, 0)[label]))

    def apply(self, rows: pa.Table) -> pa.Table:
        """Rows of `labels` with calibrated scores. A verdict that holds keeps its reason."""
        is_scored, score, is_inferred = _is_scored(rows), self.scores(rows), np.asarray(rows["tag"].is_null())
        is_kept = score >= np.where(is_inferred, self.inferred_threshold, self.threshold)
        reasons = pa.array([spec.UNSURE, spec.DESCRIBES, spec.IMPLIED, spec.SUGGESTED])
        reason = np.select([~is_kept, ~is_inferred, np.asarray(rows["via"].is_valid())], [0, 1, 2], 3)
        has_flipped = is_scored & (is_kept != np.asarray(rows["kept"]))
        rows = set_where(rows, has_flipped, kept=is_kept, reason=reasons.take(reason))
        return set_where(rows, is_scored, score=score)

    def at_precision(self, counts: np.ndarray, wanted: float) -> Recalibration:
        """With the lowest threshold at which the mean kept score, the expected precision, is enough.

        `counts` are those of `count_scores`. If no score is high enough, nothing is kept by its score.
        """
        steps = np.flatnonzero(counts)[::-1]
        is_enough = np.cumsum(steps * counts[steps]) / np.cumsum(counts[steps]) / STEPS >= wanted
        threshold = float(steps[is_enough].min(initial=STEPS + 1) / STEPS)
        return replace(self, threshold=threshold, inferred_threshold=threshold)


def count_scores(rows: pa.Table) -> np.ndarray:
    """How many posts and labels have each score, in steps of 1 / STEPS."""
    best = rows.filter(_is_scored(rows)).group_by(PAIR).aggregate([("score", "max")])
    return np.bincount(np.rint(np.asarray(best["score_max"]) * STEPS).astype(int), minlength=STEPS + 1)


def best_scored(rows: pa.Table) -> pa.Table:
    """Of each post and label, the row with the highest score, in an order that no partitioning changes."""
    order = [(name, "ascending") for name in PAIR] + [("score", "descending"), ("tag", "ascending")]
    rows = rows.filter(_is_scored(rows)).sort_by(order)
    return rows.filter(~rows.select(PAIR).to_pandas().duplicated().to_numpy())


def cross_validate(judged: pa.Table, fitted: Recalibration) -> pa.Table:
    """Each post's rows by a fit that lacks its verdicts. The fit to all would overstate its own precision."""
    fold = np.asarray(pc.index_in(judged["post_id"], pc.unique(judged["post_id"]).sort()), int) % FOLDS
    thresholds = fitted.threshold, fitted.inferred_threshold
    return pa.concat_tables(
        Recalibration.fit(judged.filter(fold != each), *thresholds).apply(judged.filter(fold == each))
        for each in np.unique(fold)
    )


def pixel_odds(rows: pa.Table) -> dict[str, np.ndarray]:
    """PIXEL_ODDS, which rows have only where photos were used."""
    zeros = np.zeros(len(rows), np.float32)
    return {
        name: np.asarray(rows[name].fill_null(0)) if name in rows.column_names else zeros
        for name in PIXEL_ODDS
    }


def _is_scored(rows: pa.Table) -> np.ndarray:
    return np.asarray(pc.is_in(rows["reason"], pa.array(spec.SCORED_REASONS)), bool)


def _features(rows: pa.Table) -> np.ndarray:
    odds = logit(np.clip(np.asarray(rows["score"]), 1 / STEPS, 1 - 1 / STEPS))
    is_inferred = np.asarray(rows["tag"].is_null())
    by_odds = [np.ones(len(rows)), np.minimum(odds, 0), np.maximum(odds, 0), is_inferred]
    return np.column_stack([*by_odds, *pixel_odds(rows).values()])
