"""What was known of each post when it went up, as numbers.

Nothing here reads a post's own counts, its caption, which gets edited, or any post that came after it.
The date is left out too: it tells how long the post had to gather its counts before they were read.
"""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_sizes
from tagmill.contexts.classes import COUNTED, classify, column_numbers, seconds_of
from tagmill.contexts.names import CONTEXTS
from tagmill.features.popularity.spec import TARGETS
from tagmill.spark.batches import hash_text

UNKNOWN = -999  # below every value, so that a tree can split it from them
CLASSES = tuple(context for context in CONTEXTS if context not in (*COUNTED, "scenery", "light"))
GROUPS = {
    "time": ("time", "day", "season", "delay"),
    "place": ("country", "place"),
    "camera": ("device", "flash"),
    "picture": ("orientation", "scene1", "scene2", "faces", "colour", "pixels", "blur"),
    "owner": ("gender", "account", "owner_contacts", "owner_photos", "pause", "pace", "batch", "usual_tags"),
    "tags": ("tags", "tag_count"),
}
FEATURES = tuple(feature for features in GROUPS.values() for feature in features)
RECORD = "record"  # the counts of the owner's earlier posts. It is in no group, as only new posts may use it

DAY = 86_400
PACE_DAYS = 1, 30
RECENT_POSTS = 10
SETTLING_DAYS = 2  # a younger post's counts say little yet


def extract_features(posts: pa.Table, late_tags: pa.Array) -> pa.Table:
    """For whole owners' posts: their ids, counts and `tags`, and a list of numbers for each other feature."""
    posts, earlier = _in_order(posts)
    tags = _tag_keys(posts["tags"], late_tags)
    tag_counts = list_sizes(tags)
    classes = classify(posts, thirds={})
    before = earlier.count(1)
    found = {context: [_class_numbers(context, classes[context])] for context in CLASSES} | {
        "delay": [np.floor(np.maximum(earlier.times - seconds_of(posts["taken_at"]), 0) / DAY)],
        "place": [column_numbers(posts, "latitude"), column_numbers(posts, "longitude")],
        "pixels": [column_numbers(posts, "width") * column_numbers(posts, "height")],
        "blur": [column_numbers(posts, "blur")],
        "owner_photos": [before],
        "pause": [earlier.pause() / DAY],
        "pace": [before - earlier.count(days * DAY) for days in PACE_DAYS],
        "batch": [1 / earlier.mean(earlier.opens_day(), 1)],
        "usual_tags": [earlier.mean(tag_counts, 1)],
        "tag_count": [tag_counts],
    }
    for target in TARGETS:
        logs, age = np.log1p(column_numbers(posts, target)), SETTLING_DAYS * DAY
        found[f"{RECORD}_{target}"] = [earlier.mean(logs, age), earlier.mean(logs, age, RECENT_POSTS)]
    featurised = posts.select(["post_id", "post_key", "owner_key", "site", *TARGETS]).append_column(
        "tags", tags
    )
    for feature, columns in found.items():
        numbers = np.nan_to_num(np.column_stack(columns).astype(np.float32), nan=UNKNOWN)
        featurised = featurised.append_column(
            feature, pa.FixedSizeListArray.from_arrays(numbers.ravel(), len(columns))
        )
    return featurised


def numbers_of(posts: pa.Table, feature: str) -> np.ndarray:
    """An extracted feature, with a row for each of its numbers."""
    column = posts[feature].combine_chunks()
    return column.flatten().to_numpy().reshape(len(posts), column.type.list_size).T


def varies(posts: pa.Table, feature: str) -> bool:
    """Whether the feature differs between any of the posts."""
    if feature == "tags":
        return bool(list_sizes(posts[feature]).any())
    return bool(np.ptp(numbers_of(posts, feature), axis=1).any())


def is_new(posts: pa.Table) -> np.ndarray:
    """Whether each post has no count at all."""
    return pc.coalesce(*(posts[target] for target in TARGETS)).is_null().to_numpy()


class EarlierPosts:
    """For each post, its owner's posts on the same site that went up some seconds or more before it.

    The posts are in order of owner and time. A post without a time precedes no other, and follows all the
    others only if it is new. These are SQL's range windows, at half the cost (measured in targets.py).
    """

    def __init__(self, starts: np.ndarray, times: np.ndarray, new: np.ndarray) -> None:
        self.times, self._is_placed = times, ~np.isnan(times) | new
        self._first = np.flatnonzero(starts)[np.cumsum(starts) - 1]
        # One sorted key for owner and time: the time's rank plus an offset for each owner.
        self._distinct = np.unique(times[~np.isnan(times)])
        self._offset = np.cumsum(starts) * (len(self._distinct) + 1)
        self._keys = self._offset + np.searchsorted(self._distinct, times)

    def count(self, seconds: int) -> np.ndarray:
        return np.where(self._is_placed, self._end(seconds) - self._first, np.nan)

    def pause(self) -> np.ndarray:
        """The seconds since the last of them."""
        end = self._end(1)
        return np.where(end > self._first, self.times - self.times[end - 1], np.nan)

    def opens_day(self) -> np.ndarray:
        """1 for the first post of each of an owner's days, and 0 for the rest."""
        is_first = self._first == np.arange(len(self._first))
        return (is_first | (np.diff(self.times // DAY, prepend=np.nan) != 0)).astype(float)

    def mean(self, values: np.ndarray, seconds: int, last: int | None = None) -> np.ndarray:
        """The mean of their values, or of the `last` that there are. NaN is no value."""
        is_known = ~np.isnan(values)
        known = np.append(0, np.cumsum(is_known))
        first, end = known[self._first], known[self._end(seconds)]
        first = np.maximum(first, end - (last or len(values)))
        # In integers, so that the sum does not depend on which owners share the partition.
        sums = np.append(0, np.cumsum(np.rint(values[is_known] * 1024).astype(np.int64)))
        means = (sums[end] - sums[first]) / np.maximum(end - first, 1) / 1024
        return np.where(self._is_placed & (end > first), means, np.nan)

    def _end(self, seconds: int) -> np.ndarray:
        rank = np.searchsorted(self._distinct, self.times - seconds, "right")
        return np.searchsorted(self._keys, self._offset + rank)


def _in_order(posts: pa.Table) -> tuple[pa.Table, EarlierPosts]:
    sites = posts["site"].combine_chunks().dictionary_encode().indices.to_numpy()
    owners = posts["owner_key"].to_numpy()
    times = _with_drafts_dated(seconds_of(posts["uploaded_at"]), [owners, sites], is_new(posts))
    order = np.lexsort([posts["post_key"].to_numpy(), times, sites, owners])
    starts = np.append(True, (np.diff(owners[order]) != 0) | (np.diff(sites[order]) != 0))
    posts = posts.take(order)
    return posts, EarlierPosts(starts, times[order], is_new(posts))


def _with_drafts_dated(times: np.ndarray, accounts: list[np.ndarray], new: np.ndarray) -> np.ndarray:
    """A new post without a time follows its owner's last by the usual pause, and so is no first post."""
    if not (is_draft := new & np.isnan(times)).any():
        return times
    by_time = pd.Series(times).sort_values()
    keys = [pd.Series(account) for account in accounts]
    pauses = by_time.groupby(keys).diff()
    usual = pauses.where(pauses > 0).groupby(keys).transform("median").fillna(DAY)
    return np.where(is_draft, (by_time.groupby(keys).transform("max") + usual).sort_index(), times)


def _tag_keys(lists: pa.ChunkedArray, late_tags: pa.Array) -> pa.ListArray:
    """Each post's tags as hashes, less the late ones."""
    tags = pc.list_flatten(lists).combine_chunks().dictionary_encode()
    bags = Bags.of_sizes(list_sizes(lists), tags.indices.to_numpy())
    bags = bags.keep(~pc.is_in(tags.dictionary, late_tags).to_numpy(zero_copy_only=False)[bags.ids])
    return bags.to_arrow(hash_text(tags.dictionary)[bags.ids])


def _class_numbers(context: str, classes: pa.ChunkedArray) -> np.ndarray:
    """A class's place in its context's list. Where any class goes, a hash that fits a float32."""
    names = pa.array(CONTEXTS[context], pa.string()) if CONTEXTS[context] else classes.unique().drop_null()
    numbers = np.arange(len(names)) if CONTEXTS[context] else hash_text(names) % 2**24
    return np.append(numbers, np.nan)[pc.index_in(classes, names).fill_null(-1).to_numpy()]
