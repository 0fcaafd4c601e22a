"""Whether a table's rows have changed, told without reading them."""

from collections.abc import Iterator
from contextlib import contextmanager

from tagmill.lake.records import read_record, update_record
from tagmill.lake.schema import Table
from tagmill.lake.store import TABLES, Lake


def stamp(lake: Lake, table: Table) -> str | None:
    """A value that changes whenever the table's rows do, and not when it is compacted."""
    now = _snapshot(lake, table)
    compacted, rows_since = read_record(lake, "compacted").get(table.name, (None, None))
    return rows_since if now == compacted else now


def is_out_of_date(lake: Lake, job: str) -> bool:
    """Whether the job's tables, as `lake` shows them, were computed from other rows than it shows."""
    receipt = read_record(lake, f"job-{job}")
    reads, writes = (
        all(stamp(lake, TABLES[name]) == then for name, then in receipt.get(side, {}).items())
        for side in ("reads", "writes")
    )
    return writes and not reads


@contextmanager
def same_stamp(lake: Lake, table: Table) -> Iterator[None]:
    """For commits that leave the table's rows as they are."""
    before = stamp(lake, table)
    yield
    update_record(lake, "compacted", {table.name: (_snapshot(lake, table), before)})


def _snapshot(lake: Lake, table: Table) -> str | None:
    delta = lake.delta(table)
    return f"{delta.metadata().id}@{delta.version()}" if delta else None
