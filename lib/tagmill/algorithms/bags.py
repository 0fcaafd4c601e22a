"""Lists of integer ids, one list a post, in the two flat arrays that kernels read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

SHORT_BAG = 48  # up to this many ids, an insertion sort is the fastest


@dataclass(frozen=True)
class Bags:
    """Bag i is `ids[offsets[i]:offsets[i + 1]]`."""

    offsets: np.ndarray  # int64
    ids: np.ndarray  # int32

    @staticmethod
    def of_sizes(sizes: np.ndarray, ids: np.ndarray) -> Bags:
        offsets = np.zeros(len(sizes) + 1, np.int64)
        np.add.accumulate(sizes, dtype=np.int64, out=offsets[1:])
        # Numba compiles again for a read-only array, which is what Arrow hands out.
        return Bags(offsets, ids.astype(np.int32, "C", copy=not ids.flags.writeable))

    @staticmethod
    def of_pairs(rows: ArrayLike, ids: ArrayLike, count: int) -> Bags:
        """`count` bags, with each id in the bag of its row; sorted and distinct."""
        pairs = np.unique(pair_keys(rows, ids))
        return Bags.of_sizes(np.bincount(pairs >> 32, minlength=count), pairs.astype(np.int32))

    @staticmethod
    def from_lists(lists: Sequence[Sequence[int]]) -> Bags:
        return Bags.from_arrow(pa.array(lists, pa.list_(pa.int32())))

    @staticmethod
    def from_arrow(lists: pa.Array | pa.ChunkedArray) -> Bags:
        return Bags.of_sizes(list_sizes(lists), list_values(lists))

    @staticmethod
    def from_text(lists: pa.Array | pa.ChunkedArray, names: pa.Array) -> Bags:
        """Lists of strings as their places in `names`, and -1 for those not there."""
        places = pc.index_in(pc.list_flatten(lists), value_set=names).fill_null(-1)
        return Bags.of_sizes(list_sizes(lists), places.to_numpy())

    @staticmethod
    def join(parts: Iterable[Bags]) -> Bags:
        """The result grows in place, so that only one part at a time is in memory beside it."""
        sizes, ids = bytearray(), bytearray()
        for part in parts:
            sizes += part.sizes.astype(np.int32).data
            ids += np.ascontiguousarray(part.ids, np.int32).data
        return Bags.of_sizes(np.frombuffer(sizes, np.int32), np.frombuffer(ids, np.int32))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> np.ndarray:
        return self.offsets[1:] - self.offsets[:-1]

    @property
    def rows(self) -> np.ndarray:
        """The bag that each id is in."""
        return np.arange(len(self), dtype=np.int32).repeat(self.sizes)

    def keep(self, wanted: np.ndarray) -> Bags:
        """The same bags, with only the ids at the places where `wanted` is true."""
        places = wanted.nonzero()[0]
        return Bags(places.searchsorted(self.offsets), self.ids[places])

    def take(self, rows: np.ndarray) -> Bags:
        """The bags at `rows`, in that order."""
        return Bags.from_arrow(self.to_arrow().take(pa.array(rows, pa.int64())))

    def spread_out(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For every id in the bags at `rows`: which of `rows` it is for, and its place in `ids`."""
        return _spread_out(self.offsets, rows.astype(np.int64))

    def holds(self, rows: np.ndarray, ids: np.ndarray) -> np.ndarray:
        """Whether each id is in the bag of its row. The bags must be sorted, as `translate` leaves them."""
        return _holds(self.offsets, self.ids, rows.astype(np.int64), ids.astype(np.int64))

    def restrict(self, ids: np.ndarray) -> Bags:
        """The same bags with only these ids, each renumbered as its place among them."""
        places = np.full(max(self.ids.max(initial=0), ids.max(initial=0)) + 1, -1, np.int32)
        places[ids] = np.arange(len(ids))
        renumbered = Bags(self.offsets, places[self.ids])
        return renumbered.keep(renumbered.ids >= 0)

    def translate(self, dictionary: Bags) -> Bags:
        """Each id replaced by its bag in `dictionary`; what comes out is sorted and distinct."""
        return Bags(*_translate(self.offsets, self.ids, dictionary.offsets, dictionary.ids))

    def to_matrix(self, width: int, dtype: type = np.float32) -> csr_array:
        """A sparse matrix with a row a bag and ones at its ids."""
        ones: np.ndarray = np.ones(len(self.ids), dtype)
        return csr_array((ones, self.ids, self.offsets.astype(np.int32)), shape=(len(self), width))

    def to_arrow(self, values: np.ndarray | pa.Array | None = None) -> pa.ListArray:
        """The bags as Arrow lists, of their ids or of `values`, one for each id."""
        return pa.ListArray.from_arrays(self.offsets.astype(np.int32), self.ids if values is None else values)


def pair_keys(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """One integer for each pair of ids, which sorts as the pairs do."""
    return np.asarray(first, np.int64) << 32 | np.asarray(second, np.int64)


def list_sizes(lists: pa.Array | pa.ChunkedArray) -> np.ndarray:
    if (whole := _if_plain(lists)) is None:
        return pc.list_value_length(lists).fill_null(0).to_numpy()
    offsets = whole.offsets.to_numpy()
    return offsets[1:] - offsets[:-1]


def list_values(lists: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """All the numbers in the lists, end to end."""
    if (whole := _if_plain(lists)) is None:
        return pc.list_flatten(lists).to_numpy(zero_copy_only=False)
    offsets = whole.offsets.to_numpy()
    return whole.values.slice(offsets[0], offsets[-1] - offsets[0]).to_numpy(zero_copy_only=False)


def _if_plain(lists: pa.Array | pa.ChunkedArray) -> pa.ListArray | None:
    """One array with no nulls is read without Arrow's functions, which take long to start for one post."""
    whole = lists.chunk(0) if isinstance(lists, pa.ChunkedArray) and lists.num_chunks == 1 else lists
    return whole if isinstance(whole, pa.ListArray) and len(whole) and not whole.null_count else None


def first_alike(rows: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """For each pair of a row and an id, the place of the first that equals it. `rows` must be sorted."""
    return _first_alike(rows.astype(np.int64), ids.astype(np.int64))


@numba.njit(cache=True)
def _first_alike(rows: np.ndarray, ids: np.ndarray) -> np.ndarray:
    first, start = np.empty(len(rows), np.int64), 0
    for place in range(len(rows)):
        if rows[place] != rows[start]:
            start = place
        other = start
        while ids[other] != ids[place]:
            other += 1
        first[place] = other
    return first


@numba.njit(cache=True)
def count_within(offsets: np.ndarray, ids: np.ndarray) -> np.ndarray:
    """For each id, how often it occurs in its bag."""
    counts = np.zeros(ids.max() + 1 if len(ids) else 0, np.int32)
    result = np.empty_like(ids)
    for bag in range(len(offsets) - 1):
        for place in range(offsets[bag], offsets[bag + 1]):
            counts[ids[place]] += 1
        for place in range(offsets[bag], offsets[bag + 1]):
            result[place] = counts[ids[place]]
        for place in range(offsets[bag], offsets[bag + 1]):
            counts[ids[place]] = 0
    return result


@numba.njit(cache=True, boundscheck=True)
def _spread_out(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    size = 0
    for row in rows:
        size += offsets[row + 1] - offsets[row]
    sources, places, found = np.empty(size, np.int64), np.empty(size, np.int64), 0
    for source, row in enumerate(rows):
        for place in range(offsets[row], offsets[row + 1]):
            sources[found], places[found] = source, place
            found += 1
    return sources, places


@numba.njit(cache=True, boundscheck=True)
def _holds(offsets: np.ndarray, ids: np.ndarray, rows: np.ndarray, asked: np.ndarray) -> np.ndarray:
    is_held = np.empty(len(rows), np.bool_)
    for pair, row in enumerate(rows):
        low, high = offsets[row], offsets[row + 1]
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if ids[middle] < asked[pair] else (low, middle)
        is_held[pair] = low < offsets[row + 1] and ids[low] == asked[pair]
    return is_held


@numba.njit(cache=True, boundscheck=True)
def _translate(
    offsets: np.ndarray, ids: np.ndarray, starts: np.ndarray, entries: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    size = 0
    for one in ids:
        size += starts[one + 1] - starts[one]
    ends, found = np.zeros(len(offsets), np.int64), np.empty(size, np.int32)
    for bag in range(len(offsets) - 1):
        first = end = ends[bag]
        for place in range(offsets[bag], offsets[bag + 1]):
            for entry in range(starts[ids[place]], starts[ids[place] + 1]):
                found[end] = entries[entry]
                end += 1
        if end - first > SHORT_BAG:
            found[first:end].sort()
        last = first  # up to here, the bag is sorted and distinct
        for place in range(first, end):
            one, at = found[place], last
            while at > first and found[at - 1] > one:
                at -= 1
            if at == first or found[at - 1] != one:
                for later in range(last, at, -1):
                    found[later] = found[later - 1]
                found[at] = one
                last += 1
        ends[bag + 1] = last
    return ends, found[: ends[-1]].copy()
