"""The languages that tags are read in. A set of them is the bits of an integer."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

LANGUAGES = ("en", "es", "pt", "fr", "de", "it", "ru", "tr", "id", "ar", "hi", "ja", "ko", "zh")
ENGLISH, NO_LANGUAGE = 0, -1
LATIN_SCRIPT = ("es", "pt", "fr", "de", "it", "tr", "id")
UNSPACED = ("ja", "ko", "zh")  # in tags, Korean too has no spaces
HEAD_FIRST = ("es", "pt", "fr", "it", "id", "ar")  # the noun comes before what describes it


def members(sets: np.ndarray) -> np.ndarray:
    """A row for each set, and in it whether the set holds each language."""
    return (sets[:, None] >> np.arange(len(LANGUAGES), dtype=sets.dtype) & 1).astype(bool)


def to_codes(sets: np.ndarray) -> pa.ListArray:
    distinct, places = np.unique(sets, return_inverse=True)
    codes = [[LANGUAGES[language] for language in np.flatnonzero(row)] for row in members(distinct)]
    return pa.array(codes, pa.list_(pa.string())).take(places)


def from_codes(codes: pa.ChunkedArray) -> np.ndarray:
    lists = codes.combine_chunks()
    bits = 1 << pc.index_in(lists.flatten(), pa.array(LANGUAGES)).to_numpy()
    return np.bincount(pc.list_parent_indices(lists).to_numpy(), bits, len(lists)).astype(np.int32)
