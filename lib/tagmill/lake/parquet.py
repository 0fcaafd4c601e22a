"""A table's data files, as Spark tasks write and read them.

Other engines write some too, with types and columns of their own, so all rows are cast to a given schema.
"""

import json
import os
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

import tagmill.spark.batches  # noqa: F401  # it sets how a Spark task pickles the rows
from tagmill.errors import InputError
from tagmill.locations import as_source, is_local, locate
from tagmill.spec.table import Table

ROWS_A_GROUP = 1_000_000
POSTS_A_GROUP = 32_768  # for tables with a row a post: a task reads whole row groups
REPAIR = 'Restore the damaged file from a backup, or see "Damage" in docs/lake.md.'
_ARROW_SCHEMA = b"ARROW:schema"


class DataFile(NamedTuple):
    name: str
    size: int
    statistics: str  # as the Delta log holds them


def write_file(folder: Path, table: Table, parts: Iterable[pa.Table]) -> Iterator[DataFile]:
    """Write the rows as one new file, or none if there are none. It counts only once it is committed."""
    path, schema = folder / f"part-{uuid.uuid4()}.parquet", table.arrow
    has_lists = any(pa.types.is_list(field.type) for field in schema)
    # Of the text columns only these are ever sorted, so statistics of the others would prune nothing.
    ordered = (schema.names[0], table.clustered_by)
    ranged = [field.name for field in schema if field.type != pa.string() or field.name in ordered]
    footers: list[pq.FileMetaData] = []
    options = {"store_schema": False, "write_statistics": ranged, "metadata_collector": footers}
    sink = pa.OSFile(str(path), "wb") if is_local(path) else path.open("wb")
    with sink, pq.ParquetWriter(sink, schema, **options) as writer:
        for part in filter(len, parts):
            declared = part.select(schema.names).cast(schema)
            writer.write_table(declared, POSTS_A_GROUP if has_lists else ROWS_A_GROUP)
    if not footers[0].num_rows:
        path.unlink()
        return
    if is_local(path):
        with path.open("rb") as file:
            os.fsync(file.fileno())  # or a power cut could keep the commit and lose its rows
    yield DataFile(path.name, path.stat().st_size, _statistics(footers[0], table.statistics))


def _statistics(footer: pq.FileMetaData, columns: Sequence[str]) -> str:
    found: dict[str, Any] = {"numRecords": footer.num_rows}
    for name in columns:
        column = footer.schema.names.index(name)
        groups = [footer.row_group(at).column(column).statistics for at in range(footer.num_row_groups)]
        if all(group is not None and group.has_min_max for group in groups):
            found.setdefault("minValues", {})[name] = min(group.min for group in groups)
            found.setdefault("maxValues", {})[name] = max(group.max for group in groups)
            found.setdefault("nullCount", {})[name] = sum(group.null_count for group in groups)
    return json.dumps(found)


@contextmanager
def _open(file: str) -> Iterator[pq.ParquetFile]:
    """The Arrow schema that `deltalake` stores in a file is ignored: pyarrow 14 fails on its string views."""
    start = partial(pq.ParquetFile, pre_buffer=not is_local(file), coerce_int96_timestamp_unit="us")
    try:
        try:
            parquet = start(as_source(locate(file), scattered=True))
        except pa.ArrowInvalid:
            parquet = None
        if parquet is None or _ARROW_SCHEMA in (parquet.metadata.metadata or ()):
            parquet = start(as_source(locate(file), scattered=True), metadata=_plain_footer(file))
        with parquet:
            yield parquet
    except FileNotFoundError:
        raise InputError(f"{file} was deleted while it was being read. Run the command again.") from None
    except (pa.ArrowInvalid, OSError) as error:
        raise InputError(f"{file} cannot be read: {str(error).strip().rstrip('.')}. {REPAIR}") from None


def _plain_footer(file: str) -> pq.FileMetaData:
    with locate(file).open("rb") as source:
        end = source.seek(-8, os.SEEK_END)  # a file ends in its footer, the footer's length and PAR1
        source.seek(max(0, end - int.from_bytes(source.read(4), "little")))
        footer = source.read()
    return pq.read_metadata(pa.BufferReader(_ARROW_SCHEMA.lower().join(footer.rsplit(_ARROW_SCHEMA, 1))))


def _metadata(file: str) -> pq.FileMetaData:
    with _open(file) as parquet:
        return parquet.metadata


def count_rows(files: Iterable[str]) -> int:
    return sum(_metadata(file).num_rows for file in files)


def list_row_groups(files: Iterable[str]) -> list[tuple[str, int]]:
    return [(file, group) for file in files for group in range(_metadata(file).num_row_groups)]


def read_file(file: str, schema: pa.Schema) -> pa.Table:
    with _open(file) as parquet:
        return _conform(parquet.read(schema.names), schema)


def read_row_group(file: str, group: int, schema: pa.Schema) -> pa.Table:
    with _open(file) as parquet:
        return _conform(parquet.read_row_group(group, schema.names, use_threads=False), schema)


def read_batches(file: str, schema: pa.Schema, rows: int) -> Iterator[pa.Table]:
    with _open(file) as parquet:
        for batch in parquet.iter_batches(rows, columns=schema.names, use_threads=False):
            yield _conform(pa.Table.from_batches([batch]), schema)


def _conform(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """A file that was written before a column was added has nulls there."""
    stored = set(rows.column_names)
    columns = [rows[name] if name in stored else pa.nulls(len(rows)) for name in schema.names]
    return pa.table(columns, schema.names).cast(schema)
