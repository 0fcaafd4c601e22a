"""A query to the index, and which tags may be in its answer."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from tagmill.algorithms.jit import kernel
from tagmill.recommend.index import History, Index

_NO_TAGS = np.frombuffer(b"", np.int32)  # read-only like a stored history, so that both share compiled code


def split_tags(words: Iterable[str]) -> list[str]:
    """Of a command line. `#dog #beach` and `dog,beach` are two tags; `new york` is one."""
    return [tag for word in words for tag in word.replace(",", "#").split("#")]


class Query(NamedTuple):
    """What is known of a post that is being tagged."""

    words: Sequence[str]  # the tags so far
    tags: list[int]  # those of them that the index has seen
    classes: np.ndarray
    history: History | None = None
    embedding: np.ndarray | None = None
    prefix: str = ""
    descriptive: bool = False

    def allowed(self, index: Index, tags: np.ndarray) -> np.ndarray:
        """The places of those that may be suggested. All methods filter here, so none leaks a tag."""
        names, typed = index.names, np.array(self.tags, np.int32)
        own = _NO_TAGS if self.history is None else self.history.tags
        places = _allowed_places(
            tags, typed, index.counts.is_shared if self.prefix else index.is_offered, own
        )
        if self.descriptive:
            places = places[~names.is_bait[tags[places]]]
        if self.prefix:
            (first, end), ranks = index.starting_with(self.prefix), names.ranks.take(tags.take(places))
            places = places[(first <= ranks) & (ranks < end)]
        return places

    def most_used(self, index: Index, count: int) -> np.ndarray:
        """The first `count` shared tags, by posts, that may be suggested."""
        tags = index.counts.popular
        if self.prefix:
            tags = index.names.in_order[slice(*index.starting_with(self.prefix))]
            tags = np.sort(tags[index.counts.is_shared.take(tags)])
        tried = count + len(self.tags)
        while len(places := self.allowed(index, tags[:tried])) < count and tried < len(tags):
            tried *= 4
        return tags.take(places[:count])


@kernel
def _allowed_places(
    tags: np.ndarray, typed: np.ndarray, is_shared: np.ndarray, own: np.ndarray
) -> np.ndarray:
    """The places of the tags that are not typed yet, and that are shared or in `own`, which is sorted."""
    places, found = np.empty(len(tags), np.intp), 0
    for place, tag in enumerate(tags):
        is_allowed = is_shared[tag]
        if not is_allowed and len(own):
            is_allowed = own[min(np.searchsorted(own, tag), len(own) - 1)] == tag
        for one in typed:
            is_allowed &= one != tag
        places[found] = place
        found += is_allowed
    return places[:found]
