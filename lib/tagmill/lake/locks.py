"""The locks that a command takes before it writes to a lake."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tagmill.errors import InputError
from tagmill.lake.cache import read_cache, write_cache
from tagmill.lake.leases import hold_names
from tagmill.lake.log import DeltaLog
from tagmill.lake.migration import migrate
from tagmill.lake.publications import is_lake, publish, published_versions
from tagmill.lake.store import Lake
from tagmill.lake.tables import FORGETTING
from tagmill.locations import list_names
from tagmill.spec.registry import TABLES
from tagmill.spec.table import FORMAT_VERSION, Input, Table

# What tagmill overwrites in a lake, besides its tables.
OWN_NAMES = (
    *("report.html", "labeller", "moments.html", "models", "popularity-model", "recommender"),
    *("_archives", "_photos", "_staging"),
)
# In `lake.json` once every migration has run, that of features/ingest/dotted_i.py included.
MIGRATED = {"format": FORMAT_VERSION, "dotted_i": False}


@contextmanager
def lease(
    lake: Lake,
    tables: Iterable[Table] | None = None,
    wait: float = 0,
    reading: Iterable[Table] = (),
) -> Iterator[None]:
    """Be the only writer of these tables, or of the whole lake, and keep writers from those in `reading`."""
    written, read = list(TABLES.values() if tables is None else tables), list(reading)
    is_new = not is_lake(present := list_names(lake.root))
    for table in TABLES.values() if is_new else written + read:
        if table.name in present:
            lake.delta(table)  # refuses a foreign or newer table before anything is written
    if is_new and (foreign := present.intersection(OWN_NAMES)):
        raise InputError(f"{lake.root / min(foreign)} was not made by tagmill. Choose another --lake.")
    if not (is_new or lake.is_fenced):
        _require_published_inputs(lake)
    if read_cache(lake, "lake") != MIGRATED:
        if not is_new:
            with hold_names(lake, list(TABLES), [], wait):
                migrate(lake)
        write_cache(lake, "lake", MIGRATED)
    with hold_names(lake, [t.name for t in written], [t.name for t in read], wait), lake.fenced(written):
        if not lake.is_forgetting and lake.rows(FORGETTING):
            raise InputError(
                "A `tagmill forget` was interrupted, and its posts may remain. Run it again first."
            )
        yield


def accept_loss(lake: Lake, tables: list[Table]) -> None:
    """Publish what is left of these tables, so that commands write to the lake again."""
    with hold_names(lake, [table.name for table in tables], [], 0):
        for table in tables:
            if not lake.exists(table):
                lake.replace(table, table.arrow.empty_table())
        publish(lake, tables)


def _require_published_inputs(lake: Lake) -> None:
    """An input cannot be computed again, and without some, such as the privacy marks, posts would return."""
    for name, version in published_versions(lake).items():
        table = TABLES.get(name)
        if (
            table
            and isinstance(table.role, Input)
            and max(DeltaLog(lake.root, table).versions, default=-1) < version
        ):
            raise InputError(
                f"{lake.root / name} cannot be read: its published version, {version}, is missing. "
                "Restore the damaged file from a backup, or give up the lost rows with "
                f"`tagmill publish --lost {name}` and then ingest or enter them again."
            )
