"""Results on standard output, as a table, CSV or JSON lines. Users' text stays text in each."""

import base64
import csv
import itertools
import json
import math
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from typing import Any

from rich.cells import cell_len

ROWS_A_PAGE = 1_000  # a table's columns are sized a page at a time, so that any result can stream
NUMBERS_A_CELL = 4  # of a longer list, such as an embedding, a table shows only the start
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_CONTROLS = {code: repr(chr(code))[1:-1] for code in [*range(32), *range(127, 160)]}


def print_rows(names: Sequence[str], rows: Iterable[Sequence[Any]], form: str) -> None:
    {"table": _print_table, "csv": _print_csv, "json": _print_json}[form](names, rows)


def print_records(records: Sequence[dict[str, Any]], form: str) -> None:
    """Print dicts that share their keys."""
    print_rows(list(records[0]) if records else [], (list(record.values()) for record in records), form)


def printable(text: str) -> str:
    """The text without the control characters that would steer a terminal."""
    return text.translate(_CONTROLS)


def _print_table(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    rows = iter(rows)
    page = list(itertools.islice(rows, ROWS_A_PAGE))
    while True:
        lines = [[_as_cell(value) for value in row] for row in [names, *page]]
        widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
        numeric = [any(_is_number(row[place]) for row in page) for place in range(len(names))]
        lines.insert(1, ["─" * width for width in widths])
        for line in lines:
            print("  ".join(map(_pad, line, widths, numeric)).rstrip())
        if not (page := list(itertools.islice(rows, ROWS_A_PAGE))):
            return


def _pad(cell: str, width: int, numeric: bool) -> str:
    padding = " " * (width - cell_len(cell))
    return padding + cell if numeric else cell + padding


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def _as_cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    if isinstance(value, bytes):
        return f"({len(value):,} bytes)"
    if isinstance(value, dict):
        return ", ".join(f"{_as_cell(key)}={_as_cell(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        if len(value) > 4 * NUMBERS_A_CELL and all(isinstance(item, float) for item in value):
            return f"{_as_cell(value[:NUMBERS_A_CELL])}, … ({len(value):,} numbers)"
        return ", ".join(map(_as_cell, value))
    return printable(_as_text(value))


def _as_text(value: Any) -> str:
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(_as_json(value), ensure_ascii=False)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return "" if value is None else str(value)


def _print_csv(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    writer = csv.writer(sys.stdout)
    for row in itertools.chain([names], rows):
        writer.writerow(
            _escape_formula(_as_text(v)) if isinstance(v, str | bytes) else _as_text(v) for v in row
        )


def _escape_formula(text: str) -> str:
    """A leading apostrophe stops a spreadsheet from running the text as a formula."""
    return f"'{text}" if text.lstrip(" ").startswith(_FORMULA_STARTS) else text


def _print_json(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    # An object cannot hold a name twice.
    names = [f"{name}_{n}" if (n := names[:place].count(name)) else name for place, name in enumerate(names)]
    for row in rows:
        print(json.dumps(dict(zip(names, map(_as_json, row), strict=True)), ensure_ascii=False))


def _as_json(value: Any) -> Any:
    """The value in the types that JSON has. Bytes become base64."""
    if isinstance(value, float | Decimal):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [_as_json(item) for item in value]
    if isinstance(value, dict):
        return {_as_text(key): _as_json(item) for key, item in value.items()}
    return value if value is None or isinstance(value, int | str) else _as_text(value)
