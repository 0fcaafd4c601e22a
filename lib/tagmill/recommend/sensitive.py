"""Which tags are sensitive, and so are not offered unasked."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from tagmill.recommend.index import Counts, Names
from tagmill.text.lexicon import load_lexicon
from tagmill.text.reading import TagReader


def find_sensitive(names: Names, counts: Counts) -> list[int]:
    """The ids of the shared ones. A private tag is offered only to its owner anyway."""
    tags = pa.LargeStringArray.from_buffers(len(names.ranks), *map(pa.py_buffer, (names.offsets, names.text)))
    shared = np.flatnonzero(counts.is_shared)
    return shared[TagReader(load_lexicon()).are_sensitive(tags.take(shared))].tolist()


def sensitive_among(tags: Iterable[str]) -> set[str]:
    distinct = pa.array(set(tags), pa.string())
    return set(distinct.filter(pa.array(TagReader(load_lexicon()).are_sensitive(distinct))).to_pylist())
