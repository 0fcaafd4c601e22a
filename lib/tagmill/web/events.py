"""The report's section on `events`."""

from duckdb import DuckDBPyConnection

from tagmill.web.facts import Row


def events(db: DuckDBPyConnection) -> Row:
    return {}
