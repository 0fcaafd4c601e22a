"""Read files of posts into the lake. Repeating it changes nothing, and newer data wins.

`tagmill.sources` describes the steps from a file to a row of `posts`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tagmill.jobs import submit
from tagmill.jobs.event_removal import remove_events_of
from tagmill.lake.dataset import DATASET
from tagmill.lake.inputs import FORGOTTEN, OVERRIDES, POST_SUBJECTS, POSTS, REJECTED_ROWS
from tagmill.lake.moments import MOMENTS, PAGE
from tagmill.lake.popularity import POPULARITY
from tagmill.lake.recommending import GIVEN_CONTEXTS
from tagmill.lake.records import lease, publish, read_record, write_record
from tagmill.lake.schema import Table
from tagmill.lake.serving import ADDED_TAGS
from tagmill.lake.session import is_one_machine
from tagmill.lake.store import Lake
from tagmill.lake.training import PREDICTIONS
from tagmill.lake.upkeep import clear_archives
from tagmill.locations import is_local
from tagmill.settings import IngestSettings, Settings
from tagmill.sources.forgotten import Forgotten
from tagmill.sources.intake import Intake, take_in, with_copies_numbered
from tagmill.sources.plan import Plan, plan_reading
from tagmill.sources.spread import needs_spark
from tagmill.sources.staging import staging_folder
from tagmill.sources.upsert import (
    Changes,
    Stored,
    among,
    missing_rejections,
    missing_subjects,
    post_changes,
    without_posts,
)
from tagmill.sources.upsert.withdrawn import Withdrawn

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

Gone = Callable[[pa.Table], np.ndarray]  # for each of some rows

ENTERED_BY_HAND = (ADDED_TAGS, GIVEN_CONTEXTS, OVERRIDES)
# The main job's results follow in the same `run`. These might not be asked for again for months.
RESULTS_ON_REQUEST = (DATASET, PREDICTIONS, MOMENTS, POPULARITY)
WAIT_SECONDS = 60  # for somebody who is storing an edit
NOTES = {
    "rejected": "Unreadable rows: {:,}; see the rejected_rows table",
    "withdrawn": "Posts removed, as they are now private: {:,}; results that showed them are gone too",
    "outdated": "Posts not changed, as the lake has newer data: {:,}",
    "ignored_files": "Files of no known format, passed over: {:,}",
}


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    """Upsert posts by id. Nothing is written until all the input has been read and accepted."""
    forgotten = Forgotten.from_table(lake.load(FORGOTTEN))
    try:
        plan = plan_reading(config.ingest, lake.root)
        with staging_folder(lake.root, "ingest") as folder:
            intake, spark = _read(lake, plan, config.ingest, forgotten, folder)
            counts = _upsert(lake, intake, config.ingest, forgotten, spark)
    finally:
        clear_archives(lake)

    details = {name: counts[name] for name in ("added", "updated", "unchanged", "rejected")}
    details["left_out"] = counts["private"] + counts["forgotten"] + counts["barred"]
    notes = {name: counts[name] for name in ("withdrawn", "repeated", "outdated")}
    notes["ignored_files"] = len(plan.ignored)
    return details | {name: count for name, count in notes.items() if count}


def _read(
    lake: Lake, plan: Plan, settings: IngestSettings, forgotten: Forgotten, folder: Path
) -> tuple[Intake, SparkSession | None]:
    """The cleaned input, and Spark if there is enough to read or to merge to be worth its start."""
    lake.reads_s3 |= not all(map(is_local, plan.delta_tables))
    spark = lake.spark if plan.delta_tables or needs_spark(plan.shareable_size) else None
    # Workers that share no folder with the driver cannot open its files.
    apart = spark and not is_one_machine(spark) and not is_local(lake.root)
    intake = take_in(plan, settings, forgotten, folder, spark, driver_reads_local=bool(apart))
    rows = intake.counts["posts"] + intake.counts["rejected"] + lake.rows(POSTS) + lake.rows(REJECTED_ROWS)
    spark = lake.spark if needs_spark(rows=rows) else spark
    return with_copies_numbered(intake, folder, spark), spark


def _upsert(
    lake: Lake, intake: Intake, settings: IngestSettings, forgotten: Forgotten, spark: SparkSession | None
) -> Counter[str]:
    """Each table is compared with the input on its own, so the next ingest completes a killed one."""
    posts = _stored(lake, POSTS)
    withdrawn = Withdrawn({} if settings.private else read_record(lake, "withdrawn"))
    # Kept for each data file, not for each post: a column of file times would make equal lakes differ.
    record = read_record(lake, "ingested")
    newest = record.get("newest_file", 0.0)  # also stands for a file that was compacted since
    known_until = {file: record.get("files", {}).get(Path(file).name, newest) for file in posts.files}
    changes = post_changes(intake, posts, list(known_until.values()), forgotten, withdrawn, spark)
    counts = intake.counts + changes.counts

    for table in (POSTS, POST_SUBJECTS, REJECTED_ROWS):
        if not lake.exists(table):
            lake.replace(table, table.arrow.empty_table())
    # Before `posts`: while a post is still there, the next ingest withdraws it again.
    _withdraw(lake, changes.marks, withdrawn)
    if counts["added"] or counts["updated"] or counts["withdrawn"]:
        lake.swap(POSTS, changes.stale_files, changes.posts)
    if counts["with_subject"]:
        pairs = missing_subjects(changes, counts["with_subject"], _stored(lake, POST_SUBJECTS), spark)
        lake.append(POST_SUBJECTS, pairs)
    if counts["rejected"]:
        lake.append(REJECTED_ROWS, missing_rejections(intake, _stored(lake, REJECTED_ROWS), spark))
    times = _input_times(lake.files(POSTS), known_until, changes, intake.newest_file)
    write_record(lake, "ingested", {"newest_file": max(newest, intake.newest_file), "files": times})
    return counts


def _withdraw(lake: Lake, marks: pa.Table, withdrawn: Withdrawn) -> None:
    """Note the posts that have turned private, and remove what other tables say of them."""
    ids = marks["post_id"].to_pylist()
    if ids:
        write_record(lake, "withdrawn", dict(withdrawn.including(marks).since))
        remove_events_of(lake, marks["post_id"])  # first, as it finds the events by the posts' subjects
        if MOMENTS in _remove(lake, RESULTS_ON_REQUEST, lambda rows: among(rows, marks["post_id"])):
            (lake.root / PAGE).unlink(missing_ok=True)  # it shows the photo, and where it was taken
    if withdrawn.since and (lake.rows(ADDED_TAGS) or lake.rows(GIVEN_CONTEXTS)):
        # A withdrawn post can be edited until its removal is published.
        edited = "SELECT post_id FROM added_tags UNION SELECT post_id FROM given_contexts"
        ids += [
            post for (post,) in lake.connect().sql(f"{edited} EXCEPT SELECT post_id FROM posts").fetchall()
        ]
    if ids:
        gone = pa.array(ids, pa.string())
        remove_rows_about(lake, lambda rows: among(rows, gone))


def remove_rows_about(lake: Lake, gone: Gone) -> None:
    """Remove the subjects of the posts that are `gone`, and what people entered on them."""
    _swap_out(lake, POST_SUBJECTS, gone)
    _remove(lake, ENTERED_BY_HAND, gone)


def _remove(lake: Lake, tables: Sequence[Table], gone: Gone) -> list[Table]:
    """From tables that the ingest neither holds nor publishes. Returns those that had such rows."""
    changed = []
    for table in filter(lake.exists, tables):
        with lease(lake, [table], wait=WAIT_SECONDS):
            changed += [table] * _swap_out(lake, table, gone)
            publish(lake, [table])
    return changed


def _swap_out(lake: Lake, table: Table, gone: Gone) -> bool:
    stored = _stored(lake, table)
    files, others = without_posts(stored, gone, lake.spark if needs_spark(rows=stored.rows) else None)
    if files:
        lake.swap(table, files, others)
    return bool(files)


def _input_times(
    files: list[str], before: dict[str, float], changes: Changes, now: float
) -> dict[str, float]:
    """For each data file, the time of the newest input that had one of its posts."""
    times = before | {file: max(before[file], now) for file in changes.touched_files}
    written = max([now, *(before[file] for file in changes.stale_files)])
    return {Path(file).name: times.get(file, written) for file in files}


def _stored(lake: Lake, table: Table) -> Stored:
    return Stored(lake.files(table), lake.rows(table))


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    names = [name for name in ("updated", "unchanged", "repeated", "left_out") if details.get(name)]
    counts = ", ".join(f"{details[name]:,} {name.replace('_', ' ')}" for name in ["added", *names])
    return [
        f"Posts: {counts}",
        *(note.format(details[name]) for name, note in NOTES.items() if details.get(name)),
    ]


if __name__ == "__main__":
    submit(__file__)
