"""YFCC100M: tab-separated lines without a header, whose text is form-encoded."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from urllib.parse import unquote_plus

from tagmill.errors import cause
from tagmill.features.ingest.exports.flickr_api import SITE, caption
from tagmill.features.ingest.exports.listing import Listing
from tagmill.features.ingest.exports.part import PART_BYTES, Reading, Row, rejected
from tagmill.features.ingest.exports.text import blocks, lines
from tagmill.readers.limits import LINE_BYTES
from tagmill.readers.records import RawPost
from tagmill.readers.streams import is_compressed

# An id and an owner, perhaps with a line number and a hash, on a line of 23 columns or more.
SIGNATURE = re.compile(r'^"?\d+"?\t(?:"?\d+"?\t[\w"]*\t)?"?\d+@N\d\d"?(?:\t[^\t\n]*){21}', re.MULTILINE)


def claim(listing: Listing) -> Iterator[Reading]:
    named = listing.take(listing.find(r"yfcc100m_dataset(?:-\d+)?(?:\.bz2|\.gz)?"))
    for file in named + listing.take_starting_like(SIGNATURE):
        size = file.stat().st_size
        if size <= PART_BYTES or is_compressed(file):
            yield Reading(SITE, file, read, size)
        else:
            for start in range(0, size, PART_BYTES):
                yield Reading(SITE, file, partial(read_range, start=start, size=PART_BYTES), PART_BYTES)


def read(file: Path) -> Iterator[Row]:
    return _rows(blocks(file), file, str(file))


def read_range(file: Path, start: int, size: int) -> Iterator[Row]:
    """The lines that begin within these bytes of a plain file."""
    with file.open("rb") as stream:
        if start:
            stream.seek(start - 1)
            stream.readline(LINE_BYTES)
        data = stream.read(max(0, start + size - stream.tell()))
        rest = stream.readline(LINE_BYTES + 1) if data and not data.endswith(b"\n") else b""
    # The number of lines before `start` is not known, so rows count from there and the name says so.
    return _rows([data, rest], file, f"{file}[from byte {start}]")


def _rows(data: Iterable[bytes], file: Path, name: str) -> Iterator[Row]:
    row: Row | None
    for number, line in enumerate(filter(bytes.strip, lines(data, file, LINE_BYTES)), 1):
        try:
            # A quote in the data is %22, so a bare one is a spreadsheet's.
            row = _post([cell.strip(' "') for cell in line.decode("utf-8-sig").strip().split("\t")])
        except ValueError as error:
            row = rejected(cause(error), line.decode(errors="replace").strip())
        if row:
            row.file, row.row = name, number
            yield row


def _post(cells: list[str]) -> RawPost | None:
    if len(cells) == 25:
        cells = [cells[1], *cells[3:]]
    if len(cells) != 23:
        raise ValueError(f"YFCC100M has 23 or 25 tab-separated columns, not {len(cells)}")
    photo_id, owner, _, taken, uploaded, _, title, description, tags, _, east, north, _, _, url, licence = (
        cells[:16]
    )
    if not photo_id.isdigit() or cells[22] not in ("0", "1"):
        raise ValueError("the line does not start with a photo's id and end with 0 (photo) or 1 (video)")
    if cells[22] == "1":
        return None
    return RawPost(
        post_id=photo_id,
        user_id=owner or None,
        text=caption(unquote_plus(title), unquote_plus(description)),
        tags=[unquote_plus(tag) for tag in tags.split(",") if tag],  # a comma inside a tag is still %2C
        taken_at=None if taken == "null" else taken,
        uploaded_at=uploaded,
        latitude=north,
        longitude=east,
        licence=licence or None,
        image=url or None,
    )
