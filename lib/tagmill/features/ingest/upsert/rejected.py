"""The input's rejected rows as they are stored: without the text of those that may be of a marked post."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.ingest.rejected_ids import mentioned_ids
from tagmill.features.ingest.spec import REJECTED_IDS
from tagmill.features.ingest.staged_input import StagedInput
from tagmill.features.ingest.upsert.marks import NO_HASHES, hash_ids, hash_owner_ids
from tagmill.features.ingest.upsert.stored import IDS_A_POST, StoredTable
from tagmill.features.ingest.versions import with_schema
from tagmill.lake.staging import staged
from tagmill.spark.batches import hash_text
from tagmill.spark.threads import Partitions, group_with_matches, parallelize

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_MENTIONS = pa.schema({"id_hash": pa.int64(), "text_hash": pa.int64()})  # a mark has no text


def rejected_rows(
    incoming: StagedInput, marks: StoredTable, id_prefix: str, spark: SparkSession | None
) -> Partitions:
    """As `rejected_table` gives them."""
    count = incoming.counts["rejected"]
    given = parallelize(incoming.rejected, spark, count).map(staged)
    if not marks.rows:
        return given
    mentions = given.map(lambda rows: _mentions(rows, id_prefix))
    hashes = marks.batches(spark, ["id_hash"]).map(lambda rows: with_schema(rows, _MENTIONS))
    by_hash = group_with_matches(mentions, hashes, "id_hash", count + marks.rows // IDS_A_POST)
    marked = np.concatenate([NO_HASHES, *by_hash.map(_marked_texts).collect()])

    def cleared(rows: pa.Table) -> pa.Table:
        text = pc.if_else(np.isin(hash_text(rows["text"]), marked), "", rows["text"])
        return with_schema(rows, rows.schema, text=text)

    return given.map(cleared)


def rejected_ids(rows: pa.Table) -> pa.Table:
    """The rows' entries in `_rejected_ids`."""
    rows = rows.filter(
        (pc.field("text") != "") & (pc.field("post_id").is_valid() | pc.field("user_id").is_valid())
    )
    schema = pa.schema(field.remove_metadata() for field in REJECTED_IDS.arrow)
    return with_schema(rows, schema, text_hash=hash_text(rows["text"]))


def _mentions(rows: pa.Table, id_prefix: str) -> pa.Table:
    posts: list[str] = []
    places: list[int] = []
    for place, row in enumerate(rows.to_pylist()):
        ids = mentioned_ids(row["text"], "", bool(row["post_id"] or row["user_id"]), id_prefix)
        posts += [*ids, row["post_id"] or ""]
        places += [place] * (len(ids) + 1)
    hashes = [hash_ids(pa.table({"post_id": pa.array(posts, pa.string())})), hash_owner_ids(rows["user_id"])]
    texts = hash_text(rows["text"])
    return pa.table([np.concatenate(hashes), np.concatenate([texts[places], texts])], _MENTIONS)


def _marked_texts(rows: pa.Table) -> np.ndarray:
    marked = rows.filter(rows["text_hash"].is_null())["id_hash"].unique()
    return rows.filter(pc.is_in(rows["id_hash"], marked))["text_hash"].drop_null().unique().to_numpy()
