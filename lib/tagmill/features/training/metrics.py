"""How well a model does, from counts that add up over batches and ranks."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from tagmill.features.training.hierarchy import Hierarchy
from tagmill.features.training.targets import UNKNOWN

# The lower ends of the bins that scores are counted in.
EDGES = np.append(0, expit(np.linspace(-12, 12, 961)))
ENOUGH_PHOTOS = 10  # for a class to have a threshold of its own
EXAMPLES = 3


def probabilities(logits: np.ndarray, is_single: bool) -> np.ndarray:
    return softmax(logits, axis=1) if is_single else expit(logits)


@dataclass
class ScoreCounts:
    counts: np.ndarray  # photos, by whether they have the class, by class and by bin of its score
    cells: Counter[tuple[int, int]] = field(default_factory=Counter)  # photos by label and best class
    examples: dict[tuple[int, int], list[str]] = field(default_factory=dict)

    @staticmethod
    def empty(classes: int) -> ScoreCounts:
        return ScoreCounts(np.zeros((2, classes, len(EDGES)), np.int64))

    def count(
        self, posts: Sequence[str], scores: np.ndarray, shown: np.ndarray, hierarchy: Hierarchy
    ) -> None:
        bins, has = np.searchsorted(EDGES, scores, side="right") - 1, shown != UNKNOWN
        np.add.at(self.counts, (has.astype(int), np.arange(shown.shape[1]), bins), 1)
        best, surest = (
            hierarchy.best(scores),
            np.where(hierarchy.most_specific(has), shown, UNKNOWN).argmax(1),
        )
        labels = np.where(hierarchy.is_best_right(scores, has), best, surest)
        for post, label, predicted, has_any in zip(posts, labels, best, has.any(1), strict=True):
            if has_any:
                self._note((int(label), int(predicted)), 1, [str(post)])

    def add(self, other: ScoreCounts) -> ScoreCounts:
        self.counts += other.counts
        for cell, photos in other.cells.items():
            self._note(cell, photos, other.examples[cell])
        return self

    def _note(self, cell: tuple[int, int], photos: int, posts: list[str]) -> None:
        self.cells[cell] += photos
        self.examples[cell] = sorted(self.examples.get(cell, []) + posts)[:EXAMPLES]

    @property
    def photos(self) -> int:
        return int(self.counts[:, 0].sum())

    @property
    def accuracy(self) -> float:
        right = sum(photos for (label, best), photos in self.cells.items() if label == best)
        return right / max(self.cells.total(), 1)

    def thresholds(self) -> np.ndarray:
        """Each class's threshold with the best F. Rare classes share the one that is best for all."""
        wrong, right = self._at_least()
        if not right.any():
            return np.full(len(right), 0.5)
        own = [_best_threshold(*sides) for sides in zip(wrong, right, strict=True)]
        return np.where(right[:, 0] >= ENOUGH_PHOTOS, own, _best_threshold(wrong.sum(0), right.sum(0)))

    def by_class(self, thresholds: np.ndarray, is_single: bool) -> list[dict[str, Any]]:
        """A measure that has nothing to go by is None."""
        wrong, right = self._at_least()
        places = np.arange(len(right)), np.searchsorted(EDGES, thresholds, side="right") - 1
        found, given = right[places], right[places] + wrong[places]
        if is_single:
            found, given = np.zeros((2, len(right)), int)
            for (label, best), photos in self.cells.items():
                found[best] += photos * (label == best)
                given[best] += photos
        precisions = (self.counts[1] * right / np.maximum(right + wrong, 1)).sum(1)
        return [
            {
                "photos": int(photos),
                "precision": _share(found[label], given[label]),
                "recall": _share(found[label], photos),
                "average_precision": _share(precisions[label], photos),
            }
            for label, photos in enumerate(right[:, 0])
        ]

    def _at_least(self) -> np.ndarray:
        """The counts in each bin and above it."""
        return self.counts[..., ::-1].cumsum(-1)[..., ::-1]


def _best_threshold(wrong: np.ndarray, right: np.ndarray) -> float:
    """The middle one, where several are as good."""
    f = right / np.maximum(right + wrong + right[0], 1)
    best = np.flatnonzero(f == f.max())
    return EDGES[best[len(best) // 2]]


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
