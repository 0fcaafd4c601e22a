"""Photos' files: whether one has changed, and what it holds."""

import hashlib
import stat
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeVar

import pyarrow as pa

from tagmill.locations import is_local, locate

MOST_BYTES = 256 << 20
REQUESTS_AT_ONCE = 16
FILES = pa.schema((name, pa.string()) for name in ("post_id", "image", "stamp", "content", "error"))

Result = TypeVar("Result")


class Found(NamedTuple):
    """A stamp without content marks a failure that may pass, such as a timeout."""

    stamp: str | None = None
    content: str | None = None
    error: str | None = None


def identify_files(photos: pa.Table, seen: pa.Table | None, trusting: bool = False) -> pa.Table:
    """Give each post's `image` a stamp and a digest. A file that was `seen` with its stamp is not read.

    With `trusting`, one that was seen is taken to be as it was, even if it is out of reach now.
    """
    known = {}
    if seen is not None:
        images, stamps, contents = (seen[name].to_pylist() for name in ("image", "stamp", "content"))
        known = dict(zip(zip(images, stamps, strict=True), contents, strict=True))
    found = {image: Found(stamp, content) for (image, stamp), content in known.items() if trusting}
    images = sorted(set(photos.filter(photos["error"].is_null())["image"].to_pylist()) - found.keys())
    found |= dict(zip(images, for_each(partial(_identify, known), images), strict=True))
    rows = [row | found.get(row["image"], Found(error=row["error"]))._asdict() for row in photos.to_pylist()]
    return pa.Table.from_pylist(rows, FILES)


def for_each(visit: Callable[[str], Result], images: Sequence[str]) -> list[Result]:
    """Visit the files, many at once if that means waiting for an object store."""
    if all(map(is_local, images)):
        return list(map(visit, images))
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
        return list(threads.map(visit, images))


def look_at(image: str) -> Found:
    """The file's stamp, which changes when the file does, or why it cannot be a photo."""
    try:
        file = locate(image)
        status = file.stat()
    except Exception as error:  # every object store has errors of its own
        return Found(error=_cause(error))
    if not stat.S_ISREG(status.st_mode):
        return Found(error="it is not a file")
    if status.st_size > MOST_BYTES:
        return Found(error=f"the file is larger than {MOST_BYTES >> 20} MiB")
    if is_local(file):  # the change time moves even when a copy restores the modification time
        return Found(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    info = status.as_info()  # type: ignore[attr-defined]
    return Found(f"{status.st_size} {info.get('ETag') or info.get('etag') or status.st_mtime}")


def read_again(image: str, content: str) -> bytes | None:
    """The file's bytes, unless they are no longer those of that digest."""
    try:
        data = locate(image).read_bytes()
    except Exception:
        return None
    return data if _digest(data) == content else None


def _identify(known: dict[tuple[str, str], str], image: str) -> Found:
    found = look_at(image)
    if found.stamp is None:
        return found
    try:
        return Found(found.stamp, known.get((image, found.stamp)) or _digest(locate(image).read_bytes()))
    except Exception as error:
        return Found(None if isinstance(error, PermissionError) else found.stamp, error=_cause(error))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _cause(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "the file is missing"
    return f"the file cannot be read: {getattr(error, 'strerror', None) or error}"
