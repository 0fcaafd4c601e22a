"""DataFrames and Delta tables. Spark reads those, so deletion vectors and renamed columns are honoured."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from tagmill.errors import InputError
from tagmill.locations import for_spark
from tagmill.readers.column_kinds import SAMPLE_ROWS, kinds_in_rows
from tagmill.readers.columns import Header, require_columns
from tagmill.readers.parquet import typed_rows
from tagmill.readers.rows import Rows
from tagmill.spark.batches import from_frame

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession
    from pyspark.sql.types import StructType

_ROW = "_tagmill_row"


@dataclass(frozen=True)
class FrameBatch:
    """Some rows of a `Frame`."""

    name: str
    header: Header
    table: pa.Table

    def read(self) -> Iterator[Rows]:
        columns = {name: name for name in self.table.column_names if name != _ROW}
        rows = typed_rows(self.name, self.table, columns, self.table[_ROW].to_pylist())
        yield replace(rows, header=self.header)


@dataclass(frozen=True)
class Frame:
    """The columns that hold a post's fields, under those fields' names. `name` stands for their file."""

    name: str
    header: Header
    fields: DataFrame

    def first(self, count: int) -> FrameBatch | None:
        tables = from_frame(self.fields.limit(count)).collect()
        return FrameBatch(self.name, self.header, pa.concat_tables(tables)) if tables else None


def open_delta(spark: SparkSession, path: Path, named: Mapping[str, str]) -> Frame:
    from py4j.protocol import Py4JJavaError
    from pyspark.errors import PySparkException

    try:
        frame = select_fields(spark.read.format("delta").load(for_spark(path)), str(path), named)
    except (PySparkException, Py4JJavaError) as error:
        cause = str(getattr(error, "java_exception", error)).splitlines()[0]
        raise InputError(f"{path}: not a Delta table that Spark can read ({cause}).") from error
    return replace(frame, name=f"{path}/")  # so that relative image paths start from the table's own folder


def select_fields(frame: DataFrame, name: str, named: Mapping[str, str]) -> Frame:
    from pyspark.sql import functions as F

    leaves = dict(_leaves(frame.schema, None, ""))
    texts = [text for _, text in leaves.values()]
    kinds = kinds_in_rows(list(leaves), frame.select(*texts).limit(SAMPLE_ROWS).collect())
    found, columns = require_columns(name, list(leaves), named, kinds), list(leaves.values())
    chosen = [columns[position][0].alias(field) for field, position in found.items()]
    fields = frame.select(*chosen, F.monotonically_increasing_id().alias(_ROW))
    return Frame(name, Header.of(list(leaves), found), fields)


def _leaves(
    struct: StructType, parent: Column | None, path: str
) -> Iterator[tuple[str, tuple[Column, Column]]]:
    """By name, each column at any depth of structs, as it is and as text. Bytes are no field."""
    from pyspark.sql import functions as F
    from pyspark.sql.types import ArrayType, BinaryType, MapType, StructType

    for field in struct:
        column = F.col("`" + field.name.replace("`", "``") + "`") if parent is None else parent[field.name]
        if isinstance(field.dataType, StructType):
            yield from _leaves(field.dataType, column, f"{path}{field.name}.")
        elif isinstance(field.dataType, ArrayType | MapType):
            yield path + field.name, (column, F.lit("[{}]"))  # lists can be large, and are not read for this
        elif field.dataType != BinaryType():
            yield path + field.name, (column, column.cast("string"))
