"""A DataFrame of posts, read as `ingest` reads a table: the same names of columns, cleaning and merging."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import BinaryType

from tagmill.batches import cached, count_tasks, from_frame, hash_text, regroup
from tagmill.lake.inputs import POST_SUBJECTS, POSTS, REJECTED_ROWS
from tagmill.lake.store import Lake
from tagmill.sources.clean import Cleaned, clean
from tagmill.sources.columns import require_columns
from tagmill.sources.conventions import SAMPLE_ROWS, Conventions
from tagmill.sources.identity import number_copies
from tagmill.sources.merge import merge
from tagmill.sources.options import Options
from tagmill.sources.parquet import typed_rows
from tagmill.sources.rows import NO_PLACE, Rows
from tagmill.sources.tag_rows import join_tag_rows

_NAME, _ROW = "DataFrame", "_tagmill_row"


@dataclass(frozen=True)
class _Batch:
    table: pa.Table

    def read(self) -> Iterator[Rows]:
        fields = {name: name for name in self.table.column_names if name != _ROW}
        yield typed_rows(_NAME, self.table, fields, self.table[_ROW].to_pylist())


def select_fields(posts: DataFrame, options: Options) -> DataFrame:
    """Only the columns that hold a post's fields, under those fields' names."""
    names = [field.name for field in posts.schema if not isinstance(field.dataType, BinaryType)]
    found = require_columns(_NAME, names, options.columns)
    chosen = [F.col("`" + names[at].replace("`", "``") + "`").alias(field) for field, at in found.items()]
    return posts.select(*chosen, F.monotonically_increasing_id().alias(_ROW))


def store_posts(lake: Lake, fields: DataFrame, options: Options) -> None:
    start = from_frame(fields.limit(SAMPLE_ROWS)).collect()
    conventions = Conventions(_Batch(pa.concat_tables(start)) if start else None)
    anywhere = replace(options, outside_images=True)  # no photo is opened, and there is no input folder

    def read(table: pa.Table) -> Iterator[Cleaned]:
        return (clean(rows, conventions, anywhere, [], 0) for rows in _Batch(table).read())

    with cached(from_frame(fields).flatMap(read)) as cleaned:
        lake.replace(REJECTED_ROWS, cleaned.map(_rejected))
        versions = cleaned.map(lambda batch: pa.concat_tables([batch.posts, batch.marks]))
        parts = count_tasks(versions.map(len).sum(), cleaned.context.defaultParallelism)
        with cached(regroup(versions, lambda rows: hash_text(rows["post_id"]), parts).map(_merge)) as merged:
            lake.replace(POSTS, merged.keys())
            lake.replace(POST_SUBJECTS, merged.values())


def _rejected(batch: Cleaned) -> pa.Table:
    return pa.Table.from_pylist(
        [asdict(row) | {"row": NO_PLACE} for row in batch.rejected], REJECTED_ROWS.arrow
    )


def _merge(versions: pa.Table) -> tuple[pa.Table, pa.Table]:
    """One row for each post, and the subjects that each was found under."""
    versions = number_copies(versions)
    posts = merge(join_tag_rows(versions)).posts
    pairs = versions.select(POST_SUBJECTS.names).drop_null()
    pairs = pairs.filter(pc.is_in(pairs["post_id"], posts["post_id"].combine_chunks()))
    return posts, pairs.group_by(pairs.column_names, use_threads=False).aggregate([])
