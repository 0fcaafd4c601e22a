"""The report's section on `training`."""

from duckdb import DuckDBPyConnection

from tagmill.web.facts import Row


def training(db: DuckDBPyConnection) -> Row:
    return {}
