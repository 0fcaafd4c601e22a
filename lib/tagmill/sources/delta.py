"""Delta tables as input. Spark reads them, so deletion vectors and renamed columns are honoured."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from tagmill.batches import from_frame
from tagmill.errors import InputError
from tagmill.locations import for_spark
from tagmill.sources.clean import Cleaned, clean
from tagmill.sources.columns import require_columns
from tagmill.sources.conventions import SAMPLE_ROWS, Conventions
from tagmill.sources.options import Options
from tagmill.sources.parquet import typed_rows
from tagmill.sources.rows import NO_PLACE, Rows

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import DataFrame, SparkSession

_ROW = "_tagmill_row"


@dataclass(frozen=True)
class _Batch:
    path: Path
    table: pa.Table

    def read(self) -> Iterator[Rows]:
        columns = {name: name for name in self.table.column_names if name != _ROW}
        # The slash makes relative image paths start from the table's own folder.
        yield typed_rows(f"{self.path}/", self.table, columns, self.table[_ROW].to_pylist())


def read_delta(spark: SparkSession, path: Path, options: Options, task: int) -> RDD[Cleaned]:
    frame = _select(spark, path, options)
    start = from_frame(frame.limit(SAMPLE_ROWS)).collect()
    conventions = Conventions(_Batch(path, pa.concat_tables(start)) if start else None)

    def cleaned(table: pa.Table) -> Iterator[Cleaned]:
        for rows in _Batch(path, table).read():
            batch = clean(rows, conventions, options, [path], task)
            # A row's place changes with every compaction, and a repeat would reject it anew.
            yield batch._replace(rejected=[replace(row, row=NO_PLACE) for row in batch.rejected])

    return from_frame(frame).flatMap(cleaned)


def _select(spark: SparkSession, path: Path, options: Options) -> DataFrame:
    """Only the columns that hold a post's fields, under those fields' names."""
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException
    from pyspark.sql import functions as F
    from pyspark.sql.types import BinaryType, StructType

    try:
        frame = spark.read.format("delta").load(for_spark(path))
        schema = frame.schema
    except (PySparkException, Py4JJavaError) as error:
        cause = str(getattr(error, "java_exception", error)).splitlines()[0]
        raise InputError(f"{path}: not a Delta table that Spark can read ({cause}).") from error
    leaves = {}
    for field in schema:
        column = F.col("`" + field.name.replace("`", "``") + "`")
        members = field.dataType if isinstance(field.dataType, StructType) else None
        for leaf in members or [field]:
            if not isinstance(leaf.dataType, BinaryType):
                leaves[f"{field.name}.{leaf.name}" if members else field.name] = (
                    column[leaf.name] if members else column
                )
    found = require_columns(str(path), list(leaves), options.columns)
    chosen = [list(leaves.values())[position].alias(field) for field, position in found.items()]
    return frame.select(*chosen, F.monotonically_increasing_id().alias(_ROW))
