"""Which of the lake's data files hold posts of the input. Only ids are read to find them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from tagmill.features.ingest.spec import POST_ORIGINS
from tagmill.features.ingest.upsert.merge import NEW
from tagmill.features.ingest.upsert.stored import IDS_A_POST, StoredTable, stored_rows
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.spark.batches import hash_text
from tagmill.spark.threads import Partitions, group_with_matches

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


@dataclass(frozen=True)
class Overlap:
    posts: StoredTable
    origins: StoredTable
    post_files: set[int]
    origin_files: set[int]
    has_repeats: bool  # whether any post has several versions, in the input and the lake together

    @property
    def rows(self) -> int:
        """In those files, of the table that has more: `vacuum` merges origins into very long files."""
        return max(self.posts.rows_in(self.post_files), self.origins.rows_in(self.origin_files))


def find_overlap(lake: Lake, versions: Partitions, rows: int, spark: SparkSession | None) -> Overlap:
    """`versions` are the input's, about `rows` of them."""
    posts, origins = stored_rows(lake, POSTS), stored_rows(lake, POST_ORIGINS)
    repeated = _files_with_repeats(versions, rows, posts, spark)
    if not (post_files := repeated - {NEW}):
        origin_files = set()
    elif len(post_files) == len(posts.files):  # a second pass over the ids would save little
        origin_files = set(range(len(origins.files)))
    else:
        origin_files = _files_with_repeats(versions, rows, origins, spark) - {NEW}
    return Overlap(posts, origins, post_files, origin_files, bool(repeated))


def _files_with_repeats(
    versions: Partitions, rows: int, stored: StoredTable, spark: SparkSession | None
) -> set[int]:
    """The numbers of the files that hold a version of a post that the input has too. NEW is the input."""
    is_shuffled = spark is not None  # hashes only shorten a shuffle

    def ids_in(table: pa.Table, file: int) -> pa.Table:
        ids = hash_text(table["post_id"]) if is_shuffled else table["post_id"]
        return pa.table({"id": ids, "file": np.full(len(table), file, np.int32)})

    def with_repeats(table: pa.Table) -> list[int]:
        files, codes = table["file"].to_numpy(), table["id"].combine_chunks().dictionary_encode().indices
        return np.unique(files[np.bincount(codes)[codes] > 1]).tolist()

    given = versions.map(lambda table: ids_in(table, NEW))
    present = stored.numbered(range(len(stored.files)), ids_in, spark, ["post_id"])
    by_id = group_with_matches(given, present, "id", (rows + stored.rows) // IDS_A_POST)
    return set(by_id.flatMap(with_repeats).collect())
