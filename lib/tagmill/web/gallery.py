"""The report's section on `gallery`."""

from duckdb import DuckDBPyConnection

from tagmill.web.facts import Row


def gallery(db: DuckDBPyConnection) -> Row:
    return {}
