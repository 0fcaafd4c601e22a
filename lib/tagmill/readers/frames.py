"""Frames of any library, and Delta tables, which Spark reads so that all their features are honoured."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tagmill.errors import InputError
from tagmill.locations import for_spark
from tagmill.readers.column_kinds import SAMPLE_ROWS, kinds_in_rows
from tagmill.readers.columns import Header, require_columns
from tagmill.readers.parquet import column_names, typed_kinds, typed_rows, with_members
from tagmill.readers.rows import BATCH_ROWS, Rows
from tagmill.spark.batches import from_frame

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame, SparkSession
    from pyspark.sql.types import StructType

NAME = "DataFrame"  # where a message or a rejected row would name a file
_ROW = "_tagmill_row"


@dataclass(frozen=True)
class FrameBatch:
    """Some rows of a `Frame`, or all those of a frame in memory."""

    name: str
    header: Header
    table: pa.Table

    def read(self) -> Iterator[Rows]:
        columns = {name: name for name in self.table.column_names if name != _ROW}
        for start in range(0, len(self.table), BATCH_ROWS):
            part = self.table.slice(start, BATCH_ROWS)
            yield replace(typed_rows(self.name, part, columns, part[_ROW].to_pylist()), header=self.header)


@dataclass(frozen=True)
class Frame:
    """The columns that hold a post's fields, under those fields' names. `name` stands for their file."""

    name: str
    header: Header
    fields: DataFrame

    def first(self, count: int) -> FrameBatch | None:
        tables = from_frame(self.fields.limit(count)).collect()
        return FrameBatch(self.name, self.header, pa.concat_tables(tables)) if tables else None


def open_frame(posts: Any, name: str, named: Mapping[str, str]) -> Frame | FrameBatch:
    """A Spark DataFrame stays with Spark. Any other frame is taken as an Arrow table."""
    if type(posts).__module__.startswith("pyspark.sql.connect"):
        raise InputError("The jobs need a classic Spark session, and this DataFrame is Spark Connect's.")
    if type(posts).__module__.startswith("pyspark.sql"):
        return select_fields(posts, name, named)
    table = _as_arrow(posts)
    names = column_names(table.schema)
    start = table.slice(0, SAMPLE_ROWS).combine_chunks()
    found = require_columns(name, names, named, typed_kinds(table.schema, lambda _: start.to_batches()))
    table = with_members(table, [names[position] for position in found.values()])
    fields = {field: table[names[position]] for field, position in found.items()}
    return FrameBatch(name, Header.of(names, found), pa.table(fields | {_ROW: np.arange(len(table)) + 1}))


def _as_arrow(posts: Any) -> pa.Table:
    library = type(posts).__module__.partition(".")[0]
    try:
        if library == "pandas" and posts.ndim == 2:  # an index with a name is a column, such as the ids
            return pa.Table.from_pandas(posts, preserve_index=any(posts.index.names))
        if library == "polars" and hasattr(posts, "lazy"):
            return posts.lazy().collect().to_arrow()
        if isinstance(posts, pa.Table | pa.RecordBatch):
            return pa.table(posts)
    except (pa.ArrowException, ValueError) as error:
        raise InputError(f"The frame cannot be read: {'; '.join(map(str, error.args))}.") from None
    raise InputError(f"Give the posts as a pandas, Arrow, Polars or Spark frame, not {type(posts).__name__}.")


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
