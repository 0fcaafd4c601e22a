"""Every embedding of a snapshot in eight bits a dimension, and an exact scan of them.

It is held in memory and stored nowhere, so a post that leaves the lake leaves it with the next snapshot.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import duckdb
import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import list_values
from tagmill.features.images.spec import IMAGES
from tagmill.lake.parquet import read_batches
from tagmill.lake.store import Lake

ROWS_A_BATCH, ROWS_A_THREAD = 8_192, 100_000
LARGEST_CODE, LARGEST_QUERY_CODE = 127, 4_095  # so that 4,096 of their products add up within 32 bits

_COLUMNS = pa.schema(IMAGES.arrow.field(name) for name in ("post_id", "duplicate_group", "embedding", "kind"))


@dataclass(frozen=True)
class PhotoIndex:
    posts: pa.Table  # post_id, and the duplicate_group of its photo
    codes: np.ndarray
    lengths: np.ndarray  # of the rows of `codes`
    keys: np.ndarray  # DuckDB's hashes of the posts' ids, in rising order
    key_rows: np.ndarray

    @staticmethod
    def of(lake: Lake, dimensions: int) -> PhotoIndex:
        """A site's placeholder is left out, as it says nothing of the photo that was posted."""
        size, withdrawn = lake.rows(IMAGES), lake.withdrawn(IMAGES)
        codes, lengths = np.empty((size, dimensions), np.int8), np.empty(size, np.float32)
        is_left_out = pc.field("kind").isin(["placeholder"]) | pc.field("post_id").isin(withdrawn)
        parts, start = [], 0
        for file in lake.files(IMAGES):
            for rows in read_batches(file, _COLUMNS, ROWS_A_BATCH):
                rows = rows.filter(pc.field("embedding").is_valid() & ~is_left_out)
                place = slice(start, start := start + len(rows))
                vectors = list_values(rows["embedding"]).reshape(len(rows), dimensions)
                codes[place], lengths[place] = _quantise(vectors, LARGEST_CODE)
                parts.append(rows.select(["post_id", "duplicate_group"]))
        posts = pa.concat_tables(parts).combine_chunks()
        with duckdb.connect() as db:
            keys = db.from_arrow(posts).select("hash(post_id) AS key").fetchnumpy()["key"]
        order = np.argsort(keys)
        return PhotoIndex(posts, codes[:start], lengths[:start], keys[order], order)

    def cosines(self, vectors: np.ndarray) -> np.ndarray:
        """A row for each of the vectors, and a column for each photo."""
        rounded, lengths = _quantise(vectors, LARGEST_QUERY_CODE)
        queries, cosines = rounded.astype(np.int16), np.empty((len(vectors), len(self.codes)), np.float32)

        def scan(start: int) -> None:
            _scan(self.codes, self.lengths, queries, lengths, start, start + ROWS_A_THREAD, cosines)

        with ThreadPoolExecutor(pa.cpu_count()) as threads:
            list(threads.map(scan, range(0, len(self.codes), ROWS_A_THREAD)))
        return cosines

    def rows_of(self, keys: np.ndarray) -> np.ndarray:
        """The row of each post, or -1 if it has none."""
        places = np.searchsorted(self.keys, keys).clip(max=len(self.keys) - 1)
        return np.where(self.keys[places] == keys, self.key_rows[places], -1)


def _quantise(vectors: np.ndarray, largest: int) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers in the same directions, and their rows' lengths."""
    codes = np.rint(vectors * (largest / np.abs(vectors).max(1, keepdims=True)), dtype=np.float32)
    return codes, np.sqrt(np.einsum("ij,ij->i", codes, codes))


@numba.njit(cache=True, nogil=True)
def _scan(
    codes: np.ndarray,
    lengths: np.ndarray,
    queries: np.ndarray,
    query_lengths: np.ndarray,
    start: int,
    end: int,
    cosines: np.ndarray,
) -> None:
    for row in range(start, min(end, len(codes))):
        for query in range(len(queries)):
            dot = np.int32(0)  # in 32 bits, the loop compiles to the processor's dot products of integers
            for at in range(codes.shape[1]):
                dot = np.int32(dot + np.int32(codes[row, at]) * np.int32(queries[query, at]))
            cosines[query, row] = dot / (lengths[row] * query_lengths[query])
