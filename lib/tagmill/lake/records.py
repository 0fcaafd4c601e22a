"""The lake's own bookkeeping, under LAKE/_tagmill: who is writing, and what is published."""

import json
import threading
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from tagmill.errors import InputError
from tagmill.lake.leases import LAPSE_SECONDS, Claim, hold
from tagmill.lake.results import RUNS
from tagmill.lake.schema import Table
from tagmill.lake.store import TABLES, Lake
from tagmill.locations import list_names, write_whole

FOLDER = "_tagmill"
# What tagmill overwrites in a lake, besides its tables.
OWN_NAMES = (
    *("report.html", "moments.html", "models", "popularity-model", "recommender"),
    *("_archives", "_photos", "_staging"),
)

Record = dict[str, Any]


@contextmanager
def lease(
    lake: Lake,
    tables: Iterable[Table] | None = None,
    wait: float = 0,
    reading: Iterable[Table] = (),
    forgetting: bool = False,
) -> Iterator[None]:
    """Be the only writer of these tables, or of the whole lake, and keep writers from those in `reading`."""
    written, read = list(TABLES.values() if tables is None else tables), list(reading)
    is_new = FOLDER not in (present := list_names(lake.root))
    for table in TABLES.values() if is_new else written + read:
        if table.name in present:
            lake.delta(table)  # refuses a foreign or newer table before anything is written
    for name in present.intersection(OWN_NAMES) if is_new else ():
        raise InputError(f"{lake.root / name} was not made by tagmill. Choose another --lake.")
    if is_new:
        write_record(lake, "lake", {})  # a store has no empty folders, and this one marks the lake as ours
    with _hold(lake, [table.name for table in written], [table.name for table in read], wait):
        if not forgetting and read_record(lake, "forgetting") not in ({}, {"by": _holder(lake)}):
            raise InputError(
                "A `tagmill forget` was interrupted, and its posts may remain. Run it again first."
            )
        if forgetting:
            write_record(lake, "forgetting", {"by": _holder(lake)})
        yield
        if forgetting:
            write_record(lake, "forgetting", {})


def turn(lake: Lake, name: str) -> AbstractContextManager[None]:
    """Wait for a turn at something that every command writes, briefly."""
    return _hold(lake, [f"{FOLDER}/{name}"], [], 2 * LAPSE_SECONDS)


def _hold(lake: Lake, writes: list[str], reads: list[str], wait: float) -> AbstractContextManager[None]:
    return hold(lake.root / FOLDER / "leases", Claim(_holder(lake), writes, reads), wait)


def _holder(lake: Lake) -> str:
    return f"{lake.token}-{threading.get_ident()}"


def read_record(lake: Lake, name: str) -> Record:
    path = _path(lake, name)
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except ValueError:
        raise InputError(f"{path} is damaged. Delete it, and `tagmill run` will write it again.") from None


def write_record(lake: Lake, name: str, record: Record) -> None:
    write_whole(_path(lake, name), json.dumps(record, indent=1, sort_keys=True).encode())


def update_record(lake: Lake, name: str, changes: Record) -> None:
    """For records that commands running side by side both change."""
    with turn(lake, name):
        write_record(lake, name, read_record(lake, name) | changes)


def publish(lake: Lake, tables: Iterable[Table]) -> None:
    """Show readers these tables' newest versions, all at once."""
    with turn(lake, "published"):
        before = read_record(lake, "published")
        newest = {table.name: version for table in tables if (version := lake.version(table)) is not None}
        if changed := dict(newest.items() - before.items()):
            history = _history(lake)
            write_record(lake, "published", before | changed)
            write_record(lake, "publications", history | {datetime.now(UTC).isoformat(): changed})


def publications(lake: Lake) -> list[tuple[datetime, dict[str, int]]]:
    """When readers were shown which versions, oldest first."""
    shown: dict[str, int] = {}
    return [(datetime.fromisoformat(at), shown := shown | new) for at, new in sorted(_history(lake).items())]


def drop_publications(lake: Lake, table: Table, first: int) -> None:
    """Forget the publications that showed a version of the table before `first`."""
    with turn(lake, "published"):
        past, history = publications(lake), _history(lake)
        gone = max((at for at, shown in past if shown.get(table.name, first) < first), default=None)
        if gone:
            kept = [(at.isoformat(), shown) for at, shown in past if at > gone]
            write_record(lake, "publications", {at: history[at] for at, _ in kept} | dict(kept[:1]))


def _history(lake: Lake) -> Record:
    """What each publication changed. The last may be missing, if a command was killed as it published."""
    history, now = read_record(lake, "publications"), read_record(lake, "published")
    logged = {name: version for _, changed in sorted(history.items()) for name, version in changed.items()}
    if missed := dict(now.items() - logged.items()):
        at = datetime.fromtimestamp(_path(lake, "published").stat().st_mtime, UTC).isoformat()
        last = max([at, *history])
        history[last] = history.get(last, {}) | missed
    return history


def published(lake: Lake) -> Lake:
    """The lake as the last finished command left it, whatever is being written now."""
    if not (lake.root / FOLDER).is_dir():
        raise InputError(f"There is no lake at {lake.root}. Make one with `tagmill run FILES --lake DIR`.")
    runs = lake.version(RUNS)  # failures show at once
    return lake.pinned(read_record(lake, "published") | ({} if runs is None else {RUNS.name: runs}))


def _path(lake: Lake, name: str) -> Path:
    return lake.root / FOLDER / f"{name}.json"
