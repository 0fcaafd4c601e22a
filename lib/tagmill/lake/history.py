"""Time travel: the lake as readers saw it at an earlier time, and what has changed since."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from tagmill.errors import InputError
from tagmill.lake.publications import Publication, publications, published
from tagmill.lake.store import Lake
from tagmill.spec.registry import SHOWN_TABLES

if TYPE_CHECKING:
    import duckdb

When: TypeAlias = str | datetime | date

_AGO = re.compile(r"(\d{1,4}) ?(minute|hour|day|week)s? ago")


class Compared(NamedTuple):
    rows: str  # a query, with {} before the table's name
    key: str


# Counts and scores drift with every new post, so only what a person would call a change is compared.
COMPARED = {
    "posts": Compared("FROM {}.posts", "post_id"),
    "tags": Compared("SELECT tag FROM {}.vocabulary", "tag"),
    "stophashtags": Compared("SELECT tag FROM {}.stophashtags WHERE is_stop", "tag"),
    "labels": Compared("SELECT DISTINCT post_id, label FROM {}.labels WHERE kept", "post_id, label"),
    "dataset": Compared(
        "SELECT post_id, split, list_sort(labels) AS labels FROM {}.dataset WHERE split IS NOT NULL",
        "post_id",
    ),
}

# Why each verdict turned: the reason of the label's best row then and now, or null where it had no row.
_WITH_REASONS = """
    WITH changed AS MATERIALIZED ({}), verdicts AS (
        SELECT post_id, label, kept, score, reason, false AS is_now FROM before.labels
        UNION ALL SELECT post_id, label, kept, score, reason, true FROM main.labels
    )
    SELECT change, post_id, label,
           max_by(reason, (kept, score, reason)) FILTER (NOT is_now) AS reason_before,
           max_by(reason, (kept, score, reason)) FILTER (is_now) AS reason_now
    FROM changed JOIN verdicts USING (post_id, label) GROUP BY ALL
"""
# Why each photo was left out then and now; null where it was in the set or not in the lake.
_WITH_LEFT_OUT = """
    SELECT changed.*, was.reason AS reason_before, now.reason AS reason_now FROM ({}) changed
    LEFT JOIN before.dataset was USING (post_id) LEFT JOIN main.dataset now USING (post_id)
"""


class LakeWithPast(Lake):
    """A lake whose connection also has an earlier state's tables, as `before.posts` and so on."""

    def __init__(self, lake: Lake, before: Lake) -> None:
        vars(self).update(vars(lake))
        self._before = before

    def connect(self) -> duckdb.DuckDBPyConnection:
        with self._before.connect() as past:
            made = "SELECT sql FROM duckdb_views WHERE NOT internal UNION ALL SELECT sql FROM duckdb_tables"
            statements = [statement for (statement,) in past.sql(made).fetchall()]
        connection = super().connect()
        connection.execute("\n".join(["CREATE SCHEMA before; USE before;", *statements, "USE main;"]))
        return connection


def as_of(lake: Lake, when: When | None) -> Lake:
    """The lake as it was published at that time or, with none, as it is published now."""
    current = published(lake)
    if when is None:
        return current
    history = _shown_publications(lake)
    if when == "previous":
        if len(history) < 2:
            raise InputError(f"{lake.root} keeps no publication before its last one.")
        return published(lake, history[-2].versions)
    moment = read_time(when)
    if not (earlier := [each for each in history if each.time <= moment]):
        oldest = f"Its oldest is of {write_time(history[0].time)}." if history else "It has none yet."
        raise InputError(
            f"{lake.root} keeps no publication as old as {write_time(moment)}. {oldest} "
            "`tagmill vacuum` and `tagmill forget` erase older ones."
        )
    return published(lake, earlier[-1].versions)


def default_since(lake: Lake) -> When:
    """Yesterday or, in a lake that is younger, the time of its first publication."""
    history = _shown_publications(lake)
    return history[0].time if history and history[0].time > read_time("yesterday") else "yesterday"


def read_time(when: When) -> datetime:
    """A time without a zone is in UTC, and a day alone stands for its start."""
    if isinstance(when, str):
        text = "1 day ago" if when.strip().lower() == "yesterday" else when.strip()
        if ago := _AGO.fullmatch(text.lower()):
            return datetime.now(UTC) - timedelta(**{f"{ago[2]}s": int(ago[1])})
        try:
            when = datetime.fromisoformat(text)
        except ValueError:
            raise InputError(
                f"{text!r} is not a time. Write yesterday, previous, '3 days ago', 2026-03-01 or "
                "2026-03-01T06:00+01:00."
            ) from None
    moment = when if isinstance(when, datetime) else datetime(when.year, when.month, when.day)
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def write_time(moment: datetime) -> str:
    """In full, so that the text leads back to the same publication."""
    return moment.astimezone(UTC).isoformat().replace("+00:00", "Z")


def list_publications(lake: Lake) -> list[dict[str, Any]]:
    """For each, oldest first: its time, its number of posts, and the tables that it changed."""
    published(lake)  # refuses what is no lake
    return [
        {"published_at": time, "posts": posts, "changed": [name for name in changed if name in SHOWN_TABLES]}
        for time, _, posts, changed in _shown_publications(lake)
    ]


def _shown_publications(lake: Lake) -> list[Publication]:
    """Without those of internal tables alone, such as the privacy marks."""
    return [each for each in publications(lake) if SHOWN_TABLES.keys() & each.changed]


def changes_query(what: str | None) -> str:
    """For a `LakeWithPast`: the changed rows of one of COMPARED or, with none, how many each has."""
    if what is None:
        counts = ", ".join(
            f"count(*) FILTER (change = '{change}') AS {change}" for change in ("added", "removed", "edited")
        )
        parts = [f"SELECT '{name}' AS what, {counts} FROM ({_changes(name)})" for name in COMPARED]
        return f"FROM ({' UNION ALL '.join(parts)}) ORDER BY list_position({list(COMPARED)}, what)"
    if what not in COMPARED:
        raise InputError(f"Changes are listed for {', '.join(COMPARED)}, and not for {what}.")
    changed = {"labels": _WITH_REASONS, "dataset": _WITH_LEFT_OUT}.get(what, "{}").format(_changes(what))
    return f"FROM ({changed}) ORDER BY change, {COMPARED[what].key}"


def _changes(what: str) -> str:
    rows, key = COMPARED[what]
    edited = f"UNION ALL SELECT 'edited', * FROM (FROM now EXCEPT FROM was) SEMI JOIN was USING ({key})"
    return f"""
        WITH now AS ({rows.format("main")}), was AS ({rows.format("before")})
        SELECT 'added' AS change, * FROM now ANTI JOIN was USING ({key})
        UNION ALL SELECT 'removed', * FROM was ANTI JOIN now USING ({key})
        {edited if what in ("posts", "dataset") else ""}
    """
