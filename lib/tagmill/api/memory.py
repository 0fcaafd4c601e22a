"""A lake with no storage, so that the jobs run as they are on somebody's DataFrame."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import pyarrow as pa

from tagmill.lake.parquet import POSTS_A_GROUP
from tagmill.lake.store import Lake
from tagmill.spark.batches import Batches, distribute
from tagmill.spec.table import Table

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


class MemoryLake(Lake):
    """Tables in Spark's cache, or on the driver where a job made them there."""

    is_stored = False

    def __init__(self, spark: SparkSession) -> None:
        self.spark = spark
        self._tables: dict[Table, tuple[Batches | pa.Table, int]] = {}

    def delta(self, table: Table) -> None:
        return None

    def exists(self, table: Table) -> bool:
        return table in self._tables

    def rows(self, table: Table) -> int:
        return self._held(table)[1]

    def scan(self, table: Table, columns: Sequence[str] | None = None) -> Batches:
        rows, names = self._held(table)[0], list(columns or table.names)
        if isinstance(rows, pa.Table):
            rows = distribute(self.spark.sparkContext, rows).filter(lambda part: len(part) > 0)
        return rows.map(lambda part: part.select(names))

    def load(self, table: Table, columns: Sequence[str] | None = None) -> pa.Table:
        rows, names = self._held(table)[0], list(columns or table.names)
        parts = [rows.select(names)] if isinstance(rows, pa.Table) else self.scan(table, names).collect()
        return pa.concat_tables([_plain(table).empty_table().select(names), *parts]).combine_chunks()

    def replace(self, table: Table, rows: Batches | pa.Table) -> None:
        """Computed at once: a job unpersists its inputs when it ends."""
        from pyspark import StorageLevel

        if isinstance(rows, pa.Table):
            self._tables[table] = rows.select(table.names).cast(_plain(table)), len(rows)
        else:
            kept = rows.flatMap(partial(_as_stored, _plain(table))).persist(StorageLevel.MEMORY_AND_DISK)
            self._tables[table] = kept, kept.map(len).sum()

    def clear(self) -> None:
        for rows, _ in self._tables.values():
            if not isinstance(rows, pa.Table):
                rows.unpersist()
        self._tables.clear()

    def _held(self, table: Table) -> tuple[Batches | pa.Table, int]:
        return self._tables.get(table) or (_plain(table).empty_table(), 0)


def _plain(table: Table) -> pa.Schema:
    return pa.schema(field.remove_metadata() for field in table.arrow)


def _as_stored(schema: pa.Schema, rows: pa.Table) -> Iterator[pa.Table]:
    """With the types and batch sizes that a lake's files have. Kernels rely on both."""
    for start in range(0, len(rows), POSTS_A_GROUP):
        yield rows.select(schema.names).slice(start, POSTS_A_GROUP).cast(schema).combine_chunks()
