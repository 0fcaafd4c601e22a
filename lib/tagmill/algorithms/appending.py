"""Appends to arrays in time that does not grow with their length, as to a list.

An array that is the start of a longer one has room, and is extended in place. So append only to arrays that
came from here or from `lake/record_files.py`, and of two results from one array, use only the later.
"""

import numpy as np
import pyarrow as pa

from tagmill.algorithms.bags import Bags


def room_for(size: int) -> int:
    """How many spare entries an array of this size gets."""
    return size // 8


def append(array: np.ndarray, more: np.ndarray) -> np.ndarray:
    size, whole = len(array) + len(more), array.base
    if not len(more):
        return array
    if not isinstance(whole, np.ndarray) or len(whole) < size:
        whole = np.empty(size + room_for(size), array.dtype)
        whole[: len(array)] = array
    whole[len(array) : size] = more
    return whole[:size]


def append_bags(bags: Bags, more: Bags) -> Bags:
    return Bags(append(bags.offsets, bags.offsets[-1] + more.offsets[1:]), append(bags.ids, more.ids))


def append_strings(strings: pa.StringArray, more: pa.StringArray) -> pa.StringArray:
    """Neither may have a null."""
    (offsets, text), (more_offsets, more_text) = string_arrays(strings), string_arrays(more)
    ends = more_offsets[1:] - more_offsets[0] + offsets[-1]
    return as_strings(append(offsets, ends), append(text, more_text[more_offsets[0] :]))


def string_arrays(strings: pa.StringArray) -> tuple[np.ndarray, np.ndarray]:
    """The offsets and the bytes, without a copy."""
    _, offsets, text = strings.buffers()
    offsets = np.frombuffer(offsets, np.int32)[strings.offset : strings.offset + len(strings) + 1]
    return offsets, np.frombuffer(text or b"", np.uint8)[: offsets[-1]]


def as_strings(offsets: np.ndarray, text: np.ndarray) -> pa.StringArray:
    """The strings of arrays that have room, which they keep."""
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets.base), pa.py_buffer(text.base))
