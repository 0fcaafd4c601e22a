"""Which files an ingest looks at. Importing this costs nothing: no Spark, no Arrow."""

import os
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from tagmill.errors import InputError
from tagmill.locations import is_local, list_objects, locate
from tagmill.stores.paths import Status

DELTA_LOG = "_delta_log"
# A store dates an object by its upload, so there an unpacked archive has its own time in its name.
UNPACKED_AT = re.compile(r"^\w+://.*/_archives/[^/]*@(\d+)/")
_LAKE_MARK = "_tagmill"
_LEFTOVERS = (".", "~$", "__MACOSX", "_temporary")  # of systems, editors and unfinished Spark jobs
# The thumbnails, bins and snapshots of Synology, QNAP and Windows.
_SYSTEM_NAMES = re.compile(
    r"@eaDir|@tmp|@Recycle|@Recently-Snapshot|\$RECYCLE\.BIN|System Volume Information|"
    r"Thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)
# Synology's too, unless instaloader searched for that hashtag. Its files have _UTC in their names.
_HASHTAG_NAMES = ("#recycle", "#snapshot")


def list_files(paths: Iterable[str | Path], skip: Path | None = None) -> list[Path]:
    """Every file at or under the paths, in a fixed order. Of a Delta table, only the log is listed.

    `skip` is a folder not to enter: the lake, which people often keep beside their input.
    """
    found: list[str] = []
    for path in map(absolute, paths):
        if not is_local(path):
            found += _objects(path, skip)
        elif path.is_dir():
            found += _walk(str(path), str(absolute(skip)) if skip else None)
        elif path.is_file():
            found.append(str(path))
        else:
            raise InputError(f"{path}: no such file or folder.")
    return [locate(name) for name in dict.fromkeys(found)]


def describe_files(paths: Iterable[str], skip: Path | None = None) -> list[tuple[object, ...]]:
    """Values that change when any of the files does."""
    facts: list[tuple[object, ...]] = []
    for path in map(locate, paths):
        if is_local(path):
            # The change time moves even when a copy keeps the size and restores the modification time.
            found = ((str(file), file.stat()) for file in list_files([path], skip))
            facts += [
                (name, status.st_size, status.st_mtime_ns, status.st_ctime_ns) for name, status in found
            ]
        else:
            facts += [(name, about.st_size, about.version) for name, about in _objects(path, skip).items()]
    return facts


def absolute(path: str | Path) -> Path:
    """One spelling for each path. A linked file keeps its own name, whose ending tells its format."""
    path = locate(path)
    if not is_local(path):
        return path
    return path.resolve() if path.is_dir() else path.parent.resolve() / path.name


def _objects(prefix: Path, skip: Path | None) -> dict[str, Status]:
    """What `_walk` would find, from one listing of the store."""
    if not (objects := list_objects(prefix)):
        raise InputError(f"{prefix}: no such file or folder.")
    start = len(str(prefix).rstrip("/"))

    def holding(folder: str) -> tuple[str, ...]:
        return tuple({name[: at + 1] for name in objects if (at := name.find(f"/{folder}/", start)) >= 0})

    lakes, tables = (*holding(_LAKE_MARK), *([f"{skip}/"] if skip else [])), holding(DELTA_LOG)
    return {
        name: about
        for name, about in objects.items()
        if not name.startswith(lakes)
        and (f"/{DELTA_LOG}/" in name or not name.startswith(tables))
        and not any(_is_leftover(part, above) for above, part in pairwise(name[start:].split("/")))
    }


def _is_leftover(name: str, folder: str) -> bool:
    if folder in _HASHTAG_NAMES and "_UTC" not in name:
        return True
    return name.startswith(_LEFTOVERS) or bool(_SYSTEM_NAMES.fullmatch(name))


def _walk(folder: str, skip: str | None, name: str = "") -> Iterator[str]:
    """`name` is the folder's own, unless it is the one that the user gave."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from error
    for entry in [entry for entry in entries if entry.name == DELTA_LOG] or entries:
        if _is_leftover(entry.name, name) or entry.path == skip:
            continue
        if entry.is_dir(follow_symlinks=False):
            if not Path(entry.path, _LAKE_MARK).exists():  # another lake's tables are no posts
                yield from _walk(entry.path, skip, entry.name)
        elif entry.is_file():
            yield entry.path
