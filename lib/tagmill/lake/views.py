"""The statements that show a table's files to DuckDB."""

from collections.abc import Sequence

from tagmill.lake.own_photos import OwnPhotos
from tagmill.spec.table import Table


def table_view(
    table: Table, files: Sequence[str], photos: OwnPhotos | None = None, hidden: Sequence[str] = ()
) -> str:
    """`hidden` are the files of `_hidden_rows`, whose posts the view leaves out."""
    types = [(f'"{name}"', _duckdb_type(kind)) for name, kind, _ in table.columns]
    if not files:
        return f"CREATE TABLE {table.name} ({', '.join(map(' '.join, types))})"
    # Other engines' files have other types, and columns of their own.
    columns = ", ".join(f"shown.{name}::{kind} AS {name}" for name, kind in types)
    # Older files may lack a column, and so may all of them.
    nulls = ", ".join(f"NULL AS {name}" for name, _ in types)
    rows = f"(FROM {_read_parquet(files)} UNION ALL BY NAME SELECT {nulls} WHERE false)"
    if photos:
        rows = f"(SELECT * REPLACE ({photos.as_sql('starts_with', quoted)} AS image) FROM {rows})"
    rows += " shown"
    if hidden and table.role.post:
        rows += f" ANTI JOIN {_read_parquet(hidden)} hidden ON shown.{table.role.post} = hidden.post_id"
    return f"CREATE VIEW {table.name} AS SELECT {columns} FROM {rows}"


def error_view(table: Table, message: str) -> str:
    """Any query that reads it fails with the message."""
    refusal = f"error({quoted(message)})"
    columns = ", ".join(f'{refusal}::{_duckdb_type(kind)} AS "{name}"' for name, kind, _ in table.columns)
    return f"CREATE VIEW {table.name} AS SELECT {columns} WHERE {refusal}"


def _read_parquet(files: Sequence[str]) -> str:
    # DuckDB takes a file name as a pattern.
    literal = ", ".join(quoted(file.translate({ord(sign): f"[{sign}]" for sign in "[*?"})) for file in files)
    return f"read_parquet([{literal}], hive_partitioning = false, union_by_name = true)"


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def _duckdb_type(kind: str) -> str:
    if kind.startswith("array<"):
        return f"{kind[len('array<') : -1]}[]"
    spelled = {
        "timestamp": "timestamptz",
        "timestamp_ntz": "timestamp",
        "map<string,string>": "map(text, text)",
    }
    return spelled.get(kind, kind)
