"""Merges the staged input into the lake's tables, and rewrites only the data files that change."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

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
from tagmill.features.ingest.upsert.merge import Merged, merge
from tagmill.features.ingest.upsert.overlap import Overlap, find_overlap
from tagmill.features.ingest.upsert.privacy import Privacy, noting_withdrawn
from tagmill.features.ingest.upsert.rejected import rejected_ids, rejected_rows
from tagmill.features.ingest.upsert.stored import StoredTable, among, stored_rows
from tagmill.features.ingest.versions import STORED, are_marks, filter_rows, stored_versions
from tagmill.lake.forgotten import Forgotten
from tagmill.lake.publications import publish
from tagmill.lake.staging import staged
from tagmill.lake.store import Lake
from tagmill.lake.tables import POST_SUBJECTS, POSTS
from tagmill.spark.threads import (
    Partitions,
    group_by_column,
    group_with_matches,
    needs_spark,
    parallelize,
    reused,
)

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
    """Each table is compared with the input on its own, so the next ingest completes one that was killed.

    The posts that a privacy mark keeps out must have left the lake.
    """
    rows, hidden = incoming.counts["posts"], privacy.hidden

    def read(step: Callable[[pa.Table, Forgotten, pa.Array], Any]) -> Partitions:
        files = parallelize(incoming.posts, spark, rows)
        return files.map(lambda file: step(staged(file), forgotten, hidden))

    overlap = find_overlap(lake, read(_admitted), rows, spark)
    if needs_spark(rows=rows + overlap.rows):
        spark = lake.spark
    changes = _post_changes(read(_admitted), rows, overlap, settings.same_site, len(privacy.withdrawn), spark)
    counts = incoming.counts + changes.counts
    if forgotten.users or forgotten.posts or len(hidden):
        counts = sum(read(_count_left_out).collect(), counts)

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
        for table, key, given in (
            (REJECTED_IDS, "text_hash", rejected.map(rejected_ids)),
            (REJECTED_ROWS, "text", rejected.map(lambda part: part.select(REJECTED_ROWS.names))),
        ):
            lake.append(table, _missing(given, counts["rejected"], stored_rows(lake, table), key, spark))
    return counts


def _admitted(versions: pa.Table, forgotten: Forgotten, hidden: pa.Array) -> pa.Table:
    left_out = are_marks(versions) | forgotten.covers(versions) | among(versions, hidden)
    return filter_rows(versions, ~left_out)


def _count_left_out(versions: pa.Table, forgotten: Forgotten, hidden: pa.Array) -> Counter[str]:
    public, marked = ~are_marks(versions), among(versions, hidden)
    excluded = forgotten.covers(versions) | marked
    return Counter(excluded=int((public & excluded).sum()), marked_private=int((public & marked).sum()))


def _post_changes(
    versions: Partitions,
    rows: int,
    overlap: Overlap,
    same_site: bool,
    withdrawn: int,
    spark: SparkSession | None,
) -> Changes:
    """`versions` are the input's, about `rows` of them."""
    posts, post_origins = overlap.posts, overlap.origins
    # Usually every post is new and comes once. Then there is nothing to merge, and only ids were shuffled.
    if overlap.post_files:
        versions = versions.union(posts.numbered(overlap.post_files, stored_versions, spark))
        versions = versions.union(post_origins.numbered(overlap.origin_files, origins.as_versions, spark))
    if overlap.has_repeats:
        versions = group_by_column(versions, "post_id", rows + overlap.rows)

    merged = reused(versions.map(lambda part: _merge(part, withdrawn)))
    outcomes = merged.map(
        lambda part: (part[0].counts, part[0].unrelated_id, part[0].stale_files, part[1].stale_files)
    ).collect()
    counts: Counter[str] = sum((outcome[0] for outcome in outcomes), Counter())
    if not same_site:
        with noting_withdrawn(withdrawn):
            refuse_unrelated(counts, min(filter(None, (outcome[1] for outcome in outcomes)), default=None))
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
    given = given.map(lambda part: _flagged(part, False))
    present = stored.batches(spark).map(lambda part: _flagged(part, True))

    def missing(table: pa.Table) -> pa.Table:
        names = table.column_names[:-1]
        seen = table.group_by(names, use_threads=False).aggregate([("stored", "any")])
        return seen.filter(pc.invert(seen["stored_any"])).select(names)

    return group_with_matches(given, present, key, rows + stored.rows).map(missing)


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
