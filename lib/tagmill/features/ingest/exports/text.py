"""An export's text: its start, its blocks or its lines, none ever longer than a stated limit."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from tagmill.errors import InputError
from tagmill.features.ingest.exports.part import DAMAGE
from tagmill.readers.limits import MB
from tagmill.readers.streams import read_bytes

HEAD_BYTES = 16 << 10
BLOCK_BYTES = 64 << 10  # small, because a file that is cut short loses its last block
SIDE_FILE_BYTES = 16 * MB


def blocks(file: Path, size: int = BLOCK_BYTES) -> Iterator[bytes]:
    """The file's text as UTF-8. Damage is raised as itself, so that it costs one file and not the run."""
    try:
        yield from read_bytes(file, size)
    except InputError as error:
        raise error.__cause__ or error from None


def lines(data: Iterable[bytes], file: Path, limit: int) -> Iterator[bytes]:
    """Each with its end."""
    pending = bytearray()
    for block in data:
        for piece in block.splitlines(keepends=True):
            pending += piece
            if len(pending) > limit:
                raise InputError(
                    f"{file}: a line is over the limit of {limit // MB} MB. Write one post a line, "
                    "or download the file again if it is damaged."
                )
            if piece.endswith((b"\n", b"\r")):
                yield bytes(pending)
                pending.clear()
    if pending:
        yield bytes(pending)


def head(file: Path) -> str:
    """The start of a file, to recognise it by. One that cannot be read is left for others to report."""
    try:
        return next(blocks(file, HEAD_BYTES), b"").decode("utf-8-sig", "replace")
    except DAMAGE:
        return ""


def small_text(file: Path) -> str:
    return b"".join(blocks(small(file))).decode("utf-8-sig")


def small(file: Path) -> Path:
    """A file of one photo's tags, once it is known to be small enough to read whole."""
    if file.stat().st_size > SIDE_FILE_BYTES:
        raise InputError(
            f"{file}: over {SIDE_FILE_BYTES // MB} MB, the limit for a file of one photo's tags. "
            "Move it out of the folder."
        )
    return file
