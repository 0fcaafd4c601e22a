"""Posts as vectors for McParlane's two SVMs: one reads the contexts, and the other a few of the tags."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from pandas.util import hash_array
from scipy.sparse import csr_array, hstack

from tagmill.algorithms.bags import Bags, list_sizes, list_values
from tagmill.features.popularity.features import CLASSES, UNKNOWN, numbers_of
from tagmill.features.popularity.targets import Examples

SVM_GROUPS = {
    "context": ("time", "day", "season", "device", "flash", "orientation", "pixels"),
    "content": ("scene1", "scene2", "faces", "colour"),
    "owner": ("gender", "account", "owner_photos", "owner_contacts"),
}
SVM_FEATURES = tuple(feature for features in SVM_GROUPS.values() for feature in features)
IN_THIRDS = ("pixels", "owner_photos")
MOST_CLASSES = 100
TAG_COLUMNS = 2**18
SCORED_TAGS = 1_000  # the length of a score vector. The kernel's cost grows with it
TEXT_VARIANCE = 5  # about that of all the contexts, so that the same kernel widths suit both systems


class Encoder(Protocol):
    def encode(self, posts: pa.Table) -> np.ndarray | csr_array: ...


class Contexts(NamedTuple):
    """A class or a third is one-hot. Beyond the thesis, another number is its rank, and tags are one-hot."""

    known: dict[str, np.ndarray]  # by feature: its classes, the limits of its thirds, or its numbers in order
    tag_weight: float  # a post's tags together weigh as much as a context

    @staticmethod
    def fit(examples: Examples, features: Sequence[str]) -> Contexts:
        posts = examples.posts

        def known(feature: str) -> np.ndarray:
            if feature == "tags":
                return np.zeros(0)
            numbers = numbers_of(posts, feature)
            if feature == "owner_photos":  # thirds of the owners, by the most that each has had
                most = np.full(examples.owners.max() + 1, UNKNOWN, np.float32)
                np.maximum.at(most, examples.owners, numbers[0])
                return _limits_of_thirds(most)
            if feature in IN_THIRDS:
                return _limits_of_thirds(numbers[0])
            if feature not in CLASSES:
                return np.sort(numbers)
            classes, sizes = np.unique(numbers, return_counts=True)
            return classes[np.argsort(-sizes, kind="stable")[:MOST_CLASSES]]

        tags_a_post = max(len(list_values(posts["tags"])) / len(posts), 1)
        return Contexts({feature: known(feature) for feature in features}, tags_a_post**-0.5)

    def encode(self, posts: pa.Table) -> csr_array:
        return hstack([csr_array(self._columns(posts, feature)) for feature in self.known], "csr", np.float64)

    def _columns(self, posts: pa.Table, feature: str) -> np.ndarray | csr_array:
        known = self.known[feature]
        if feature == "tags":
            # Hashed: if unknown tags were dropped, every post of a new owner would seem to have few.
            bags = Bags.of_sizes(list_sizes(posts[feature]), list_values(posts[feature]) % TAG_COLUMNS)
            return bags.to_matrix(TAG_COLUMNS) * self.tag_weight
        numbers = numbers_of(posts, feature)
        if feature in IN_THIRDS:
            return ((np.searchsorted(known, numbers.T) == np.arange(3)) & (numbers.T != UNKNOWN)) * 0.5**0.5
        if feature in CLASSES:
            return ((known == numbers.T) & (known != UNKNOWN)) * 0.5**0.5
        return np.column_stack(list(map(np.searchsorted, known, numbers))) / (known.shape[1] + 1)


class TagScores(NamedTuple):
    """The mean TF-IDF score vector of a few random tags of the post. A tag that is new scores nothing."""

    draws: int  # of tags, from each post
    tags: pa.Array  # the training posts', the most used first
    scores: csr_array  # a row for each: the share of its posts that have another tag, times that tag's IDF
    scale: float = 1.0

    @staticmethod
    def fit(examples: Examples, draws: int) -> TagScores:
        posts = examples.posts
        keys, uses = np.unique(list_values(posts["tags"]), return_counts=True)
        tags = pa.array(keys[np.argsort(-uses, kind="stable")])
        # At least one column, for posts without any tag.
        has = Bags.from_text(posts["tags"], tags).to_matrix(max(len(tags), 1), np.float64)
        uses = np.maximum(has.sum(axis=0), 1)
        together = has.T @ has[:, :SCORED_TAGS]
        scores = csr_array(together * (1 / uses)[:, None] * np.log(len(posts) / uses[:SCORED_TAGS]))
        unscaled = TagScores(draws, tags, scores)
        variance = unscaled.encode(posts[:5_000]).var(axis=0).sum()
        return unscaled._replace(scale=(TEXT_VARIANCE / variance) ** 0.5 if variance else 1.0)

    def encode(self, posts: pa.Table) -> np.ndarray:
        bags = Bags.from_text(posts["tags"], self.tags)
        # By a hash, so that a post's draw is the same in every fold and partition.
        keys = hash_array(list_values(posts["tags"]) ^ posts["post_key"].to_numpy()[bags.rows])
        shuffled = Bags(bags.offsets, bags.ids[np.lexsort((keys, bags.rows))])
        drawn = shuffled.keep(np.arange(len(keys)) - bags.offsets[bags.rows] < self.draws)
        sums = drawn.keep(drawn.ids >= 0).to_matrix(self.scores.shape[0], np.float64) @ self.scores
        return sums.toarray() * (self.scale / np.maximum(drawn.sizes, 1))[:, None]


def _limits_of_thirds(numbers: np.ndarray) -> np.ndarray:
    known = numbers[numbers != UNKNOWN]
    return np.quantile(known, [1 / 3, 2 / 3], method="inverted_cdf") if len(known) else known
