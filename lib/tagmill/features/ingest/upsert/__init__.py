"""Merges the staged input into the lake's tables, and rewrites only the data files that change."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.ingest.spec import (
    POST_ORIGINS,
    PRIVACY_MARKS,
    REJECTED_IDS,
    REJECTED_ROWS,
    IngestSettings,
)
from tagmill.features.ingest.upsert import origins
from tagmill.features.ingest.upsert.clashes import refuse_unrelated
from tagmill.features.ingest.upsert.marks import without_marks
from tagmill.features.ingest.upsert.merge import NEW, Merged, merge
from tagmill.features.ingest.upsert.privacy import Privacy, noting_withdrawn
from tagmill.features.ingest.upsert.rejected import rejected_ids, rejected_rows
from tagmill.features.ingest.upsert.stored import IDS_A_POST, StoredTable, among, stored_rows
from tagmill.features.ingest.versions import STORED, are_marks, filter_rows, stored_versions
from tagmill.lake.forgotten import Forgotten
from tagmill.lake.publications import publish
from tagmill.lake.staging import staged
from tagmill.lake.store import Lake
from tagmill.lake.tables import POST_SUBJECTS, POSTS
from tagmill.spark.batches import hash_text
from tagmill.spark.threads import Partitions, group_by_column, parallelize, reused

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from tagmill.features.ingest.staged_input import StagedInput


@dataclass(frozen=True)
class Changes:
    posts: Partitions  # to write in place of the stale files
    stale_files: list[str]
    origins: Partitions  # likewise
    stale_origins: list[str]
    subjects: Partitions  # every post_id and subject in the input, once
    counts: Counter[str]


def upsert(
    lake: Lake,
    incoming: StagedInput,
    privacy: Privacy,
    settings: IngestSettings,
    forgotten: Forgotten,
    spark: SparkSession | None,
) -> Counter[str]:
    """Each table is compared with the input on its own, so the next ingest completes one that was killed."""
    posts, post_origins = stored_rows(lake, POSTS), stored_rows(lake, POST_ORIGINS)
    changes = post_changes(incoming, posts, post_origins, forgotten, privacy, settings.same_site, spark)
    counts = incoming.counts + changes.counts

    for table in (POSTS, POST_SUBJECTS, REJECTED_ROWS):
        if not lake.exists(table):
            lake.replace(table, table.arrow.empty_table())
    if len(privacy.lifted):
        lake.replace(PRIVACY_MARKS, without_marks(stored_rows(lake, PRIVACY_MARKS), privacy.lifted, spark))
        publish(lake, [PRIVACY_MARKS])
    if counts["added"] or counts["updated"]:
        lake.swap(POSTS, changes.stale_files, changes.posts)
    if counts["new_origins"]:
        lake.swap(POST_ORIGINS, changes.stale_origins, changes.origins)
    if counts["with_subject"]:
        pairs, stored = changes.subjects, stored_rows(lake, POST_SUBJECTS)
        if stored.files:
            pairs = _missing(pairs, counts["with_subject"], stored, "post_id", spark)
        lake.append(POST_SUBJECTS, pairs)
    if counts["rejected"]:
        rejected = reused(
            rejected_rows(incoming, stored_rows(lake, PRIVACY_MARKS), settings.id_prefix, spark)
        )
        for table, key, rows in (
            (REJECTED_IDS, "text_hash", rejected.map(rejected_ids)),
            (REJECTED_ROWS, "text", rejected.map(lambda part: part.select(REJECTED_ROWS.names))),
        ):
            lake.append(table, _missing(rows, counts["rejected"], stored_rows(lake, table), key, spark))
    return counts


def post_changes(
    incoming: StagedInput,
    posts: StoredTable,
    post_origins: StoredTable,
    forgotten: Forgotten,
    privacy: Privacy,
    same_site: bool,
    spark: SparkSession | None,
) -> Changes:
    """The posts that a privacy mark keeps out must have left the lake."""
    hidden, withdrawn = privacy.hidden, len(privacy.withdrawn)

    def admitted(versions: pa.Table) -> pa.Table:
        return filter_rows(
            versions, ~(are_marks(versions) | forgotten.covers(versions) | among(versions, hidden))
        )

    def left_out(versions: pa.Table) -> Counter[str]:
        public, marked = ~are_marks(versions), among(versions, hidden)
        excluded = forgotten.covers(versions) | marked
        return Counter(excluded=int((public & excluded).sum()), marked_private=int((public & marked).sum()))

    rows = incoming.counts["posts"]
    everything = parallelize(incoming.posts, spark, rows).map(staged)
    versions = given = reused(everything.map(admitted))
    # Usually every post is new and comes once. Then there is nothing to merge, and only ids are shuffled.
    if repeated := _files_to_merge(given, rows, posts, spark):
        if touched := repeated - {NEW}:
            rows += posts.rows * len(touched) // len(posts.files)
            theirs = set(range(len(post_origins.files)))
            if len(touched) < len(posts.files):  # otherwise a second pass over the ids would save little
                theirs = _files_to_merge(given, incoming.counts["posts"], post_origins, spark) - {NEW}
            versions = versions.union(posts.numbered(touched, stored_versions, spark))
            versions = versions.union(post_origins.numbered(theirs, origins.as_versions, spark))
        versions = group_by_column(versions, "post_id", rows)

    merged = reused(versions.map(lambda part: _merge(part, withdrawn)))
    outcomes = merged.map(
        lambda part: (part[0].counts, part[0].unrelated_id, part[0].stale_files, part[1].stale_files)
    ).collect()
    counts: Counter[str] = sum((outcome[0] for outcome in outcomes), Counter())
    if not same_site:
        with noting_withdrawn(withdrawn):
            refuse_unrelated(counts, min(filter(None, (outcome[1] for outcome in outcomes)), default=None))
    if forgotten.users or forgotten.posts or len(hidden):
        counts = sum(everything.map(left_out).collect(), counts)
    stale, stale_origins = (set().union(*(outcome[place] for outcome in outcomes)) for place in (2, 3))
    return Changes(
        posts=merged.map(lambda part: part[0].to_write(stale)),
        stale_files=[posts.files[number] for number in sorted(stale)],
        origins=merged.map(lambda part: part[1].to_write(stale_origins)),
        stale_origins=[post_origins.files[number] for number in sorted(stale_origins)],
        subjects=versions.map(subject_pairs),
        counts=counts,
    )


def _missing(
    given: Partitions, rows: int, stored: StoredTable, key: str, spark: SparkSession | None
) -> Partitions:
    """The distinct given rows that a table lacks. They are brought together by the column `key`."""
    present = stored.batches(spark)
    both = given.map(lambda part: _flagged(part, False)).union(present.map(lambda part: _flagged(part, True)))

    def missing(table: pa.Table) -> pa.Table:
        names = table.column_names[:-1]
        seen = table.group_by(names, use_threads=False).aggregate([("stored", "any")])
        return seen.filter(pc.invert(seen["stored_any"])).select(names)

    return group_by_column(both, key, rows + stored.rows).map(missing)


def _files_to_merge(
    versions: Partitions, rows: int, stored: StoredTable, spark: SparkSession | None
) -> set[int]:
    """The numbers of the files that hold a post with several versions. NEW stands for the input."""
    is_shuffled = spark is not None  # hashes only shorten a shuffle

    def hashed(table: pa.Table, file: int) -> pa.Table:
        ids = hash_text(table["post_id"]) if is_shuffled else table["post_id"]
        return pa.table({"id": ids, "file": np.full(len(table), file, np.int32)})

    def with_repeats(table: pa.Table) -> list[int]:
        files, codes = table["file"].to_numpy(), table["id"].combine_chunks().dictionary_encode().indices
        return np.unique(files[np.bincount(codes)[codes] > 1]).tolist()

    ids = versions.map(lambda table: hashed(table, NEW))
    if stored.files:
        ids = ids.union(stored.numbered(range(len(stored.files)), hashed, spark, ["post_id"]))
    return set(group_by_column(ids, "id", (rows + stored.rows) // IDS_A_POST).flatMap(with_repeats).collect())


def _merge(rows: pa.Table, withdrawn: int) -> tuple[Merged, origins.OriginChanges]:
    versions, stored_origins = origins.attach_origins(rows)
    with noting_withdrawn(withdrawn):  # here, as a Spark task's error reaches the driver only as text
        merged = merge(versions)
    changes = origins.origin_changes(merged.origins, stored_origins)
    merged.counts["new_origins"] = len(changes.changed)
    return merged, changes


def subject_pairs(versions: pa.Table) -> pa.Table:
    """Each post_id and subject of the input once."""
    pairs = versions.select(["post_id", "subject"]).filter(versions["task"].to_numpy() != STORED).drop_null()
    return pairs.group_by(pairs.column_names, use_threads=False).aggregate([])


def _flagged(table: pa.Table, stored: bool) -> pa.Table:
    return pa.table([*table.columns, pa.repeat(stored, len(table))], [*table.column_names, "stored"])
