"""Annotators against gold labels: on all classes, on the middle third by frequency, and on each class."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from tagmill.algorithms.bootstrap import bootstrap
from tagmill.algorithms.label_metrics import Ranking, measure
from tagmill.features.training.baselines import TAGS
from tagmill.features.training.model import Model
from tagmill.features.training.predictor import keep_labels

TAGMILL, FROZEN, RAW = "tagmill", "tagmill, not fine-tuned", "raw tags"
NEAREST, ZERO_SHOT = "nearest neighbours", "zero-shot SigLIP"
GAIN, TUNING_GAIN, ZERO_SHOT_GAIN = "gain over raw tags", "gain from fine-tuning", "gain over zero-shot"
MEASURES = ("mean AP", "mean precision", "mean recall")
AT_THRESHOLDS = ("precision at thresholds", "recall at thresholds")
_CONCLUSIONS = {
    TUNING_GAIN: "The fine-tuned model is {} its classifier before that",
    ZERO_SHOT_GAIN: "The model is {} zero-shot SigLIP",
    GAIN: "A model trained on tagmill's labels is {} one trained on the same photos' raw tags",
}


def evaluate_annotation(
    scores: Mapping[str, np.ndarray], truth: np.ndarray, model: Model, by_class: bool = False
) -> list[dict[str, Any]]:
    """Each method's measures, with intervals. `scores` and `truth` are photos by the model's classes.

    Only the classes that some photo shows count, and a photo shows all that lie above its labels.
    """
    comparison = _Comparison(scores, model.hierarchy.with_parents(truth), model)
    shown = np.flatnonzero(comparison.truth.any(0))
    frequencies, third = np.array([row["training_photos"] for row in model.classes]), len(shown) // 3
    middle = shown[np.argsort(-frequencies[shown], kind="stable")][third : len(shown) - third]
    groups = [("all", shown, len(truth)), ("middle third", middle, len(truth))]
    for label in shown if by_class else ():
        groups.append((model.names[label], np.array([label]), int(comparison.truth[:, label].sum())))
    return [
        {"classes": name} | row | {"class_count": len(classes), "photos": photos}
        for name, classes, photos in groups
        for row in comparison.rows(classes)
    ]


def conclusions(rows: list[dict[str, Any]]) -> list[str]:
    """What each paired difference in mean AP shows."""
    lines = []
    for method, sentence in _CONCLUSIONS.items():
        if gain := next((row for row in rows if row["method"] == method), None):
            value, low, high = gain["value"], gain["low"], gain["high"]
            word = "better than" if low > 0 else "worse than" if high < 0 else "not shown to differ from"
            figures = f"mean AP {value:+.3f} (95% interval {low:+.3f} to {high:+.3f})"
            lines.append(f"{sentence.format(word)}: {figures}.")
        elif method == GAIN:
            lines.append("No training photo had an owner's tag of a class, so raw tags are not compared.")
    return lines


class _Comparison:
    """Mean precision and recall are of each photo's best few classes, as most methods have no thresholds."""

    def __init__(self, scores: Mapping[str, np.ndarray], truth: np.ndarray, model: Model) -> None:
        self.truth, self._scores, hierarchy = truth, scores, model.hierarchy
        self._shipped = keep_labels(model, scores[TAGMILL])
        self._is_right = {method: hierarchy.is_best_right(each, truth) for method, each in scores.items()}
        self._best_few = {}
        for method, matrix in scores.items():
            places = np.argsort(np.argsort(-np.where(hierarchy.is_leaf, matrix, -1), kind="stable"))
            self._best_few[method] = hierarchy.with_parents(places < (1 if model.is_single else TAGS))
        # The gain over raw tags compares like with like: two classifiers on the same frozen network.
        pairs = {
            GAIN: (FROZEN if FROZEN in scores else TAGMILL, RAW),
            TUNING_GAIN: (TAGMILL, FROZEN),
            ZERO_SHOT_GAIN: (TAGMILL, ZERO_SHOT),
        }
        self._pairs = {name: pair for name, pair in pairs.items() if pair[1] in scores}

    def rows(self, classes: np.ndarray) -> list[dict[str, Any]]:
        rankings = {name: self._rankings(name, kept, classes) for name, kept in self._best_few.items()}
        shipped, counts = self._rankings(TAGMILL, self._shipped, classes), self.truth[:, classes].any(1)

        def measures(times: np.ndarray) -> dict[tuple[str, str], float]:
            values: dict[tuple[str, str], float] = {}
            for method, ranked in rankings.items():
                found = dict(zip(MEASURES, measure(ranked, times), strict=False))
                found["accuracy"] = times @ (self._is_right[method] & counts) / max(times @ counts, 1)
                if method == TAGMILL:
                    found |= zip(AT_THRESHOLDS, measure(shipped, times)[1:], strict=False)
                values |= {(method, name): value for name, value in found.items()}
            return values | {
                (gain, name): values[ours, name] - values[theirs, name]
                for gain, (ours, theirs) in self._pairs.items()
                for name in (*MEASURES, "accuracy")
            }

        intervals = bootstrap(lambda times: [*measures(times).values()], len(counts)).tolist()
        return [
            {"method": method, "measure": name, "value": value, "low": low, "high": high}
            for (method, name), (value, low, high) in zip(measures(counts * 1), intervals, strict=True)
        ]

    def _rankings(self, method: str, is_kept: np.ndarray, classes: np.ndarray) -> list[Ranking]:
        photos, scores = np.arange(len(self.truth)), self._scores[method]
        return [
            Ranking.of(photos, scores[:, at], is_kept[:, at], photos[self.truth[:, at]]) for at in classes
        ]
