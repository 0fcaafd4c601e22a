"""The features of an owner's tag that differ from post to post."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numba
import numpy as np
import pyarrow as pa

from tagmill.algorithms.bags import Bags, first_alike, list_values
from tagmill.features.labels.embeddings import ONE, SHARE_STEPS, Embeddings
from tagmill.features.labels.model import Features
from tagmill.features.labels.verdicts import Uses
from tagmill.spark.batches import Batches, sum_with, whole_partitions

# These say little until they are compared with what is usual for the label.
CENTRED = ("cooccurrence", "topic", "companions", "visible_things", "unknown_words", "batch")
PRIOR_OWNERS = 2  # a label's usual values are shrunk toward the corpus's, as if by so many owners
# The gold sets have too few posts beyond these to learn from.
LARGEST_BATCH, MOST_THINGS, FEWEST_COMPANIONS = 20, 10, -0.2


@dataclass(frozen=True)
class PostFeatures:
    """What the corpus says of its labels, as far as their features on a post depend on it."""

    cooccurrence: Embeddings
    topics: Embeddings
    companions: np.ndarray  # words × visible words: the share of the first's posts that have the second
    column_of: np.ndarray  # by word: its column in `companions`, or -1
    of_tag: Bags  # the lemma of each reading, as in the catalogue
    things: Bags  # by tag: the visible labels that it gives
    broader: Bags  # by tag: the labels that those imply
    is_unknown: np.ndarray  # by tag: no dictionary knows its words
    shown: np.ndarray  # by reading
    is_piece: np.ndarray  # by reading
    is_inflected: np.ndarray  # by reading: the whole tag is a plural or a synonym of its label
    batch_weight: float  # 0 in one person's library, where every post is by the same owner
    usual: np.ndarray  # CENTRED × words; the last column is for all the labels that are no word

    def of(self, posts: pa.Table, uses: Uses, words: Bags, embedded: np.ndarray) -> Features:
        """For each of `uses`, the tags in doubt. `words` and `embedded` go by `cooccurrence`."""
        tag_ids, usual = uses.tag_ids, self.usual[:, self.cooccurrence.word_of[uses.lemma]]
        centred = self._measure(posts, uses, words, embedded) - usual
        centred[np.isnan(centred)] = 0
        features = dict(zip(CENTRED, centred, strict=True))
        features["companions"] = np.maximum(features["companions"], FEWEST_COMPANIONS)
        # A batch's tags are shared out among its photos. An owner's one tag for a photo is not.
        is_alone = np.bincount(uses.post)[uses.post] == 1
        features["batch"][is_alone & (features["batch"] > 0)] = 0
        pair = first_alike(uses.post, self.shown[uses.reading])
        return features | {
            "narrower": tag_ids.translate(self.broader).holds(uses.post, uses.lemma),
            "repeated": np.bincount(pair)[pair] > 1,
            "inflected": self.is_inflected[uses.reading],
            "piece": self.is_piece[uses.reading],
            "first": uses.place == tag_ids.offsets[uses.post],
        }

    def centred(self, sample: Batches, is_counted: np.ndarray) -> PostFeatures:
        """With each label's usual values in the sample, over these readings. An owner counts once."""
        shape = 2, *self.usual.shape
        sums, owners = sum_with(
            whole_partitions(sample), _add_up, (self, is_counted), lambda: np.zeros(shape, int)
        ).astype(float)
        corpus = sums.sum(axis=1, keepdims=True) / np.maximum(owners.sum(axis=1, keepdims=True), 1)
        usual = (sums + PRIOR_OWNERS * ONE * corpus) / (owners + PRIOR_OWNERS * ONE)
        return replace(self, usual=usual.astype(np.float32))

    def _measure(self, posts: pa.Table, uses: Uses, words: Bags, embedded: np.ndarray) -> np.ndarray:
        """CENTRED × uses; NaN where the corpus says nothing of the label."""
        tag_ids, post = uses.tag_ids, uses.post
        tags = tag_ids.sizes[post].astype(np.float32)
        in_topics = self.topics.embed(tag_ids.translate(self.topics.of_tag))
        word = self.cooccurrence.word_of[uses.lemma]
        shares = _add_shares(words.offsets, words.ids, post, word, self.companions, self.column_of)
        is_unknown = self.is_unknown[tag_ids.ids]
        unknown = tag_ids.keep(is_unknown).sizes[post] - is_unknown[uses.place]
        things = np.minimum(np.maximum(tag_ids.translate(self.things).sizes, 1), MOST_THINGS)
        batch = np.log(batch_sizes(posts, tag_ids), dtype=np.float32) * np.float32(self.batch_weight)
        measured = {
            "cooccurrence": self.cooccurrence.cosines(embedded, post, uses.lemma),
            "topic": self.topics.cosines(in_topics, post, uses.lemma),
            "companions": np.sqrt(shares / SHARE_STEPS / tags),
            "visible_things": np.log(things, dtype=np.float32)[post],
            # Beside a known word, names and foreign words mostly say more exactly what it is.
            "unknown_words": unknown / (tags + 1),
            "batch": batch[post],
        }
        return np.array([measured[name] for name in CENTRED], np.float32)


def batch_sizes(posts: pa.Table, tag_ids: Bags) -> np.ndarray:
    """By post: the owner's uses of its least used tag. So many posts, at most, were tagged all at once."""
    owner_uses = list_values(posts["owner_uses"])
    if "is_added" in posts.column_names:
        owner_uses = np.where(list_values(posts["is_added"]), 0, owner_uses)
    return _least_uses(tag_ids.offsets, owner_uses.astype(np.int32))


@numba.njit(cache=True)
def _least_uses(offsets: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """Of each post's uses above 0; 1 if it has none."""
    sizes = np.ones(len(offsets) - 1, np.int32)
    for post in range(len(sizes)):
        least = 0
        for count in uses[offsets[post] : offsets[post + 1]]:
            if count and (not least or count < least):
                least = count
        sizes[post] = min(max(least, 1), LARGEST_BATCH)
    return sizes


def _add_up(posts: pa.Table, model: tuple[PostFeatures, np.ndarray]) -> np.ndarray:
    """Weighted sums and their weights, as whole numbers, which add up alike in any order."""
    features, is_counted = model
    uses, embeddings = Uses.of(posts, features.of_tag), features.cooccurrence
    uses = uses.take(np.flatnonzero(is_counted[uses.reading]))
    words = uses.tag_ids.translate(embeddings.of_tag)
    measured = features._measure(posts, uses, words, embeddings.embed(words))
    columns = features.usual.shape[1]
    column, weight = (
        embeddings.word_of[uses.lemma] % columns,
        ONE / list_values(posts["owner_uses"])[uses.place],
    )
    totals = np.zeros((2, *features.usual.shape), np.int64)
    for row, feature in enumerate(measured):
        known = np.isfinite(feature)
        for total, values in zip(totals, (feature * weight, weight), strict=True):
            total[row] = np.bincount(column[known], np.rint(values[known]), columns)
    return totals


@numba.njit(cache=True)
def _add_shares(
    offsets: np.ndarray,
    words: np.ndarray,
    post: np.ndarray,
    word: np.ndarray,
    companions: np.ndarray,
    column_of: np.ndarray,
) -> np.ndarray:
    """For each post and word, the sum of its `companions` over the post's words; NaN if it is no word."""
    sums = np.full(len(post), np.nan, np.float32)
    for use in range(len(post)):
        if word[use] >= 0:
            total = 0
            for other in words[offsets[post[use]] : offsets[post[use] + 1]]:
                if column_of[other] >= 0:
                    total += companions[word[use], column_of[other]]
            sums[use] = total
    return sums
