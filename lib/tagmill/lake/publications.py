"""The log of publications: which version of each table readers see, and saw."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import pyarrow as pa

from tagmill.errors import InputError
from tagmill.lake.array_files import publish_build
from tagmill.lake.cache import FOLDER, Record, read_cache, write_cache
from tagmill.lake.format1 import read_old_log
from tagmill.lake.leases import short_lock
from tagmill.lake.store import Lake
from tagmill.lake.tables import PUBLICATIONS, RUNS
from tagmill.locations import list_names
from tagmill.spec.job import Job
from tagmill.spec.registry import TABLES
from tagmill.spec.table import Table

LOGS = (RUNS, PUBLICATIONS)  # readers always see their newest versions
LOG_FILES = 16  # every command reads `publications`, so it is written as one file again at this many


class Publication(NamedTuple):
    time: datetime
    versions: dict[str, int]  # of every table
    posts: int
    changed: list[str]


def publish(lake: Lake, tables: Iterable[Table], jobs: Iterable[Job] = ()) -> None:
    """Show readers these tables' newest versions, all at once, and then these jobs' newest models."""
    with short_lock(lake, "published"):
        log = _read_log(lake)
        shown = _versions(log)
        # After the last entry, even if that was written by a machine whose clock is ahead.
        now = max([datetime.now(UTC), *(row["published_at"] + timedelta(microseconds=1) for row in log[-1:])])
        new: list[Record] = [
            {"published_at": now, "table_name": table.name, "version": version, "rows": lake.rows(table)}
            for table in tables
            if table not in LOGS and (version := lake.version(table)) not in (None, shown.get(table.name))
        ]
        if new and 0 < len(lake.files(PUBLICATIONS)) < LOG_FILES:
            lake.append(PUBLICATIONS, pa.Table.from_pylist(new, PUBLICATIONS.arrow))
        elif new:
            lake.replace(PUBLICATIONS, pa.Table.from_pylist(log + new, PUBLICATIONS.arrow))
        for row in new:  # of a table that was deleted and rebuilt, earlier numbers now mean other rows
            if row["version"] < (last := shown.get(row["table_name"], 0)):
                drop_publications(lake, TABLES[row["table_name"]], last + 1)
        if read_cache(lake, "published") != (shown := _versions(log + new)):
            write_cache(lake, "published", shown)  # a copy, for readers outside tagmill
        for job in jobs:
            if job.builds:
                publish_build(lake.root / job.builds)


def publications(lake: Lake) -> list[Publication]:
    """Oldest first."""
    listed: list[Publication] = []
    versions, posts = dict[str, int](), 0
    for time, entry in groupby(_read_log(lake, counted=True), itemgetter("published_at")):
        rows = {row["table_name"]: row for row in entry}
        versions = versions | _versions(rows.values())
        posts = rows["posts"]["rows"] if "posts" in rows else posts
        listed.append(Publication(time, versions, posts, sorted(rows)))
    return listed


def drop_publications(lake: Lake, table: Table, first: int) -> None:
    """Drop the publications that showed a version of the table before `first`, and all earlier ones."""
    with short_lock(lake, "published"):
        past = publications(lake)
        gone = [at for at, each in enumerate(past[:-1]) if each.versions.get(table.name, first) < first]
        if gone:
            start, log = past[gone[-1] + 1].time, _read_log(lake)
            merged = {r["table_name"]: r | {"published_at": start} for r in log if r["published_at"] <= start}
            rows = [*merged.values(), *(row for row in log if row["published_at"] > start)]
            lake.replace(PUBLICATIONS, pa.Table.from_pylist(rows, PUBLICATIONS.arrow))


def published(lake: Lake, versions: dict[str, int] | None = None) -> Lake:
    """The lake as the last finished command left it or, given its `versions`, as an earlier one did."""
    if not is_lake(list_names(lake.root)):
        raise InputError(f"There is no lake at {lake.root}. Make one with `tagmill run FILES --lake DIR`.")
    logs = {table.name: version for table in LOGS if (version := lake.version(table)) is not None}
    return lake.pinned((published_versions(lake) if versions is None else versions) | logs)


def published_versions(lake: Lake) -> dict[str, int]:
    return _versions(_read_log(lake))


def is_lake(names: set[str]) -> bool:
    return FOLDER in names or {PUBLICATIONS.name, RUNS.name} <= names


def _read_log(lake: Lake, counted: bool = False) -> list[Record]:
    return lake.load(PUBLICATIONS).sort_by("published_at").to_pylist() or read_old_log(lake, counted)


def _versions(log: Iterable[Record]) -> dict[str, int]:
    return {row["table_name"]: row["version"] for row in log}
