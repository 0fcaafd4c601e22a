"""What ingest tells the user of the tables that it read: which column became which field."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePath
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.decoding import UTF_8
from tagmill.features.ingest.versions import POST
from tagmill.readers.columns import NUMBERED, PRIVACY, Header

_MOST_HEADERS = 5
_MOST_UNREAD = 30
_EXAMPLE_CHARACTERS = 60
_ROWS_SEARCHED = 1_000  # of each batch, for an example


class UnreadValues(NamedTuple):
    """Some values of an optional field that could not be read, in posts that were kept."""

    name: str
    number: int
    example: str  # its place and its fault


@dataclass
class Understanding:
    """For each of the first few headers: a file that has it, and an example of each field as it was read."""

    tables: dict[Header, tuple[str, dict[str, str]]] = field(default_factory=dict)
    unread_values: list[UnreadValues] = field(default_factory=list)

    def note(self, header: Header, file: str, posts: pa.Table) -> None:
        known = self.tables[header][1] if header in self.tables else {}
        wanted = {"tags", *(name for name, _ in header.read)}.intersection(posts.column_names) - known.keys()
        found = {name: _example(posts[name][:_ROWS_SEARCHED]) for name in wanted}
        self._keep(header, file, {name: example for name, example in found.items() if example})

    def add(self, other: "Understanding") -> None:
        for header, (file, examples) in other.tables.items():
            self._keep(header, file, examples)
        self.unread_values += other.unread_values

    def lines(self) -> Iterator[str]:
        for name in POST.names:
            if found := [values for values in self.unread_values if values.name == name]:
                number = sum(values.number for values in found)
                yield f"Unreadable {name}: {number:,}, as in {found[0].example}"
        for header, (file, examples) in self.tables.items():
            encoding = "" if header.encoding == UTF_8 else f", read as {header.encoding}"
            yield f"Columns of {PurePath(file).name}{encoding}:"
            rows = _rows(header, examples)
            widths = [max((len(row[place]) for row in rows), default=0) for place in (0, 1)]
            for name, column, example in rows:
                yield f"  {name:<{widths[0]}}  from {column:<{widths[1]}}  {example}".rstrip()
            if header.unread:
                more = len(header.unread) - _MOST_UNREAD
                names = ", ".join(map(_shortened, header.unread[:_MOST_UNREAD]))
                yield f"  Not read: {names}{f' and {more:,} more' if more > 0 else ''}"

    def _keep(self, header: Header, file: str, examples: dict[str, str]) -> None:
        if header in self.tables or len(self.tables) < _MOST_HEADERS:
            known = self.tables.setdefault(header, (file, {}))[1]
            known |= examples | known


class Details(dict[str, Any]):
    """Ingest's counts, which `runs` stores. The examples are only shown: their posts may be removed later."""

    understanding: Understanding
    near_ids: list[str]  # lines on the ids that a takedown list may have meant


def _rows(header: Header, examples: Mapping[str, str]) -> list[tuple[str, str, str]]:
    columns = dict(header.read)
    if numbered := [column for name, column in sorted(header.read) if name.startswith(NUMBERED)]:
        columns.setdefault("tags", " to ".join(dict.fromkeys([numbered[0], numbered[-1]])))
    if "tag" in columns:
        columns["tags"] = f"{columns.pop('tag')}, a row for each tag"
    if "tags" not in columns and "text" in columns:
        columns["tags"] = f"the hashtags in {columns['text']}"
    if "more_tags" in columns and "tags" in columns:
        columns["tags"] += f", and {columns['more_tags']}"
    return [
        (name, _shortened(column), "" if name in PRIVACY else examples.get(name, "(no value)"))
        for name in (*POST.names, *PRIVACY)
        if (column := columns.get(name))
    ]


def _example(column: pa.ChunkedArray) -> str:
    given = (
        pc.greater(pc.list_value_length(column), 0) if pa.types.is_list(column.type) else column.is_valid()
    )
    if (row := pc.index(given, True).as_py()) < 0:
        return ""
    value = column[row].as_py()
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds")
    return _shortened(", ".join(value) if isinstance(value, list) else str(value))


def _shortened(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _EXAMPLE_CHARACTERS else f"{text[: _EXAMPLE_CHARACTERS - 3]}..."
