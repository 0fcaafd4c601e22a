"""Works out the least that must be written for the lake to hold the input too."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tagmill.batches import hash_text
from tagmill.locations import as_source, locate
from tagmill.sources.forgotten import Forgotten
from tagmill.sources.spread import ROWS_A_PARTITION, Spread, grouped, held, spread
from tagmill.sources.staging import staged
from tagmill.sources.upsert.merging import NEW, Merged, merge
from tagmill.sources.upsert.withdrawn import Withdrawn
from tagmill.sources.versions import POST, STORED, VERSIONS, are_marks, stored_versions

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from tagmill.sources.intake import Intake

_IDS_A_POST = 10  # how many ids take the memory of one post


@dataclass(frozen=True)
class Stored:
    """A table of the lake, as the files of its current version."""

    files: Sequence[str]
    rows: int


@dataclass(frozen=True)
class Changes:
    posts: Spread  # to write in place of the stale files
    stale_files: list[str]
    touched_files: list[str]  # those that hold a post of the input
    subjects: Spread  # every post_id and subject in the input, once
    counts: Counter[str]
    marks: pa.Table  # of the posts that have turned private


def post_changes(
    intake: Intake,
    stored: Stored,
    known_until: Sequence[float],
    forgotten: Forgotten,
    withdrawn: Withdrawn,
    spark: SparkSession | None,
) -> Changes:
    """`known_until` has, for each stored file, the time of its newest input: an older one is a backfill."""
    rows = intake.counts["posts"]
    versions = spread(intake.posts, spark, rows).map(staged)
    # Usually every post is new and comes once. Then nothing needs to meet, and only ids are shuffled.
    if contested := _contested_files(versions, rows, stored, spark):
        touched = [(at, stored.files[at], known_until[at]) for at in sorted(contested - {NEW})]
        if touched:
            rows += stored.rows * len(touched) // len(stored.files)
            versions = versions.union(spread(touched, spark).flatMap(lambda at: _versions(*at)))
        versions = grouped(versions, "post_id", rows)

    def barred(table: pa.Table) -> np.ndarray:
        return (forgotten.covers(table) & (table["task"].to_numpy() != STORED)) | withdrawn.covers(table)

    merged = held(versions.map(lambda table: _merge(table, barred(table))))
    outcomes = merged.map(lambda part: (part.counts, part.stale_files, part.marks)).collect()
    stale = set().union(*(files for _, files, _ in outcomes))
    marks = pa.concat_tables([VERSIONS.empty_table(), *(marks for _, _, marks in outcomes)])
    private = marks["post_id"].combine_chunks()
    return Changes(
        posts=merged.map(lambda part: part.to_write(stale)),
        stale_files=[stored.files[number] for number in sorted(stale)],
        touched_files=[stored.files[number] for number in sorted(contested - {NEW})],
        subjects=versions.map(lambda table: subject_pairs(table, barred(table) | among(table, private))),
        counts=sum((counts for counts, _, _ in outcomes), Counter()),
        marks=marks,
    )


def without_posts(
    stored: Stored, gone: Callable[[pa.Table], np.ndarray], spark: SparkSession | None
) -> tuple[list[str], Spread]:
    """A table's files with a row whose `post_id` is `gone`, and the other rows of those files."""

    def if_naming(file: str) -> list[str]:
        return [file] if any(gone(part).any() for part in _read(file, ["post_id"])) else []

    files = spread(stored.files, spark, stored.rows).flatMap(if_naming).collect()
    return files, spread(files, spark).flatMap(_read).map(lambda part: part.filter(~gone(part)))


def missing_subjects(changes: Changes, rows: int, stored: Stored, spark: SparkSession | None) -> Spread:
    return _missing(changes.subjects, rows, stored, "post_id", spark) if stored.files else changes.subjects


def missing_rejections(intake: Intake, stored: Stored, spark: SparkSession | None) -> Spread:
    rows = intake.counts["rejected"]
    return _missing(spread(intake.rejected, spark, rows).map(staged), rows, stored, "text", spark)


def _missing(given: Spread, rows: int, stored: Stored, key: str, spark: SparkSession | None) -> Spread:
    """The distinct given rows that a table lacks. They are brought together by the column `key`."""
    present = spread(stored.files, spark, stored.rows).flatMap(_read)
    both = given.map(lambda part: _flagged(part, False)).union(present.map(lambda part: _flagged(part, True)))

    def missing(table: pa.Table) -> pa.Table:
        names = table.column_names[:-1]
        seen = table.group_by(names, use_threads=False).aggregate([("stored", "any")])
        return seen.filter(pc.invert(seen["stored_any"])).select(names)

    return grouped(both, key, rows + stored.rows).map(missing)


def _contested_files(versions: Spread, rows: int, stored: Stored, spark: SparkSession | None) -> set[int]:
    """The lake's files that hold a post of the input, and NEW if any such post has two versions anywhere."""

    def hashed(table: pa.Table, file: int) -> pa.Table:
        return pa.table({"id": hash_text(table["post_id"]), "file": np.full(len(table), file, np.int32)})

    def contested(table: pa.Table) -> list[int]:
        files, codes = table["file"].to_numpy(), table["id"].combine_chunks().dictionary_encode().indices
        return np.unique(files[np.bincount(codes)[codes] > 1]).tolist()

    ids = versions.map(lambda table: hashed(table, NEW))
    if stored.files:
        files = spread(list(enumerate(stored.files)), spark, stored.rows)
        ids = ids.union(files.flatMap(lambda at: (hashed(part, at[0]) for part in _read(at[1], ["post_id"]))))
    return set(grouped(ids, "id", (rows + stored.rows) // _IDS_A_POST).flatMap(contested).collect())


def _merge(versions: pa.Table, out: np.ndarray) -> Merged:
    merged = merge(versions.filter(~out) if out.any() else versions)
    merged.counts["barred"] = int((out & ~are_marks(versions)).sum())
    return merged


def subject_pairs(versions: pa.Table, out: np.ndarray) -> pa.Table:
    """Each post_id and subject of the input once, but for the rows that are `out`."""
    wanted = ~out & (versions["task"].to_numpy() != STORED)
    pairs = versions.select(["post_id", "subject"]).filter(wanted).drop_null()
    return pairs.group_by(pairs.column_names, use_threads=False).aggregate([])


def among(table: pa.Table, ids: pa.Array) -> np.ndarray:
    """Which rows are of these posts."""
    return np.array(pc.is_in(table["post_id"], ids), bool) if len(ids) else np.zeros(len(table), bool)


def _versions(number: int, file: str, known_until: float) -> Iterator[pa.Table]:
    return (stored_versions(table, number, known_until) for table in _read(file, POST.names))


def _read(file: str, columns: list[str] | None = None) -> Iterator[pa.Table]:
    for batch in pq.ParquetFile(as_source(locate(file))).iter_batches(
        ROWS_A_PARTITION, columns=columns, use_threads=False
    ):
        yield pa.Table.from_batches([batch])


def _flagged(table: pa.Table, stored: bool) -> pa.Table:
    return pa.table([*table.columns, pa.repeat(stored, len(table))], [*table.column_names, "stored"])
