"""Target encoding of tags: how often posts with each are popular. An owner counts once for a tag."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagmill.algorithms.bags import Bags, list_sizes, list_values, pair_keys
from tagmill.features.popularity.targets import Examples

FEWEST_OWNERS = 2
SMOOTHING = 5  # this many average owners are added to each tag's
FOLDS = 5


class TagRates(NamedTuple):
    keys: np.ndarray  # sorted, and the last is a sentinel
    lifts: np.ndarray  # how much more often than usual its posts are popular
    owners: np.ndarray

    def apply(self, posts: pa.Table) -> np.ndarray:
        keys = list_values(posts["tags"])
        places = np.searchsorted(self.keys, keys)
        is_known = self.keys[places] == keys
        return _by_post(
            list_sizes(posts["tags"]), self.lifts[places] * is_known, self.owners[places] * is_known
        )


def learn_tag_rates(examples: Examples) -> tuple[TagRates, np.ndarray]:
    """The rates, and the examples' own features, each computed without its fold of the owners.

    Leaving out only the owner would not do: a tag's rate would then fall exactly where its owner did well.
    """
    tags = pa.array(list_values(examples.posts["tags"])).dictionary_encode()
    keys = tags.dictionary.to_numpy()
    bags = Bags.of_sizes(list_sizes(examples.posts["tags"]), tags.indices.to_numpy())
    rows = bags.rows
    encoded = pa.array(pair_keys(examples.owners[rows], bags.ids)).dictionary_encode()
    pairs, pair_of_use = encoded.dictionary.to_numpy(), encoded.indices.to_numpy()
    shares = np.bincount(pair_of_use, examples.is_popular[rows]) / np.bincount(pair_of_use)
    cells = (pairs >> 32) % FOLDS * len(keys) + pairs.astype(np.int32)
    sums, owners = (
        np.bincount(cells, weights, FOLDS * len(keys)).reshape(FOLDS, len(keys)) for weights in (shares, None)
    )
    lifts, others = _lifts(sums.sum(0) - sums, owners.sum(0) - owners)
    own = _by_post(
        bags.sizes,
        lifts.ravel()[cells[pair_of_use]],
        others.ravel()[cells[pair_of_use]] * FOLDS / (FOLDS - 1),
    )

    lifts, owners = _lifts(sums.sum(0), owners.sum(0))
    kept = np.flatnonzero(owners)[np.argsort(keys[owners > 0])]
    ends = np.iinfo(np.int64).max, 0, 0
    return TagRates(*map(np.append, (keys[kept], lifts[kept], owners[kept]), ends)), own


def _lifts(sums: np.ndarray, owners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Along the last axis, by tag: the lift and the owners, or 0 where they are too few."""
    base_rate = sums.sum(-1, keepdims=True) / np.maximum(owners.sum(-1, keepdims=True), 1)
    is_known = owners >= FEWEST_OWNERS
    return (sums - base_rate * owners) / (owners + SMOOTHING) * is_known, owners * is_known


def _by_post(sizes: np.ndarray, lifts: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Rows of the sum, highest, lowest and mean of each post's tags' lifts, and how common its tags are."""
    found, tagged = np.zeros((5, len(sizes))), np.flatnonzero(sizes)
    starts = (np.cumsum(sizes) - sizes)[tagged]
    found[0, tagged] = np.add.reduceat(lifts, starts)
    found[1, tagged] = np.maximum.reduceat(lifts, starts)
    found[2, tagged] = np.minimum.reduceat(lifts, starts)
    found[3, tagged] = found[0, tagged] / sizes[tagged]
    found[4, tagged] = np.add.reduceat(np.log1p(owners), starts) / sizes[tagged]
    return found.astype(np.float32)
