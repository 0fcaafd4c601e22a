"""Any table file as named columns of text, through the readers that ingest uses."""

from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.readers import limits, streams
from tagmill.readers.column_names import plain_name
from tagmill.readers.delimited import Delimited
from tagmill.readers.excel import Workbook
from tagmill.readers.formats import format_of
from tagmill.readers.json_posts import JsonDocument
from tagmill.readers.layouts import match_names
from tagmill.readers.parquet import Parquet, open_checked
from tagmill.readers.rows import BATCH_ROWS, Rows, python_fields
from tagmill.readers.values import TOTALS

HeaderScore = Callable[[Sequence[str]], int]  # how many of the wanted columns a row of names has
_LEFT_OFF = ("approve", "reject")  # MTurk's header ends with these, and its rows do not


@dataclass(frozen=True)
class Page:
    """Some rows of a file. Cells are trimmed text, and null where they are empty."""

    path: Path
    columns: dict[str, pa.Array]
    numbers: Sequence[int]

    def __getitem__(self, name: str) -> pa.Array:
        cells = pc.utf8_trim_whitespace(self.columns[name])
        empty = pc.equal(pc.binary_length(cells), 0)
        return pc.if_else(empty, None, cells) if pc.any(empty).as_py() else cells

    def refusal(self, row: int, reason: str) -> InputError:
        return InputError(f"{self.path}, row {self.numbers[row]}: {reason}.")


class Sheet(Protocol):
    """A file or a split of it. It pickles, and holds no rows."""

    def pages(self) -> Iterator[Page]: ...

    def split(self) -> Sequence["Sheet"]: ...


def open_sheet(path: Path, usual: Mapping[str, str], named: Mapping[str, str]) -> Sheet:
    """Its header is the row in which `match_names` finds the most fields."""

    def score(names: Sequence[str]) -> int:
        return len(match_names(names, usual, named))

    kind = format_of(path)
    if kind in ("json", "delimited") and not streams.read_head(path).removeprefix(BOM_UTF8).strip():
        raise InputError(f"{path}: the file is empty.")
    match kind:
        case "json":
            return Objects(path)
        case "workbook":
            return _Book(path, {}, score)
        case "parquet":
            file = open_checked(path)
            names = [inner.name for field in file.schema_arrow for inner in field.flatten()]
            columns = {str(position): name for position, name in enumerate(names)}
            return _Table(Parquet(path, columns, {}, range(file.num_row_groups)), names)
    delimited = _open_delimited(path, score)
    return _Table(delimited, delimited.names)


@dataclass(frozen=True)
class _Table:
    reader: Delimited | Parquet
    names: list[str]

    def pages(self) -> Iterator[Page]:
        return (_page(self.reader.path, self.names, rows) for rows in self.reader.read())

    def split(self) -> list["_Table"]:
        whole = streams.is_compressed(self.reader.path)
        return [self] if whole else [replace(self, reader=split) for split in self.reader.split()]


@dataclass(frozen=True)
class Objects:
    """JSON objects, in an array or a line each."""

    path: Path

    def values(self) -> Iterator[dict[str, Any]]:
        for number, value in enumerate(JsonDocument(self.path).objects(), 1):
            if type(value) is not dict:
                raise InputError(f"{self.path}, row {number}: not a JSON object.")
            yield value

    def pages(self) -> Iterator[Page]:
        return object_pages(self.path, enumerate(self.values(), 1))

    def split(self) -> list["Objects"]:
        return [self]


def object_pages(path: Path, numbered: Iterator[tuple[int, dict[str, Any]]]) -> Iterator[Page]:
    while batch := list(islice(numbered, BATCH_ROWS)):
        numbers, objects = zip(*batch, strict=True)
        names = list(dict.fromkeys(name for value in objects for name in value))
        yield _python_page(path, names, [[value.get(name) for name in names] for value in objects], numbers)


@dataclass(frozen=True)
class _Book(Workbook):
    score: HeaderScore

    def pages(self) -> Iterator[Page]:
        pages: list[Any] = list(self.read())
        best = max((self.score(list(page.columns)) for page in pages), default=0)
        return (page for page in pages if self.score(list(page.columns)) == best)  # the others are notes

    def split(self) -> list[Any]:
        return [self]

    def _read_sheet(self, name: str, sheet: Any) -> Iterator[Any]:
        if rows := list(sheet.iter_rows()) if sheet.height else []:
            top = [list(map(str, row)) for row in rows[: limits.ROWS_ABOVE_HEADER + 1]]
            header = _header(top, self.score)[1]
            yield _python_page(self.path, top[header], rows[header + 1 :], range(header + 2, len(rows) + 1))


class _UncutDelimited(Delimited):
    def _pieces(self, line: int, data: bytes) -> Iterator[streams.Block]:
        """A block of votes is small enough to hold whole, and cutting it up costs more than parsing it."""
        yield streams.Block(line, data)


def _open_delimited(path: Path, score: HeaderScore) -> Delimited:
    file = _UncutDelimited.at_header(path, lambda rows: _header(rows, score))
    names = ["" if plain_name(name) in _LEFT_OFF else name for name in file.names]
    columns = {str(position): position for position, name in enumerate(names) if plain_name(name)}
    if not columns:
        raise InputError(f"{path}: no row names the columns.")
    return replace(file, names=names, columns=columns)


def _header(rows: Sequence[Sequence[str]], score: HeaderScore) -> tuple[tuple[int, int], int]:
    """The likeliest header's score and row. Where no name is known, it is the widest, for the refusal."""
    scores = [(found := score(row), 0 if found else len(row)) for row in rows]
    return max(scores), scores.index(max(scores))


def _python_page(path: Path, names: list[str], rows: list[list[Any]], numbers: Sequence[int]) -> Page:
    fields = python_fields({str(place): [row[place] for row in rows] for place in range(len(names))})
    return _page(path, names, Rows(fields, [], numbers, str))


def _page(path: Path, names: list[str], rows: Rows) -> Page:
    """Votes are paid for, so a row that cannot be read stops the command rather than being left out."""
    for rejected in rows.rejected:
        raise InputError(f"{path}, row {rejected.row}: {rejected.reason}. Mend the row or delete it.")
    columns = {names[int(place)].strip(): cells for place, cells in reversed(rows.fields.items())}
    last = [(cells[-1].as_py() or "").strip() for cells in rows.fields.values() if len(cells)]
    is_total = bool(last) and last[0] in TOTALS and "" in last
    end = len(rows.numbers) - is_total
    return Page(path, {name: cells[:end] for name, cells in reversed(columns.items())}, rows.numbers[:end])
