"""The rows that a table of the lake holds already, read file by file in Spark tasks or threads."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.lake.parquet import read_batches
from tagmill.lake.store import Lake, select_schema
from tagmill.spark.threads import ROWS_A_PARTITION, Partitions, parallelize
from tagmill.spec.table import Table

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

IDS_A_POST = 10  # how many ids take the memory of one post


@dataclass(frozen=True)
class StoredTable:
    """A snapshot of a table: the data files of its current version."""

    table: Table
    files: Sequence[str]
    sizes: Sequence[int]  # the rows of each file

    @property
    def rows(self) -> int:
        return sum(self.sizes)

    def rows_in(self, numbers: Iterable[int]) -> int:
        return sum(self.sizes[number] for number in numbers)

    def batches(self, spark: SparkSession | None, columns: Sequence[str] | None = None) -> Partitions:
        return self.numbered(range(len(self.files)), lambda batch, _: batch, spark, columns)

    def numbered(
        self,
        numbers: Iterable[int],
        step: Callable[[pa.Table, int], pa.Table],
        spark: SparkSession | None,
        columns: Sequence[str] | None = None,
    ) -> Partitions:
        """The batches of the files with these numbers, each through `step` with its file's number."""
        schema = select_schema(self.table, columns)

        def read(numbered: tuple[int, str]) -> Iterator[pa.Table]:
            number, file = numbered
            return (step(batch, number) for batch in read_batches(file, schema, ROWS_A_PARTITION))

        files = [(number, self.files[number]) for number in sorted(numbers)]
        return parallelize(files, spark, self.rows).flatMap(read)


def stored_rows(lake: Lake, table: Table) -> StoredTable:
    rows = lake.rows_by_file(table)
    return StoredTable(table, list(rows), list(rows.values()))


def among(table: pa.Table, ids: pa.Array) -> np.ndarray:
    """Which rows are of these posts."""
    return np.array(pc.is_in(table["post_id"], ids), bool) if len(ids) else np.zeros(len(table), bool)
