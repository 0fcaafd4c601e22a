"""A post keeps the id that format version 1 gave it, though its file is now read differently.

A row takes its former id only if the lake knows that id: as a post, by a privacy mark, or as forgotten.
"""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.ingest.spec import PRIVACY_MARKS
from tagmill.features.ingest.upsert.marks import hash_ids
from tagmill.features.ingest.upsert.stored import stored_rows
from tagmill.features.ingest.versions import (
    STORED,
    VERSIONS,
    are_flagged,
    copy_numbers,
    with_copy,
    with_schema,
)
from tagmill.lake.forgotten import Forgotten
from tagmill.lake.staging import stage, staged
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.spark.threads import group_by_column, group_with_matches, parallelize

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from tagmill.features.ingest.staged_input import StagedInput
    from tagmill.features.ingest.upsert.made_ids import EarlierIds

_KEYED = VERSIONS.append(pa.field("id_hash", pa.int64()))


def with_former_ids(
    lake: Lake, incoming: StagedInput, earlier: EarlierIds, folder: Path, spark: SparkSession | None
) -> StagedInput:
    if not incoming.counts["with_former_id"]:
        return incoming
    posts, marks = stored_rows(lake, POSTS), stored_rows(lake, PRIVACY_MARKS)
    count, forgotten, marked = incoming.counts["posts"], earlier.forgotten, earlier.marked
    given = parallelize(incoming.posts, spark, count).map(staged).map(_keyed)
    rows = group_by_column(given, "id_hash", count).map(_numbered).map(_keyed)
    known = posts.batches(spark, ["post_id"]).map(lambda part: _known(part, hash_ids(part)))
    known = known.union(marks.batches(spark, ["id_hash"]).map(lambda part: _known(part, part["id_hash"])))
    equals = group_with_matches(rows, known, "id_hash", count + posts.rows + marks.rows)
    final = equals.map(lambda part: _renamed(part, forgotten, marked)).flatMap(
        lambda part: [part] if len(part) else []
    )
    return replace(incoming, posts=final.map(lambda part: stage(part, folder)).collect())


def _under_former_ids(versions: pa.Table) -> pa.Table:
    ids = pc.coalesce(versions["former_id"], versions["post_id"])
    return with_schema(versions, VERSIONS, post_id=ids, made_id=are_flagged(versions, "former_made"))


def _keyed(versions: pa.Table) -> pa.Table:
    return with_schema(versions, _KEYED, id_hash=hash_ids(_under_former_ids(versions)))


def _numbered(versions: pa.Table) -> pa.Table:
    """Format version 1 numbered the equal rows of a file in their order."""
    uncounted = with_schema(_under_former_ids(versions), VERSIONS, views=None, likes=None, comments=None)
    ids = with_copy(versions["former_id"].combine_chunks(), copy_numbers(uncounted))
    return with_schema(versions, VERSIONS, former_id=ids)


def _known(stored: pa.Table, hashes: np.ndarray | pa.ChunkedArray) -> pa.Table:
    return with_schema(stored, _KEYED, id_hash=hashes, task=STORED)


def _renamed(rows: pa.Table, forgotten: Forgotten, marked: np.ndarray) -> pa.Table:
    """`marked` are the hashes of the privacy marks of format version 1."""
    is_stored, hashes = rows["task"].to_numpy() == STORED, rows["id_hash"].to_numpy()
    versions = rows.filter(~is_stored)
    former = _under_former_ids(versions)
    known = np.isin(hashes[~is_stored], hashes[is_stored]) | forgotten.covers(former.select(["post_id"]))
    known |= np.isin(hash_ids(former, with_source=True), marked)
    ids = pc.if_else(pa.array(known), former["post_id"], versions["post_id"])
    return with_schema(versions, VERSIONS, post_id=ids)
