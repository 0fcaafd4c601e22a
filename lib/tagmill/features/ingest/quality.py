"""The quality gate: whether enough of an input could be read for it to enter the lake."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pyarrow.compute as pc

from tagmill.errors import InputError, RefusedInputError
from tagmill.lake.staging import staged
from tagmill.lake.store import Lake
from tagmill.lake.tables import RUNS
from tagmill.readers.records import WHOLE_FILE
from tagmill.settings import Settings
from tagmill.spec.settings import PublishSettings

if TYPE_CHECKING:
    from tagmill.features.ingest.plan import Plan
    from tagmill.features.ingest.staged_input import StagedInput

_LIMIT = 0.5  # the share of rows or files that may be unreadable
# A few bad rows say little of a small input. Many of them, at this share, show a broken feed.
_STRICT_LIMIT, _FEW_ROWS = 0.1, 20


def find_refusal(incoming: StagedInput, plan: Plan, config: Settings) -> InputError | None:
    """The error for an input of which too little could be read."""
    counts = incoming.counts
    if incoming.error:
        return InputError(incoming.error)
    readable, rejected = counts["posts"] - counts["unclear"] + counts["forgotten"], counts["rejected"]
    if not (readable or rejected) and config.publish.min_posts == 1:
        return None  # an empty input does no harm, and `publish` reports it
    if fault := next(
        find_faults(config.publish, readable, rejected, counts["unread_files"], plan.file_count), None
    ):
        example = commonest_rejection(incoming.rejected)
        return RefusedInputError(f"{name_input(config.ingest.files)} is refused: {fault}{example}", fault)
    return None


def find_faults(
    settings: PublishSettings, readable: int, rejected: int, unread_files: int = 0, files: int = 0
) -> Iterator[str]:
    """Messages that say what is wrong and which setting accepts it. They name no file and quote no row."""
    if settings.max_rejected == "auto":
        file_limit, row_limit = _LIMIT, _STRICT_LIMIT if rejected > _FEW_ROWS else _LIMIT
    else:
        file_limit = row_limit = float(settings.max_rejected)
    for unread, given, limit, unit in (
        (rejected, readable + rejected, row_limit, "rows"),
        (unread_files, files, file_limit, "files"),
    ):
        if unread > limit * given:
            enough = min(1, math.floor(100 * unread / given + 1) / 100)
            yield (
                f"{unread:,} of {given:,} {unit} could not be read, which is over {limit:.0%}. "
                f"Mend the input, or take what can be read with --set publish.max_rejected={enough:g}."
            )
    if readable < settings.min_posts:
        yield (
            f"{readable:,} posts, which is under publish.min_posts ({settings.min_posts:,}). "
            f"Complete the input, or take it with --set publish.min_posts={readable}."
        )


def count_readable(details: Mapping[str, int]) -> int:
    """The rows that an ingest could read, from its details in `runs`. Privacy marks count as left out."""
    return sum(details.get(name, 0) for name in ("added", "updated", "unchanged", "repeated", "left_out"))


def name_input(files: Sequence[str]) -> str:
    if not files:
        return "The last input"
    return files[0] if len(files) == 1 else f"{files[0]} and more"


def commonest_rejection(staged_files: Sequence[str]) -> str:
    """An example of the commonest reason among the first rejected rows, which a refusal does not store."""
    if not staged_files:
        return ""
    rows = staged(staged_files[0])
    reason = max(pc.value_counts(rows["reason"]).to_pylist(), key=lambda found: found["counts"])["values"]
    [row] = rows.filter(pc.field("reason") == reason).slice(0, 1).to_pylist()
    place = f", row {row['row']}" if row["row"] > WHOLE_FILE else ""
    return f" An example is {Path(row['file']).name}{place}: {reason.rstrip('.')!r}."


class Ingest(NamedTuple):
    name: str
    readable: int
    rejected: int


def check_last_ingest(lake: Lake, settings: PublishSettings, files: Sequence[str] = ()) -> Ingest:
    """Refuse unless it was accepted and, if any `files` are given, was of those. This writes nothing."""
    runs = lake.load(RUNS).filter(pc.field("job") == "ingest").sort_by("started_at")
    if not len(runs):
        raise InputError(f"Not published. Nothing has been ingested into {lake.root}.")
    [run] = runs[-1:].to_pylist()
    given, details = json.loads(run["settings"]).get("ingest.files", []), json.loads(run["details"])
    name = name_input(given)
    if files and given != list(files):
        raise InputError(f"Not published. {files[0]} is not what was last ingested. Ingest it first.")
    if reason := details.get("reason"):
        raise InputError(f"Not published. {name} was refused: {reason}")
    if run["status"] != "succeeded":
        raise InputError(f"Not published. {name}: its ingest did not finish. Ingest it again.")
    ingest = Ingest(name, count_readable(details), details["rejected"])
    # Ingest has applied its own limit, which may have been wider than the default.
    judged = 0 if settings.max_rejected == "auto" else ingest.rejected
    if fault := next(find_faults(settings, ingest.readable, judged), None):
        raise InputError(f"Not published. {name}: {fault}")
    return ingest
