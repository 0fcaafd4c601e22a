"""A hash table of strings in one array. Arrow's `index_in` builds its own table again on every call."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numba
import numpy as np
import pyarrow as pa

NOT_FOUND = -1


@dataclass(frozen=True)
class StringIndex:
    """Open addressing with linear probing. It is stored, so the hash function must never change."""

    strings: pa.StringArray
    slots: np.ndarray  # places in `strings`, or NOT_FOUND

    @staticmethod
    def of(strings: pa.StringArray, count: int | None = None) -> StringIndex:
        """Of the first `count` strings, or of all. An empty one is never found."""
        indexed = strings[:count]
        slots = np.full(2 << len(indexed).bit_length(), NOT_FOUND, np.int32)
        _insert(*_buffers(indexed), slots)
        return StringIndex(strings, slots)

    def find(self, asked: pa.Array | pa.ChunkedArray) -> np.ndarray:
        """Each string's place, or NOT_FOUND."""
        return _find(*self._arrays, self.slots, *_buffers(asked))

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return _buffers(self.strings)


def hash_strings(strings: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """64 bits for each string, the same on every machine. Null counts as empty."""
    return _hash_all(*_buffers(strings)).view(np.int64)


def _buffers(strings: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and the bytes, without a copy. Both are read-only, so that Numba compiles once."""
    if isinstance(strings, pa.ChunkedArray):
        strings = strings.combine_chunks()
    if strings.null_count:
        strings = strings.fill_null("")
    _, offsets, text = strings.buffers()
    return (
        np.frombuffer(memoryview(offsets).toreadonly(), np.int32, len(strings) + 1, 4 * strings.offset),
        np.frombuffer(memoryview(text or b"").toreadonly(), np.uint8),
    )


@numba.njit(cache=True)
def _hash(text: np.ndarray) -> np.uint64:
    """FNV-1a, then the finaliser of SplitMix64, which spreads it over the low bits."""
    value = np.uint64(0xCBF29CE484222325)
    for byte in text:
        value = (value ^ np.uint64(byte)) * np.uint64(0x100000001B3)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


@numba.njit(cache=True)
def _hash_all(offsets: np.ndarray, text: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(offsets) - 1, np.uint64)
    for row in range(len(hashes)):
        hashes[row] = _hash(text[offsets[row] : offsets[row + 1]])
    return hashes


@numba.njit(cache=True)
def _probe(offsets: np.ndarray, text: np.ndarray, slots: np.ndarray, string: np.ndarray) -> int:
    """The slot that holds the string, or else the free one where it belongs."""
    mask = len(slots) - 1
    slot = np.int64(_hash(string) & np.uint64(mask))
    while slots[slot] != NOT_FOUND:
        start, same = offsets[slots[slot]], 0
        if offsets[slots[slot] + 1] - start == len(string):
            while same < len(string) and text[start + same] == string[same]:
                same += 1
            if same == len(string):
                break
        slot = (slot + 1) & mask
    return int(slot)


@numba.njit(cache=True)
def _insert(offsets: np.ndarray, text: np.ndarray, slots: np.ndarray) -> None:
    for row in range(len(offsets) - 1):
        string = text[offsets[row] : offsets[row + 1]]
        slot = _probe(offsets, text, slots, string)
        if len(string) and slots[slot] == NOT_FOUND:
            slots[slot] = row


@numba.njit(cache=True)
def _find(
    offsets: np.ndarray, text: np.ndarray, slots: np.ndarray, asked_offsets: np.ndarray, asked: np.ndarray
) -> np.ndarray:
    places = np.empty(len(asked_offsets) - 1, np.int32)
    for row in range(len(places)):
        places[row] = slots[_probe(offsets, text, slots, asked[asked_offsets[row] : asked_offsets[row + 1]])]
    return places
