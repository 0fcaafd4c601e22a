"""CSV and its kin, as people save them."""

import re
from codecs import BOM_UTF8
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.csv

from tagmill.decoding import UTF_8, find_encoding
from tagmill.errors import InputError
from tagmill.readers import limits, streams
from tagmill.readers.column_kinds import SAMPLE_ROWS, kinds_in_rows
from tagmill.readers.columns import Header, NoPostsError, find_header, has_privacy, require_columns
from tagmill.readers.records import RejectedRow
from tagmill.readers.rows import Rows, python_fields

_INSIDE_QUOTES = rb'[^"]*+(?:""[^"]*+)*+'
_QUOTED = rb'"%s"' % _INSIDE_QUOTES
_BACKSLASHED = re.compile(rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"', re.DOTALL)
_MOST_ROWS = 200_000  # held at once
_TAIL_BYTES = 1 << 16  # a lone quote this near to a block's end shows that no long cell is open
_SAMPLE_BYTES = 1 << 16  # of the first rows, whose values help to choose the columns
_NA = "NA"
_NEVER_NA = ("tags", "text", "licence")  # an owner or a subject can be called NA
_TRIES = 3  # at finding where a record ends by its quotes alone, before parsing the block


@dataclass(frozen=True)
class Dialect:
    """Where records and cells end. A quote that is not closed at the end of a cell is a plain character,
    so that one stray quote cannot swallow the rows below it."""

    separator: bytes

    @cached_property
    def _cell(self) -> bytes:
        stop = re.escape(self.separator) + rb"\r\n"
        return rb"(?: *+%s *+(?![^%s])|[^%s]*+)" % (_QUOTED, stop, stop)

    def records(self, data: bytes) -> list[bytes]:
        """Each with its line end."""
        if b'"' not in data:
            return data.splitlines(keepends=True)
        cell, separator = self._cell, re.escape(self.separator)
        return re.findall(rb"(?!\Z)%s(?:%s%s)*+(?:\r\n?|\n|\Z)" % (cell, separator, cell), data)

    def complete(self, data: bytes) -> int:
        """How many bytes are surely whole records: a quote near the end may close in what follows."""
        sure = len(data) - limits.QUOTED_BYTES
        if sure <= 0:
            return 0
        cut = streams.whole_lines(data[:sure])
        for _ in range(_TRIES):
            if cut and (self.is_standard(data[:cut]) or self._is_backslashed(data[:cut])):
                return cut
            cut = streams.whole_lines(data[: max(0, data.rfind(b'"', 0, cut))])  # it may lie inside a cell
        ends = np.cumsum([0, *map(len, self.records(data))])
        cut = int(ends[ends <= sure][-1])
        for text in _quoting_styles(data[: streams.whole_lines(data)]):
            start = self.open_record(text[:cut])
            # Wait for the end of a long cell. Past a line's limit, `Delimited.blocks` watches for it.
            if start is None or len(data) - start > limits.LINE_BYTES:
                continue
            if self.closes_cell(text[cut:]) is not False:
                return start
        return cut

    def open_record(self, lines: bytes) -> int | None:
        """Where the record starts in whose quoted cell these lines end, if they do."""
        if b'"' not in lines or self.is_standard(lines):
            return None
        cell = rb'(?! *+"%s\Z)%s' % (_INSIDE_QUOTES, self._cell)
        whole = re.match(rb"(?:%s(?:%s%s)*+(?:\r\n?|\n))*+" % (cell, re.escape(self.separator), cell), lines)
        return whole.end() if whole and whole.end() < len(lines) else None

    def closes_cell(self, lines: bytes) -> bool | None:
        """Whether these lines close a quoted cell that began above them; None if later ones must tell."""
        found = re.match(rb'%s" *+(.?)' % _INSIDE_QUOTES, lines, re.DOTALL)
        return found[1] in self.separator + b"\r\n" if found else None

    def cells(self, record: bytes) -> list[bytes]:
        """Each as written, with any quotes."""
        separator = re.escape(self.separator)
        return re.findall(rb"%s(%s)" % (separator, self._cell), self.separator + record)

    def values(self, record: bytes, errors: str = "replace") -> list[str]:
        return [_unquoted(cell).decode(errors=errors) for cell in self.cells(record)]

    def is_standard(self, data: bytes) -> bool:
        """Whether every quote is where RFC 4180 puts it, so that Arrow reads the same cells as `values`."""
        text = np.frombuffer(b"\n" + data + b"\n", np.uint8)
        quotes = np.flatnonzero(text == ord('"'))
        outer = np.concatenate([text[quotes[::2] - 1], text[quotes[1::2] + 1]])
        return len(quotes) % 2 == 0 and not outer.tobytes().translate(None, b'"\r\n' + self.separator)

    def with_doubled_quotes(self, data: bytes) -> bytes:
        """Records that have a backslash before each inner quote, as Spark's do, in RFC 4180's form."""
        if not self._is_backslashed(data) or self.is_standard(data):
            return data
        return _BACKSLASHED.sub(lambda cell: _doubled(cell[0]), data)

    def _is_backslashed(self, data: bytes) -> bool:
        return any(map(self.is_standard, _quoting_styles(data)[1:]))


def _quoting_styles(data: bytes) -> list[bytes]:
    """The text as it is and, if it has a backslash before a quote, with such escapes blanked."""
    if b"\\" not in data or b'\\"' not in data:  # one byte is found far faster than two
        return [data]
    return [data, data.replace(b"\\\\", b"__").replace(b'\\"', b"__")]


def _doubled(cell: bytes) -> bytes:
    return b"\\".join(part.replace(b'\\"', b'""') for part in cell.split(b"\\\\"))


def _unquoted(cell: bytes) -> bytes:
    trimmed = cell.strip(b" ")
    return trimmed[1:-1].replace(b'""', b'"') if re.fullmatch(_QUOTED, trimmed) else cell


@dataclass(frozen=True)
class Delimited:
    """A file with a header, or some spans of it."""

    path: Path
    dialect: Dialect
    header: bytes
    header_lines: int  # with those above it
    names: list[str]
    columns: dict[str, int]
    spans: tuple[streams.Span, ...] = ()

    @classmethod
    def at_header(cls, path: Path, find: Callable[[list[list[str]]], tuple[tuple[int, ...], int]]) -> Self:
        """With no columns chosen yet. `find` gives the score and the place of the header among some rows.

        The separator and the header are found together: they are the pair with the highest score.
        """
        text = _in_utf8(streams.read_head(path))[0].removeprefix(BOM_UTF8)
        if not text.strip():
            raise NoPostsError(f"{path}: the file is empty.")
        candidates = []
        for dialect in map(Dialect, (b",", b";", b"\t", b"|")):
            records = dialect.records(text)[: limits.ROWS_ABOVE_HEADER + 1]
            score, row = find(list(map(dialect.values, records)))
            candidates.append((score, dialect, records[: row + 1]))
        _, dialect, records = max(candidates, key=lambda candidate: candidate[0])
        header = records[-1].rstrip(b"\r\n")
        names = dialect.values(header)
        if len(names) == 1:
            dialect = Dialect(b"\x1f")  # with one column, a comma can only be part of the cell
        return cls(path, dialect, header, len(b"".join(records).splitlines()), names, {})

    def blocks(self) -> Iterator[streams.Block]:
        """A quote that stays open past a line's limit is taken for a stray one, unless it closes later."""
        opened: dict[int, int] = {}  # the line of that quote's record, by the quoting style that shows it
        for block in streams.read_blocks(self.path, self.dialect.complete):
            for style, line in list(opened.items()):
                if closes := self.dialect.closes_cell(_quoting_styles(block.data)[style]):
                    raise InputError(
                        f"{self.path}, line {line}: a quoted cell is longer than "
                        f"{limits.LINE_BYTES // limits.MB} MB. Shorten it, or close its quote."
                    )
                if closes is False:
                    del opened[style]
            for style in (0, -1):
                end = _quoting_styles(block.data[block.data.rfind(b"\n", 0, -_TAIL_BYTES) + 1 :])[style]
                if style in opened or b'"' in end.replace(b'""', b""):
                    continue
                if (start := self.dialect.open_record(_quoting_styles(block.data)[style])) is not None:
                    opened[style] = block.line + streams.count_lines(block.data[:start])
            yield block

    def split(self) -> list["Delimited"]:
        spans = streams.find_spans(self.path, self.blocks())
        return [replace(self, spans=(span,)) for span in spans] or [self]

    def read(self) -> Iterator[Rows]:
        for line, data in (span.read(self.path) for span in self.spans) if self.spans else self.blocks():
            data, encoding = _in_utf8(data)
            if line == 1:
                line, data = line + self.header_lines, self.below_header(data)
            header = Header.of(self.names, self.columns)._replace(encoding=encoding)
            for piece in self._pieces(line, self.dialect.with_doubled_quotes(data)):
                rows = self._read_regular(*piece) or self._read_by_record(*piece)
                yield replace(rows, header=header, null_text=_NA)

    def below_header(self, start: bytes) -> bytes:
        return re.sub(rb"(?:[^\r\n]*+(?:\r\n?|\n|\Z)){%d}" % self.header_lines, b"", start, count=1)

    @cached_property
    def _empty_as_na(self) -> set[int]:
        """The columns in which NA without quotes is R's empty cell. Where text is quoted, that is all."""
        quotes_text = all(cell.startswith(b'"') for cell in self.dialect.cells(self.header))
        return {place for field, place in self.columns.items() if quotes_text or field in _NEVER_NA}

    def _pieces(self, line: int, data: bytes) -> Iterator[streams.Block]:
        """A block of very short lines has too many rows to hold at once."""
        if streams.count_lines(data) <= _MOST_ROWS:
            yield streams.Block(line, data)
            return
        records = self.dialect.records(data)
        for first in range(0, len(records), _MOST_ROWS):
            yield streams.Block(line, piece := b"".join(records[first : first + _MOST_ROWS]))
            line += streams.count_lines(piece)

    def _read_regular(self, line: int, data: bytes) -> Rows | None:
        """Arrow's parser, for a block in which every record is a well-formed row."""
        if (len(self.names) > 1 and self.header in data) or not self.dialect.is_standard(data):
            return None
        names = [str(position) for position in range(len(self.names))]
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
                pyarrow.csv.ParseOptions(delimiter=self.dialect.separator.decode(), ignore_empty_lines=False),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    null_values=[_NA],
                    strings_can_be_null=True,
                    quoted_strings_can_be_null=False,
                ),
            )
        except pa.ArrowInvalid:
            return None
        if len(table) == streams.count_lines(data) + (data[-1:] not in b"\r\n"):
            numbers: range | list[int] = range(line, line + len(table))
        else:
            numbers = _line_numbers(line, self.dialect.records(data))
        records: list[bytes] = []

        def original(row: int) -> str:
            records.extend(() if records else self.dialect.records(data))
            return _shown(records[row])

        fields = {}
        for field, position in self.columns.items():
            cells = table.column(position).combine_chunks()
            is_text = cells.null_count and position not in self._empty_as_na
            fields[field] = cells.fill_null(_NA) if is_text else cells
        return Rows(fields, [str(self.path)] * len(table), numbers, original)

    def _read_by_record(self, line: int, data: bytes) -> Rows:
        file, records = str(self.path), self.dialect.records(data)
        rows, kept, numbers, rejected = [], [], [], []
        for number, record in zip(_line_numbers(line, records), records, strict=True):
            if not record.strip(b" \t\r\n" + self.dialect.separator):
                continue
            if record.removeprefix(BOM_UTF8).rstrip(b"\r\n") == self.header and len(self.names) > 1:
                continue  # files joined end to end
            try:
                rows.append(self._row(record))
            except ValueError as error:
                text = "" if has_privacy(self.columns) else _shown(record)
                rejected.append(RejectedRow(file, number, str(error), text, *self._ids(record)))
            else:
                kept.append(record)
                numbers.append(number)
        columns = {field: [row[position] for row in rows] for field, position in self.columns.items()}
        fields = python_fields(columns)
        return Rows(fields, [file] * len(rows), numbers, lambda row: _shown(kept[row]), rejected)

    def _ids(self, record: bytes) -> list[str | None]:
        """What a record that cannot be read has in the columns of the post's id and the owner's."""
        cells = dict(enumerate(self.dialect.values(record)))
        return [
            cells.get(self.columns.get(name, -1), "").strip(' "') or None for name in ("post_id", "user_id")
        ]

    def _row(self, record: bytes) -> Sequence[str | None]:
        try:
            values = self.dialect.values(record, "strict")
        except UnicodeDecodeError:
            raise ValueError("not UTF-8, though other rows are") from None
        width = max(position for position, name in enumerate(self.names, 1) if name.strip())
        if len(values) < width or any(map(str.strip, values[len(self.names) :])):
            raise ValueError(f"{len(values)} cells where the header has {width}")
        # Tab-separated files are often written with no quoting at all.
        if self.dialect.separator != b"\t" and b'"' in record:
            cells = self.dialect.cells(record)
            if any(cell.startswith(b'"') and cell.count(b'"') % 2 for cell in cells):
                raise ValueError("a quote is never closed")
        if _NA in values:
            bare = {place for place, cell in enumerate(self.dialect.cells(record)) if cell == _NA.encode()}
            return [None if place in bare & self._empty_as_na else cell for place, cell in enumerate(values)]
        return values


def open_delimited(path: Path, named: Mapping[str, str]) -> Delimited:
    file = Delimited.at_header(path, lambda rows: find_header(rows, named))
    start = file.below_header(_in_utf8(streams.read_head(path))[0])[:_SAMPLE_BYTES]
    records = file.dialect.records(file.dialect.with_doubled_quotes(start))[:SAMPLE_ROWS]
    rows = map(file.dialect.values, records)
    kinds = kinds_in_rows(
        file.names, (row for row in rows if len(row) <= len(file.names) and row != file.names)
    )
    return replace(file, columns=require_columns(str(path), file.names, named, kinds))


def _in_utf8(data: bytes) -> tuple[bytes, str]:
    """With the encoding that it had. In Shift JIS, a byte of a letter can be a bar or a backslash."""
    encoding = find_encoding(data)
    return data if encoding == UTF_8 else data.decode(encoding, "replace").encode(), encoding


def _line_numbers(first: int, records: list[bytes]) -> list[int]:
    return list(accumulate(map(streams.count_lines, records), initial=first))[:-1]


def _shown(record: bytes) -> str:
    return record.rstrip(b"\r\n").decode(errors="backslashreplace")
