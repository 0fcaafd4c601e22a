"""Parquet files, and typed tables of any other origin."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from tagmill.errors import InputError
from tagmill.locations import as_source
from tagmill.readers import limits, streams
from tagmill.readers.column_kinds import SAMPLE_ROWS, Kind, Kinds, column_kinds
from tagmill.readers.columns import Header, match_columns, require_columns
from tagmill.readers.rows import BATCH_ROWS, Rows, arrow_fields, as_json

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class Parquet:
    """A file, or some of its row groups."""

    path: Path
    columns: dict[str, str]  # field to column; a struct's member is `user.id`
    partition: dict[str, str | None]  # the columns that folders such as subject=dog stand for
    groups: Sequence[int]
    header: Header | None = None

    def split(self) -> list["Parquet"]:
        if streams.is_compressed(self.path):
            return [self]
        return [replace(self, groups=[group]) for group in self.groups] or [self]

    def read(self) -> Iterator[Rows]:
        file = open_checked(self.path)
        stored = [name for name in dict.fromkeys(self.columns.values()) if name not in self.partition]
        first = 1 + sum(
            file.metadata.row_group(group).num_rows for group in range(min(self.groups, default=0))
        )
        try:
            for batch in file.iter_batches(BATCH_ROWS, self.groups, stored, use_threads=False):
                batch.validate(full=True)
                table = with_members(pa.Table.from_batches([batch]), stored)
                for name, value in self.partition.items():
                    table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
                rows = typed_rows(str(self.path), table, self.columns, range(first, first + len(table)))
                yield replace(rows, header=self.header)
                first += len(table)
        except (OSError, pa.ArrowException) as error:
            raise _damaged(self.path, error) from error


def open_parquet(path: Path, root: Path, named: Mapping[str, str]) -> Parquet:
    file = open_checked(path)
    names = column_names(file.schema_arrow)
    folders = path.relative_to(root).parts[:-1] if path.is_relative_to(root) else ()
    pairs = (folder.split("=", 1) for folder in folders if "=" in folder)
    partition = {
        name: None if value == _NULL_PARTITION else unquote(value)
        for name, value in pairs
        if name not in names
    }
    try:
        kinds = typed_kinds(
            file.schema_arrow, lambda names: file.iter_batches(SAMPLE_ROWS, columns=names, use_threads=False)
        )
    except (OSError, pa.ArrowException) as error:
        raise _damaged(path, error) from error
    kinds = {**kinds, **column_kinds({name: [value] for name, value in partition.items()})}
    names += partition
    found = require_columns(str(path), names, named, kinds)
    columns = {field: names[position] for field, position in found.items()}
    return Parquet(path, columns, partition, range(file.num_row_groups), Header.of(names, found))


def column_names(schema: pa.Schema) -> list[str]:
    """With structs opened, and without bytes under an image's name, which are the photo itself."""
    return [field.name for field in _leaves(schema) if not (_is_bytes(field.type) and _is_image(field.name))]


def _leaves(fields: Iterable[pa.Field]) -> Iterator[pa.Field]:
    for field in fields:
        yield from _leaves(field.flatten()) if pa.types.is_struct(field.type) else [field]


def with_members(table: pa.Table, names: Sequence[str]) -> pa.Table:
    """With structs opened as far as these columns lie."""
    table = table.flatten()
    while not set(names) <= set(table.column_names) and any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return table


def typed_kinds(schema: pa.Schema, read: Callable[[list[str]], Iterable[pa.RecordBatch]]) -> Kinds:
    """From the first batch of some columns. Lists and bytes can be large, and are not read for this."""
    fields = list(_leaves(schema))
    kinds = {field.name: Kind.LIST for field in fields if pa.types.is_nested(field.type)}
    names = [field.name for field in fields if field.name not in kinds and not _is_bytes(field.type)]
    for batch in islice(read(names), 1):
        batch.validate(full=True)
        table = with_members(pa.Table.from_batches([batch]), names)
        columns = zip(table.column_names, table.columns, strict=True)
        kinds |= column_kinds({name: list(map(_shown, column)) for name, column in columns if name in names})
    return kinds


def typed_rows(file: str, table: pa.Table, columns: Mapping[str, str], numbers: Sequence[int]) -> Rows:
    fields = {field: table[name].combine_chunks() for field, name in columns.items()}
    return Rows(
        arrow_fields(fields),
        [file] * len(table),
        numbers,
        lambda row: as_json({columns[field]: _shown(column[row]) for field, column in fields.items()}),
    )


def _shown(value: pa.Scalar) -> object:
    try:
        return value.as_py()
    except (OverflowError, ValueError):  # a time beyond Python's years
        return value.value


def _is_bytes(kind: pa.DataType) -> bool:
    return bool(pa.types.is_binary(kind) or pa.types.is_large_binary(kind))


def _is_image(name: str) -> bool:
    return "image" in match_columns([name], {})


def open_checked(path: Path) -> pq.ParquetFile:
    try:
        if streams.is_compressed(path):
            return pq.ParquetFile(pa.BufferReader(b"".join(streams.read_bytes(path, limits.MB, text=False))))
        # Spark's old timestamps reach further than nanoseconds can.
        return pq.ParquetFile(as_source(path), coerce_int96_timestamp_unit="us", buffer_size=limits.MB)
    except (OSError, pa.ArrowException, UnicodeError) as error:
        raise _damaged(path, error) from error


def _damaged(path: Path, error: Exception) -> InputError:
    return InputError(f"{path}: not Parquet, or damaged ({str(error).splitlines()[0]}).")
