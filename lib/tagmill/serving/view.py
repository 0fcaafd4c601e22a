"""What a request sees: a snapshot of the lake, with people's edits laid over it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from tagmill.features.labels.spec import ADDED_TAGS, AUDIT_SAMPLE, OVERRIDES
from tagmill.features.recommender.spec import GIVEN_CONTEXTS
from tagmill.lake.store import Lake
from tagmill.serving.edits import EditedTable
from tagmill.serving.snapshot import Snapshot
from tagmill.serving.verdicts import VIEWS
from tagmill.spec.table import Table

EDITED_TABLES = (ADDED_TAGS, OVERRIDES, GIVEN_CONTEXTS, AUDIT_SAMPLE)


@dataclass(frozen=True)
class View:
    snapshot: Snapshot
    added_tags: EditedTable = field(default=EditedTable(ADDED_TAGS))
    overrides: EditedTable = field(default=EditedTable(OVERRIDES))
    given_contexts: EditedTable = field(default=EditedTable(GIVEN_CONTEXTS))
    audit_sample: EditedTable = field(default=EditedTable(AUDIT_SAMPLE))

    def edited(self, table: Table) -> EditedTable:
        return getattr(self, table.name)

    def with_edits_of(self, lake: Lake, tables: Iterable[Table] = EDITED_TABLES) -> View:
        newer: dict[str, Any] = {table.name: self.edited(table).as_in(lake) for table in tables}
        return replace(self, **newer)

    def connect(self) -> DuckDBPyConnection:
        """A cursor with the views of verdicts.py, which have the edits in them."""
        cursor = self.snapshot.db.cursor()
        cursor.register("given_corrections", self._corrections)
        cursor.register("added_labels", self._added_labels)
        return cursor.execute(VIEWS)

    @cached_property
    def _corrections(self) -> pa.Table:
        rows = self.overrides.rows
        label, place = self._as_labels(rows["label"]), np.arange(len(rows))
        return pa.table({"post_id": rows["post_id"], "label": label, "kept": rows["kept"], "place": place})

    @cached_property
    def _added_labels(self) -> pa.Table:
        rows = self.added_tags.rows
        if not len(rows):
            return pa.table({"post_id": rows["post_id"], "label": rows["tag"]})
        tags = pc.unique(rows["tag"])
        labels = _map_values(
            rows["tag"], tags, self.snapshot.naming.reader.read(tags)["labels"]
        ).combine_chunks()
        posts = rows["post_id"].take(pc.list_parent_indices(labels))
        return pa.table({"post_id": posts, "label": self._as_labels(pa.chunked_array([labels.flatten()]))})

    def _as_labels(self, spellings: pa.ChunkedArray) -> pa.ChunkedArray:
        """As the lake spells them: where there are classes, a word goes by its class."""
        distinct = pc.unique(spellings)
        labels = pa.array(map(self.snapshot.label_for, distinct.to_pylist()), pa.string())
        return _map_values(spellings, distinct, labels)


def _map_values(column: pa.ChunkedArray, distinct: pa.Array, values: pa.Array) -> pa.ChunkedArray:
    """`values` has an entry for each of `distinct`; this has one for each of `column`."""
    return values.take(pc.index_in(column, distinct))
