"""Read files of posts into the lake. Repeating it changes nothing, and newer data wins."""

from pathlib import Path
from typing import Any

import msgspec

from tagmill.jobs import submit
from tagmill.lake.inputs import FORGOTTEN, POST_SUBJECTS, POSTS, REJECTED_ROWS
from tagmill.lake.records import read_record, write_record
from tagmill.lake.schema import Table
from tagmill.lake.session import is_one_machine
from tagmill.lake.store import Lake
from tagmill.lake.upkeep import clear_archives
from tagmill.locations import is_local
from tagmill.settings import Settings
from tagmill.sources.forgotten import Forgotten
from tagmill.sources.intake import take_in
from tagmill.sources.options import Options
from tagmill.sources.plan import plan_reading
from tagmill.sources.spread import needs_spark, writable
from tagmill.sources.staging import staging_folder
from tagmill.sources.upsert import (
    Changes,
    Stored,
    missing_rejections,
    missing_subjects,
    post_changes,
    without_posts,
)
from tagmill.sources.withdrawn import Withdrawn


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    """Upsert posts by id. Nothing is written until all the input has been read and accepted."""
    try:
        return _upsert(lake, config)
    finally:
        clear_archives(lake)


def _upsert(lake: Lake, config: Settings) -> dict[str, Any]:
    options = msgspec.convert(config.ingest, Options, from_attributes=True)
    forgotten = Forgotten.from_table(lake.load(FORGOTTEN, FORGOTTEN.names))
    withdrawn = Withdrawn({} if options.private else read_record(lake, "withdrawn"))
    posts, subjects, rejected = (_stored(lake, table) for table in (POSTS, POST_SUBJECTS, REJECTED_ROWS))
    plan = plan_reading(config.ingest.files, options, lake.root)
    lake.reads_s3 |= not all(map(is_local, plan.delta_tables))
    spark = lake.spark if plan.delta_tables or needs_spark(plan.size, posts.rows + rejected.rows) else None
    # Kept for each data file, not for each post: a column of file times would make equal lakes differ.
    record = read_record(lake, "ingested")
    newest = record.get("newest_file", 0.0)  # also stands for a file that was compacted since
    known_until = {file: record.get("files", {}).get(Path(file).name, newest) for file in posts.files}

    with staging_folder(lake.root, "ingest") as folder:
        # Workers that share no folder with the driver cannot open its files.
        apart = spark and not is_one_machine(spark) and not is_local(lake.root)
        intake = take_in(plan, options, forgotten, folder, spark, driver_reads_local=bool(apart))
        changes = post_changes(intake, posts, list(known_until.values()), forgotten, withdrawn, spark)
        counts = intake.counts + changes.counts
        for table in (POSTS, POST_SUBJECTS, REJECTED_ROWS):
            if not lake.exists(table):
                lake.replace(table, table.arrow.empty_table())
        if len(changes.marks):
            # Before `posts`: while a post is still there, the next ingest withdraws it again.
            write_record(lake, "withdrawn", dict(withdrawn.including(changes.marks).since))
            files, others = without_posts(subjects, changes.marks["post_id"].combine_chunks(), spark)
            if files:
                lake.swap(POST_SUBJECTS, files, writable(others))
        if counts["added"] or counts["updated"] or counts["withdrawn"]:
            lake.swap(POSTS, changes.stale_files, writable(changes.posts))
        # Each table is compared with the input on its own, so the next ingest completes a killed one.
        if counts["with_subject"]:
            pairs = missing_subjects(changes, counts["with_subject"], subjects, spark)
            lake.append(POST_SUBJECTS, writable(pairs))
        if counts["rejected"]:
            lake.append(REJECTED_ROWS, writable(missing_rejections(intake, rejected, spark)))
    times = _input_times(lake.files(POSTS), known_until, changes, intake.newest_file)
    write_record(lake, "ingested", {"newest_file": max(newest, intake.newest_file), "files": times})

    details = {name: counts[name] for name in ("added", "updated", "unchanged", "rejected")}
    details["left_out"] = counts["private"] + counts["forgotten"] + counts["barred"]
    notes = {
        "withdrawn": counts["withdrawn"],
        "repeated": counts["repeated"],
        "outdated": counts["outdated"],
        "ignored_files": len(plan.ignored),
    }
    return details | {name: value for name, value in notes.items() if value}


def _input_times(
    files: list[str], before: dict[str, float], changes: Changes, now: float
) -> dict[str, float]:
    """For each data file, the time of the newest input that had one of its posts."""
    times = before | {file: max(before[file], now) for file in changes.touched_files}
    written = max([now, *(before[file] for file in changes.stale_files)])
    return {Path(file).name: times.get(file, written) for file in files}


def _stored(lake: Lake, table: Table) -> Stored:
    return Stored(lake.files(table), lake.rows(table))


if __name__ == "__main__":
    submit(__file__)
