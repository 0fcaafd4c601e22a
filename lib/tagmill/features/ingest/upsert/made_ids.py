"""The final ids of posts that came without one.

Format version 1 made them of the counts too. Its posts keep those ids, and what it kept out stays out.
A post also keeps its id when its dates are read again with another --date-order.
"""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.ingest.upsert.marks import hash_ids
from tagmill.features.ingest.upsert.stored import StoredTable
from tagmill.features.ingest.versions import (
    STORED,
    VERSIONS,
    are_flagged,
    are_marks,
    content_ids,
    copy_numbers,
    number_copies,
    stored_versions,
    swap_day_and_month,
    with_copy,
    with_schema,
)
from tagmill.lake.forgotten import Forgotten
from tagmill.lake.staging import stage, staged
from tagmill.spark.batches import hash_text
from tagmill.spark.threads import group_with_matches, parallelize

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from tagmill.features.ingest.staged_input import StagedInput

_KEYED = VERSIONS.append(pa.field("content_hash", pa.int64()))


@dataclass(frozen=True)
class EarlierIds:
    kept: StoredTable  # the table _kept_ids
    forgotten: Forgotten
    marked: np.ndarray  # the hashes of the privacy marks of format version 1
    misread: StoredTable | None  # the posts, if an earlier ingest was given the other --date-order


def with_final_ids(
    incoming: StagedInput, prefix: str, earlier: EarlierIds, folder: Path, spark: SparkSession | None
) -> StagedInput:
    """Rows with equal content were all given the same id, whichever tasks read them."""
    if not incoming.counts["without_id"]:
        return incoming
    given = parallelize(incoming.posts, spark, incoming.counts["posts"]).map(staged)
    rows = given.map(lambda part: with_schema(part, _KEYED, content_hash=hash_text(part["post_id"])))
    known = earlier.kept.batches(spark).map(lambda part: _as_versions(part, prefix))
    count = incoming.counts["posts"] + earlier.kept.rows
    if earlier.misread:
        known = known.union(earlier.misread.batches(spark).map(lambda part: _in_either_order(part, prefix)))
        count += earlier.misread.rows
    equals = group_with_matches(rows, known, "content_hash", count)
    final = equals.map(lambda part: _final_ids(part, prefix, earlier))
    return replace(incoming, posts=final.map(lambda part: stage(part, folder)).collect())


def _as_versions(kept: pa.Table, prefix: str) -> pa.Table:
    digests = pa.array([prefix + digest.hex() for digest in kept["kept_digest"].to_pylist()], pa.string())
    ids = with_copy(digests, kept["kept_copy"].to_numpy())
    return with_schema(kept, _KEYED, post_id=ids, task=STORED, row=kept["copy"], file=0)


def _in_either_order(posts: pa.Table, prefix: str) -> pa.Table:
    """The ids that were made for these posts, each under its content's hash with either order of dates."""
    made = f"^{re.escape(prefix)}[0-9a-f]{{20}}(?:-(?P<copy>[0-9]{{1,9}}))?$"
    posts = posts.filter(pc.match_substring_regex(posts["post_id"], made))
    copies = pc.struct_field(pc.extract_regex(posts["post_id"], made), "copy")
    stored = with_schema(
        stored_versions(posts, 0),
        VERSIONS,
        user_id=_without_prefix(posts["user_id"], prefix),
    )
    dates = {name: swap_day_and_month(stored[name]) for name in ("taken_at", "uploaded_at")}
    return pa.concat_tables(
        with_schema(
            posts.select(["post_id"]),
            _KEYED,
            content_hash=hash_text(pc.binary_join_element_wise(prefix, content_ids(content), "")),
            task=STORED,
            row=pc.if_else(pc.equal(copies, ""), "1", copies),
            file=rank,
        )
        for rank, content in enumerate([stored, with_schema(stored, VERSIONS, **dates)], 1)
    )


def _final_ids(rows: pa.Table, prefix: str, earlier: EarlierIds) -> pa.Table:
    is_kept = rows["task"].to_numpy() == STORED
    kept, versions = rows.filter(is_kept), rows.filter(~is_kept) if is_kept.any() else rows
    if earlier.forgotten.posts or len(earlier.marked):
        versions = _with_excluded_ids(versions, prefix, earlier)
    copies = copy_numbers(versions)
    ids = with_copy(versions["post_id"].combine_chunks(), copies)
    if len(kept):
        kept = kept.sort_by("file")  # a kept id first, then the dates as they are stored, then swapped
        # A hash plus a small number is as unlikely to be another's as the hash itself.
        wanted = pa.array(versions["content_hash"].to_numpy() + copies, mask=~versions["made_id"].to_numpy())
        places = pc.index_in(wanted, pa.array(kept["content_hash"].to_numpy() + kept["row"].to_numpy()))
        ids = pc.coalesce(kept["post_id"].take(places), ids)
    return with_schema(versions, VERSIONS, post_id=ids)


def _with_excluded_ids(versions: pa.Table, prefix: str, earlier: EarlierIds) -> pa.Table:
    """A row that was forgotten or marked under the id of format version 1 gets that id, and so stays out."""
    made = versions["made_id"].to_numpy() & ~are_marks(versions)
    rows = versions.filter(made)
    owners = _without_prefix(rows["user_id"], prefix)
    digests = content_ids(with_schema(rows, _KEYED, user_id=owners), with_counts=True)
    former = number_copies(
        with_schema(rows, _KEYED, post_id=pc.binary_join_element_wise(prefix, digests, ""))
    )
    excluded = earlier.forgotten.covers(former.select(["post_id"]))
    excluded |= np.isin(hash_ids(former, with_source=True), earlier.marked) & ~are_flagged(rows, "is_private")
    excluded &= ~pc.equal(digests, _without_prefix(rows["post_id"], prefix)).to_numpy()
    renamed = with_schema(
        rows.filter(excluded), _KEYED, post_id=former["post_id"].filter(excluded), made_id=False
    )
    return pa.concat_tables([versions.filter(~made), rows.filter(~excluded), renamed])


def _without_prefix(ids: pa.ChunkedArray, prefix: str) -> pa.ChunkedArray:
    return pc.utf8_slice_codeunits(ids, len(prefix), 2**31)
