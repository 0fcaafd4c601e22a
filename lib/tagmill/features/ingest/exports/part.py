"""The files of an export, grouped into parts that one task reads."""

import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import msgspec

from tagmill.errors import cause
from tagmill.readers.limits import MB, REJECTED_CHARACTERS
from tagmill.readers.records import WHOLE_FILE, RawPost, RejectedRow
from tagmill.readers.rows import as_text

Row = RawPost | RejectedRow

PART_BYTES = 32 * MB
SMALL_FILE_BYTES = 16 << 10  # what opening a file is counted as, so a part holds 2,048 files at most
# Only recent releases of msgspec make its DecodeError a ValueError.
DAMAGE = (OSError, EOFError, ValueError, RecursionError, msgspec.DecodeError, lzma.LZMAError, zlib.error)


class Reading(NamedTuple):
    """A file, and the function that reads it. `size` is given where files can be large."""

    site: str
    file: Path
    rows: Callable[[Path], Iterable[Row]]
    size: int = SMALL_FILE_BYTES


@dataclass(frozen=True)
class Part:
    """Some files of one site. It pickles, and reads nothing until asked."""

    site: str
    readings: tuple[Reading, ...]

    @property
    def files(self) -> tuple[Path, ...]:
        return tuple(reading.file for reading in self.readings)

    @property
    def size(self) -> int:
        """Roughly the bytes to parse."""
        return sum(reading.size for reading in self.readings)

    def read(self) -> Iterator[Row]:
        for reading in self.readings:
            name, last = as_text(str(reading.file)) or "", 0
            try:
                for row in reading.rows(reading.file):
                    row.file, last = row.file or name, row.row
                    yield row
            except DAMAGE as error:
                row_number, lost = (last + 1, "the rest of the file") if last else (WHOLE_FILE, "the file")
                yield RejectedRow(name, row_number, f"{lost} cannot be read: {cause(error)}", "")


def into_parts(readings: Iterable[Reading]) -> list[Part]:
    """Parts of about equal work, each of one site."""
    parts = []
    for site, of_site in groupby(readings, key=attrgetter("site")):
        batches: list[list[Reading]] = []
        room = 0
        for reading in of_site:
            cost = max(reading.size, SMALL_FILE_BYTES)
            if cost > room:
                batches.append([])
                room = PART_BYTES
            batches[-1].append(reading)
            room -= cost
        parts += [Part(site, tuple(batch)) for batch in batches]
    return parts


def rejected(reason: str, text: str = "", row: int = WHOLE_FILE) -> RejectedRow:
    """A rejection, to which `Part.read` adds the file."""
    return RejectedRow("", row, reason, text[:REJECTED_CHARACTERS])
