"""The score's model: three logistic regressions over named features. docs/scoring.md describes each feature.

`python -m benchmarks.refit_score` fits their weights to people's verdicts, and writes `learned_weights.py`.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from tagmill.features.labels import learned_weights

Features: TypeAlias = dict[str, np.ndarray]
Weights: TypeAlias = Mapping[str, float]

# The features of an owner's tag on its post, by the column of `labels` that holds their log-odds.
TERMS = {
    "agreement": ("cooccurrence", "topic", "companions"),
    "support": ("narrower", "repeated", "inflected", "piece", "first"),
    "rivals": ("visible_things", "unknown_words"),
    "batch": ("batch",),
}


class Model(NamedTuple):
    owner: Weights  # that an owner's tag describes the photo
    implied: Weights  # that a broader label does, if its source does
    suggested: Weights  # that a label does which no tag gives


LEARNED = Model(learned_weights.OWNER, learned_weights.IMPLIED, learned_weights.SUGGESTED)


def log_odds(weights: Weights, features: Features) -> np.ndarray:
    """The intercept plus the weighted features."""
    return weights["intercept"] + _weigh(weights, features, [*features])


def terms(weights: Weights, features: Features) -> np.ndarray:
    """TERMS × uses: log-odds, rounded as they are stored, so that `explain` adds up to the score."""
    sums = [_weigh(weights, features, names) for names in TERMS.values()]
    return np.array(sums, np.float32).round(2) + 0  # no -0


def _weigh(weights: Weights, features: Features, names: Sequence[str]) -> np.ndarray:
    products = (np.multiply(features[name], weights[name], dtype=np.float32) for name in names)
    return reduce(np.add, products)
