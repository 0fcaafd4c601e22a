"""Earlier releases stored #İstanbul with a combining dot after its i, and so apart from #istanbul."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.ingest.clean.tags import distinct_lists
from tagmill.features.ingest.upsert.stored import stored_rows
from tagmill.lake.publications import publish, published
from tagmill.lake.store import Lake
from tagmill.spark.threads import needs_spark
from tagmill.spec.registry import TABLES
from tagmill.spec.table import Table
from tagmill.text.hashtags import DOTTED_I, normalise

# The input tables that hold tags. Results follow with the next run.
TAG_COLUMNS = {
    "posts": ["tags"],
    "added_tags": ["tag"],
    "rules": ["tag", "label"],
    "overrides": ["label"],
    "audit_sample": ["label"],
    "event_sources": ["event"],
    "_named_events": ["event"],
}


def remove_dots(lake: Lake) -> None:
    for name, columns in TAG_COLUMNS.items():
        _rewrite(lake, TABLES[name], columns)


def without_dots(rows: pa.Table, columns: Sequence[str]) -> pa.Table:
    for name in columns:
        column = rows[name].combine_chunks()
        words = _words(column)
        if not pc.any(is_dotted := pc.match_substring(words, DOTTED_I).fill_null(False)).as_py():
            continue
        plain = pa.array(map(normalise, words.filter(is_dotted).to_pylist()), pa.string())
        words = pc.replace_with_mask(words, is_dotted, plain)
        if pa.types.is_list(column.type):
            posts = pc.list_parent_indices(column).to_numpy()
            words = distinct_lists(posts, np.arange(len(words)), words, len(column))
        rows = rows.set_column(rows.column_names.index(name), rows.field(name), words.cast(column.type))
    return rows


def _rewrite(lake: Lake, table: Table, columns: list[str]) -> None:
    """Only the data files that have such a tag are written again."""

    def mark(rows: pa.Table, number: int) -> pa.Table:
        found = (pc.match_substring(_words(rows[name].combine_chunks()), DOTTED_I) for name in columns)
        return pa.table({"file": [number for each in found if pc.any(each).as_py()]})

    stored = stored_rows(lake, table)
    spark = lake.spark if needs_spark(rows=stored.rows) else None
    marks = stored.numbered(range(len(stored.files)), mark, spark, columns).collect()
    if numbers := {number for part in marks for number in part["file"].to_pylist()}:
        was_published = lake.version(table) == published(lake).version(table)
        rows = stored.numbered(numbers, lambda part, _: without_dots(part, columns), spark)
        lake.swap(table, [stored.files[number] for number in numbers], rows)
        publish(lake, [table] if was_published else [])


def _words(column: pa.Array) -> pa.Array:
    return column.flatten() if pa.types.is_list(column.type) else column
