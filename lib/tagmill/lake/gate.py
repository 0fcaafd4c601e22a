"""The quality gate: an ingest that is not published yet is accepted, or taken back out of the lake.

Taking it back is what lets the next good day through without the bad one. `_tagmill/gate.json` holds the
versions that the gate last left, so an accepted day is safe even if a later job fails that night.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.lake.history import LakeWithPast
from tagmill.lake.inputs import POST_SUBJECTS, POSTS, REJECTED_ROWS
from tagmill.lake.parquet import count_rows, list_row_groups, read_row_group
from tagmill.lake.records import published, read_record, write_record
from tagmill.lake.results import RUNS
from tagmill.lake.schema import Table
from tagmill.lake.store import Lake
from tagmill.settings.publish import PublishSettings
from tagmill.sources.files import list_files
from tagmill.sources.records import WHOLE_FILE
from tagmill.sources.spread import needs_spark, spread

GATED = (POSTS, POST_SUBJECTS, REJECTED_ROWS)
_READABLE = ("added", "updated", "unchanged", "repeated", "withdrawn", "left_out")


@dataclass(frozen=True)
class Ingest:
    """One that succeeded, as `runs` has it. Times are in seconds."""

    run_id: str
    files: list[str]
    started: float
    ended: float
    counts: dict[str, int]

    @property
    def name(self) -> str:
        return f"{self.files[0]}{' and more' * (len(self.files) > 1)}" if self.files else "The last input"

    @property
    def readable(self) -> int:
        return sum(self.counts.get(name, 0) for name in _READABLE)

    @property
    def changed_posts(self) -> bool:
        return any(self.counts.get(name) for name in ("added", "updated", "withdrawn"))


def pass_gate(lake: Lake, settings: PublishSettings, files: Sequence[str] = ()) -> Ingest:
    """The last ingest, which must be of `files` if any are given. The caller holds the lease."""
    record, ingests = read_record(lake, "gate"), _list_ingests(lake)
    accepted = _accepted(lake, record.get("versions", {}))
    since, commits = _commit_times(lake, accepted)
    waiting = [ingest for ingest in ingests if ingest.started > since]

    refusal = None
    if fault := next(_faults(lake, accepted, waiting, commits, settings), None):
        refusal = f"{': '.join(fault)}.{_commonest_rejection(lake, accepted)}"
        if any(lake.files(table) != accepted.files(table) for table in GATED):
            refusal += " All that came since the last good input is taken back, to be ingested again."
            # Before the rows go: without them, a retry would find nothing amiss. No name of a file and no
            # text of a row is kept, as `forget` does not look here.
            record["taken_back"] = {ingest.run_id: fault[1] for ingest in waiting}
            write_record(lake, "gate", record)
            _take_back(lake, accepted)
            write_record(lake, "gate", record | {"versions": _versions(lake)})
    elif files and (not ingests or ingests[-1].files != list(files)):
        refusal = f"{files[0]} is not what was last ingested. Ingest it first."
    elif not ingests:
        refusal = f"Nothing has been ingested into {lake.root}."
    elif cause := record.get("taken_back", {}).get(ingests[-1].run_id):
        refusal = f"{ingests[-1].name} was taken back ({cause}). Ingest it again."
    if refusal:
        raise InputError(f"Not published. {refusal}")
    write_record(lake, "gate", record | {"versions": _versions(lake)})
    return ingests[-1]


def require_judged(lake: Lake) -> None:
    """Where the gate is in use, no other command may publish an ingest that it has yet to see."""
    gated = read_record(lake, "gate").get("versions")
    if gated is not None and lake.files(POSTS) != _accepted(lake, gated).files(POSTS):
        raise InputError(
            f"The last ingest into {lake.root} has not passed the quality gate. "
            "Run `tagmill publish --check` first."
        )


def _faults(
    lake: Lake, accepted: Lake, waiting: list[Ingest], commits: list[float], settings: PublishSettings
) -> Iterator[tuple[str, str]]:
    """Each as an input, and what is wrong with it."""
    over = f"could not be read, which is over publish.max_rejected ({settings.max_rejected:.0%})"
    for ingest in [ingest for ingest in waiting[:-1] if ingest.changed_posts] + waiting[-1:]:
        posts, rejected = ingest.readable, ingest.counts["rejected"]
        if rejected > settings.max_rejected * (posts + rejected):
            yield ingest.name, f"{rejected:,} of {posts + rejected:,} rows {over}"
        if posts < settings.min_posts:
            yield ingest.name, f"{posts:,} posts, which is under publish.min_posts ({settings.min_posts:,})"
        unread, given = _count_unread_files(lake, accepted, ingest)
        if unread > settings.max_rejected * given:
            yield ingest.name, f"{unread:,} of {given:,} files {over}"
    for commit in commits:
        after = next((ingest for ingest in waiting if ingest.ended >= commit), None)
        # The retry of an ingest that was killed finds its posts there, and has counted them.
        if after is None or (after.started > commit and after.changed_posts):
            yield str(lake.root), "an ingest wrote posts and did not finish, so they cannot be judged"


def _count_unread_files(lake: Lake, accepted: Lake, ingest: Ingest) -> tuple[int, int]:
    """Such a file is one rejected row, however many posts it held."""
    unread: set[str] = set()
    for group in list_row_groups(_new_files(lake, accepted, REJECTED_ROWS)):
        rows = read_row_group(*group, pa.schema({"file": pa.string(), "row": pa.int64()}))
        unread.update(rows.filter(pc.field("row") == WHOLE_FILE)["file"].to_pylist())
    with suppress(InputError):  # the input has been moved since
        given = {str(file) for file in list_files(ingest.files if unread else [], skip=lake.root)}
        return len(unread & given), len(given)
    return 0, 0


def _commonest_rejection(lake: Lake, accepted: Lake) -> str:
    """Among the first rows: they are about to be taken back, and the user needs a place to start."""
    for group in list_row_groups(_new_files(lake, accepted, REJECTED_ROWS)):
        rows = read_row_group(*group, REJECTED_ROWS.arrow)
        reasons = pc.value_counts(rows["reason"]).to_pylist()
        reason = max(reasons, key=lambda found: found["counts"])["values"]
        row = rows.filter(pc.field("reason") == reason).slice(0, 1).to_pylist()[0]
        place = f", row {row['row']}" if row["row"] > WHOLE_FILE else ""
        return f" Such as {Path(row['file']).name}{place}: {reason.rstrip('.')!r}."
    return ""


def _take_back(lake: Lake, accepted: Lake) -> None:
    """Give the tables their accepted rows again, except that a post which has turned private stays out."""
    withdrawn = _missing_posts(lake, accepted)
    for table in reversed(GATED):  # `posts` last: until then, a retry sees the same fault
        _restore(lake, accepted, table, withdrawn)


def _restore(lake: Lake, accepted: Lake, table: Table, withdrawn: pa.Array) -> None:
    added, replaced, schema = (
        _new_files(lake, accepted, table),
        _new_files(accepted, lake, table),
        table.arrow,
    )

    def read(group: tuple[str, int]) -> pa.Table:
        rows = read_row_group(*group, schema)
        return rows.filter(~pc.field("post_id").isin(withdrawn)) if "post_id" in schema.names else rows

    count, groups = count_rows(replaced), list_row_groups(replaced)
    rows = spread(groups, lake.spark if needs_spark(0, count) else None, count).map(read)
    if added or groups:
        lake.swap(table, added, rows if groups else schema.empty_table())


def _missing_posts(lake: Lake, accepted: Lake) -> pa.Array:
    if not _new_files(accepted, lake, POSTS):
        return pa.array([], pa.string())
    with LakeWithPast(lake, accepted).connect() as db:
        missing = db.sql("SELECT post_id FROM before.posts ANTI JOIN posts USING (post_id)").fetchall()
    return pa.array([post for (post,) in missing], pa.string())


def _new_files(lake: Lake, other: Lake, table: Table) -> list[str]:
    return sorted(set(lake.files(table)) - set(other.files(table)))


def _accepted(lake: Lake, gated: dict[str, int]) -> Lake:
    """What the gate last left or, where that is newer, what another command has published."""
    shown = _versions(published(lake))
    return lake.pinned({name: max(shown.get(name, 0), gated.get(name, 0)) for name in shown | gated})


def _versions(lake: Lake) -> dict[str, int]:
    return {table.name: version for table in GATED if (version := lake.version(table)) is not None}


def _commit_times(lake: Lake, accepted: Lake) -> tuple[float, list[float]]:
    """When the accepted version of `posts` was written, and when each later one that has rows was."""
    posts, first = lake.delta(POSTS), accepted.version(POSTS)
    if posts is None:
        return 0, []
    history = posts.history(posts.version() - (first or 0) + 1)
    times = {commit["version"]: commit["timestamp"] / 1000 for commit in history}
    return times.get(first, 0), [time for version, time in times.items() if version > (first or 0)]


def _list_ingests(lake: Lake) -> list[Ingest]:
    runs = lake.load(RUNS).filter((pc.field("job") == "ingest") & (pc.field("status") == "succeeded"))
    return [
        Ingest(
            run["run_id"],
            json.loads(run["settings"]).get("ingest.files", []),
            run["started_at"].timestamp(),
            run["started_at"].timestamp() + run["seconds"],
            json.loads(run["details"]),
        )
        for run in runs.sort_by("started_at").to_pylist()
    ]
