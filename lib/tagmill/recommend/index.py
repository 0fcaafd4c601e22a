"""What suggestions are made from, as flat arrays. Reading it needs NumPy alone."""

from __future__ import annotations

import hashlib
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np


class Names(NamedTuple):
    """Every tag. Ids go by posts, and then by name."""

    text: np.ndarray  # UTF-8, end to end
    offsets: np.ndarray
    in_order: np.ndarray  # the ids, by name
    ranks: np.ndarray  # each tag's place in that order
    is_bait: np.ndarray


class Counts(NamedTuple):
    totals: np.ndarray  # posts with a tag, and their owners
    posts: np.ndarray
    owners: np.ndarray
    habit: np.ndarray  # the share of an owner's posts that have the tag, averaged over all owners
    is_shared: np.ndarray  # enough owners use it for it to be nobody's own
    popular: np.ndarray  # the shared tags, the most used first
    class_sizes: np.ndarray
    class_posts: np.ndarray  # a row for each tag that has rows in the matrices, and a column a class
    class_tags: np.ndarray  # a row for each class: its first tags by TF × IDF


class Matrices(NamedTuple):
    """One block of tags' rows, in the global matrix and in every class's."""

    offsets: np.ndarray
    others: np.ndarray
    posts: np.ndarray
    chances: np.ndarray  # of the neighbour given the tag, with one vote for each owner
    class_offsets: np.ndarray
    classes: np.ndarray
    class_others: np.ndarray
    class_posts: np.ndarray


class Examples(NamedTuple):
    """A bounded sample of the posts, and for each tag those of them that have it."""

    offsets: np.ndarray
    tags: np.ndarray
    owners: np.ndarray  # numbered from 0
    tag_offsets: np.ndarray
    tag_posts: np.ndarray
    scales: np.ndarray  # 1 / √(tags on the post)


class Photos(NamedTuple):
    """A bounded sample of the posts that have an embedding."""

    offsets: np.ndarray
    tags: np.ndarray
    owners: np.ndarray
    centre: np.ndarray
    axes: np.ndarray  # the embeddings' principal components
    vectors: np.ndarray  # along those, of length 1


class Histories(NamedTuple):
    """Some owners' latest posts. An owner's uses are places among that owner's own `tags`."""

    digests: np.ndarray  # of the owners' ids, sorted
    photos: np.ndarray  # how many posts each has in all
    first_tags: np.ndarray
    tags: np.ndarray
    first_posts: np.ndarray
    offsets: np.ndarray
    uses: np.ndarray


class History(NamedTuple):
    """One owner's posts, the oldest first."""

    photos: int
    tags: np.ndarray
    sizes: np.ndarray
    uses: np.ndarray

    def first(self, posts: int) -> History:
        """As it was when the owner had this many posts."""
        known, uses = np.unique(self.uses[: self.sizes[:posts].sum()], return_inverse=True)
        return History(posts, self.tags[known], self.sizes[:posts], uses)


class Row(NamedTuple):
    others: np.ndarray
    posts: np.ndarray
    chances: np.ndarray


@dataclass(frozen=True)
class Index:
    names: Names
    classes: Sequence[tuple[str, str]]  # context and class
    counts: Counts
    matrices: Sequence[Matrices]
    examples: Examples
    photos: Photos
    histories: Sequence[Histories]

    def name(self, tag: int) -> str:
        return self._spelling(tag).decode()

    def find(self, name: str) -> int | None:
        spelling, in_order = _encoded(name), self._views[2]
        place = self._place(spelling)
        return (
            in_order[place] if place < len(in_order) and self._spelling(in_order[place]) == spelling else None
        )

    def starting_with(self, prefix: str) -> np.ndarray:
        """The tags that do, in order of name."""
        start = _encoded(prefix)
        return self.names.in_order[self._place(start) : self._place(start + b"\xff")]  # no UTF-8 holds that

    def idf(self, tags: np.ndarray) -> np.ndarray:
        return np.log(max(self.counts.totals[0], 1) / np.maximum(self.counts.posts[tags], 1))

    def has_row(self, tag: int) -> bool:
        return tag < len(self.counts.class_posts) and self.counts.posts[tag] > 0

    def row(self, tag: int) -> Row:
        place, block = divmod(tag, len(self.matrices))
        rows = self.matrices[block]
        span = slice(rows.offsets[place], rows.offsets[place + 1])
        return Row(rows.others[span], rows.posts[span], rows.chances[span])

    def class_rows(self, tag: int, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Class, other and posts with both, for the tag's neighbours in each of these classes."""
        place, block = divmod(tag, len(self.matrices))
        rows = self.matrices[block]
        start, end = rows.class_offsets[place : place + 2]
        is_wanted = np.zeros(len(self.classes), bool)
        is_wanted[classes] = True
        places = start + is_wanted.take(rows.classes[start:end]).nonzero()[0]
        return rows.classes[places], rows.class_others[places], rows.class_posts[places]

    def history(self, user_id: str) -> History | None:
        wanted = digest(user_id)
        for shard in self.histories:
            owner = int(shard.digests.searchsorted(wanted))
            if owner < len(shard.digests) and shard.digests[owner] == wanted:
                offsets = shard.offsets[shard.first_posts[owner] : shard.first_posts[owner + 1] + 1]
                tags = shard.tags[shard.first_tags[owner] : shard.first_tags[owner + 1]]
                uses = shard.uses[offsets[0] : offsets[-1]].astype(np.intp)
                return History(int(shard.photos[owner]), tags, offsets[1:] - offsets[:-1], uses)
        return None

    @cached_property
    def class_ids(self) -> dict[tuple[str, str], int]:
        return {pair: number for number, pair in enumerate(self.classes)}

    @cached_property
    def _views(self) -> tuple[memoryview, memoryview, memoryview]:
        """Single items come out of these several times faster than out of arrays."""
        return self.names.text.data, self.names.offsets.data, self.names.in_order.data

    def _spelling(self, tag: int) -> bytes:
        text, offsets, _ = self._views
        return text[offsets[tag] : offsets[tag + 1]].tobytes()

    def _place(self, spelling: bytes) -> int:
        return bisect_left(self._views[2], spelling, key=self._spelling)


@dataclass(frozen=True)
class Query:
    """What is known of a post that is being tagged."""

    words: Sequence[str]  # the tags so far
    tags: list[int]  # those of them that the index has seen
    classes: np.ndarray
    history: History | None = None
    embedding: np.ndarray | None = None
    prefix: str = ""
    descriptive: bool = False

    def allows(self, index: Index, tags: np.ndarray) -> np.ndarray:
        """Which of these tags may be suggested. Every method asks, so that none can tell a private tag."""
        allowed = index.counts.is_shared.take(tags)
        if self.history is not None and not allowed.all():
            allowed[~allowed] = places_in(self.history.tags, tags[~allowed]) >= 0
        for tag in self.tags:
            allowed &= tags != tag
        if self.descriptive:
            allowed &= ~index.names.is_bait[tags]
        if self.prefix:
            matches = index.starting_with(self.prefix)
            ranks = index.names.ranks[tags] - (index.names.ranks[matches[0]] if len(matches) else 0)
            allowed &= (ranks >= 0) & (ranks < len(matches))
        return allowed

    def most_used(self, index: Index, count: int) -> np.ndarray:
        """The first `count` shared tags, by posts, that may be suggested."""
        if self.prefix:
            tags = index.starting_with(self.prefix)
            tags = tags[index.counts.is_shared[tags]]
            return np.sort(tags[self.allows(index, tags)])[:count]
        tried = 2 * (count + len(self.tags))
        while True:
            tags = index.counts.popular[:tried]
            if (allowed := self.allows(index, tags)).sum() >= count or len(tags) < tried:
                return tags[allowed][:count]
            tried *= 4


class Scored(NamedTuple):
    tags: np.ndarray
    scores: np.ndarray

    @staticmethod
    def summed(parts: Sequence[tuple[np.ndarray, np.ndarray]]) -> Scored:
        """The sum of sparse vectors, in order of id."""
        if not parts:
            return Scored(np.empty(0, np.int32), np.empty(0))
        tags, places = number_distinct(np.concatenate([tags for tags, _ in parts]))
        return Scored(tags, np.bincount(places, np.concatenate([scores for _, scores in parts]), len(tags)))

    def take(self, which: np.ndarray) -> Scored:
        return Scored(self.tags[which], self.scores[which])

    def best(self, index: Index, count: int) -> Scored:
        """The highest first, and ties by name."""
        return self.take(np.lexsort((index.names.ranks[self.tags], -self.scores))[:count])


def places_in(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Where each value is in a sorted array, or -1."""
    if not len(ordered):
        return np.full(len(values), -1)
    places = ordered.searchsorted(values)
    places[ordered.take(places, mode="clip") != values] = -1
    return places


def number_distinct(ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse. On a query's few ids, sorting them with their places is much quicker."""
    keys = ids.astype(np.int64) << 32 | np.arange(len(ids))
    keys.sort()
    ordered, is_first = (keys >> 32).astype(np.int32), np.ones(len(ids), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=is_first[1:])
    numbers = np.empty(len(ids), np.intp)
    numbers[keys & 0xFFFFFFFF] = is_first.cumsum() - 1
    return ordered.compress(is_first), numbers


def digest(user_id: str) -> int:
    """The index knows an owner by this alone."""
    return int.from_bytes(hashlib.blake2b(_encoded(user_id), digest_size=8).digest(), signed=True)


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
