"""The posts' photo files: where each is, whether it has changed, and whether it may be analysed."""

import hashlib
import stat
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.features.fetch.spec import DOWNLOADS
from tagmill.features.images.spec import DRAFTS, IMAGES, NOT_ANALYSED, NOT_ASKED, NOT_FETCHED
from tagmill.features.images.waiting import scan_chosen
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.locations import REQUESTS_AT_ONCE, WEB_URL, is_local, locate
from tagmill.settings import Settings
from tagmill.spark.batches import Batches, cogroup
from tagmill.spark.joins import by_text, mark_posts
from tagmill.vision.siglip import has_vision

MOST_BYTES = 256 << 20
PHOTOS_WORTH_KEEPING = 20  # fewer are analysed again in moments
FILES = pa.schema((name, pa.string()) for name in ("post_id", "image", "stamp", "content", "error"))

Result = TypeVar("Result")


class FileStatus(NamedTuple):
    """The columns of `images` about a file. A `stamp` without `content` marks a transient failure."""

    stamp: str | None = None
    content: str | None = None
    error: str | None = None


def identify_files(photos: pa.Table, seen: pa.Table | None, trust_seen: bool = False) -> pa.Table:
    """Add each file's `stamp` (its size and times) and digest. One that was `seen` unchanged is not read.

    With `trust_seen`, a file that was seen is assumed unchanged, even if it is out of reach now.
    A file is left unread if it was not seen, and `is_chosen` is false for all of its posts.
    """
    known = {}
    if seen is not None:
        images, stamps, contents = (seen[name].to_pylist() for name in ("image", "stamp", "content"))
        known = dict(zip(zip(images, stamps, strict=True), contents, strict=True))
    found = {image: FileStatus(stamp, content) for (image, stamp), content in known.items() if trust_seen}
    files = photos.filter(photos["error"].is_null())
    if "is_chosen" in files.column_names:
        chosen = {*files.filter(files["is_chosen"])["image"].to_pylist(), *(image for image, _ in known)}
        found |= dict.fromkeys(set(files["image"].to_pylist()) - chosen, FileStatus(error=NOT_ANALYSED))
    images = sorted(set(files["image"].to_pylist()) - found.keys())
    found |= dict(zip(images, map_files(partial(_identify, known), images), strict=True))
    rows = [
        row | found.get(row["image"], FileStatus(error=row["error"]))._asdict() for row in photos.to_pylist()
    ]
    return pa.Table.from_pylist(rows, FILES)


def map_files(visit: Callable[[str], Result], images: Sequence[str]) -> list[Result]:
    """Visit the files, many at once if that means waiting for an object store."""
    if all(map(is_local, images)):
        return list(map(visit, images))
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
        return list(threads.map(visit, images))


def stat_file(image: str) -> FileStatus:
    """The file's size and times, which change when the file does, or why it cannot be a photo."""
    try:
        file = locate(image)
        status = file.stat()
    except Exception as error:  # every object store has errors of its own
        return FileStatus(error=_cause(error))
    if not stat.S_ISREG(status.st_mode):
        return FileStatus(error="it is not a file")
    if status.st_size > MOST_BYTES:
        return FileStatus(error=f"the file is larger than {MOST_BYTES >> 20} MiB")
    if is_local(file):  # the change time moves even when a copy restores the modification time
        return FileStatus(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return FileStatus(f"{status.st_size} {status.version}")  # type: ignore[attr-defined]


def read_again(image: str, content: str) -> bytes | None:
    """The file's bytes, unless they are no longer those of that digest."""
    try:
        data = locate(image).read_bytes()
    except Exception:
        return None
    return data if _digest(data) == content else None


def _identify(known: dict[tuple[str, str], str], image: str) -> FileStatus:
    found = stat_file(image)
    if found.stamp is None:
        return found
    try:
        return FileStatus(found.stamp, known.get((image, found.stamp)) or _digest(locate(image).read_bytes()))
    except Exception as error:
        return FileStatus(None if isinstance(error, PermissionError) else found.stamp, error=_cause(error))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def _cause(error: Exception) -> str:
    if isinstance(error, FileNotFoundError):
        return "the file is missing"
    return f"the file cannot be read: {getattr(error, 'strerror', None) or error}"


def locate_photos(lake: Lake, parts: int, choosing: bool) -> Batches:
    """Rows of post_id, image and error, in which a URL is replaced by the file that was fetched from it.

    With `choosing`, `is_chosen` marks the photos that are to be looked at.
    """
    posts = lake.scan(POSTS, ["post_id", "image"]).map(lambda rows: rows.filter(rows["image"].is_valid()))
    if choosing:
        posts = mark_posts(posts, scan_chosen(lake), "is_chosen", parts)
    resolve = partial(_resolve, str(lake.root))
    if not lake.rows(DOWNLOADS):
        return posts.map(lambda rows: resolve((rows, None)))
    downloads = lake.scan(DOWNLOADS, ["url", "status", "file"])
    downloads = downloads.map(lambda rows: rows.rename_columns(["image", "status", "file"]))
    return cogroup(posts, downloads, by_text("image"), parts).map(resolve)


def _resolve(root: str, sides: tuple[pa.Table, pa.Table | None]) -> pa.Table:
    posts, downloads = sides
    status = file = nothing = pa.nulls(len(posts), pa.string())
    if downloads is not None:
        asked = downloads.take(pc.index_in(posts["image"], downloads["image"].combine_chunks()))
        status, file = asked["status"], asked["file"]
    image = pc.coalesce(pc.binary_join_element_wise(root.rstrip("/"), file, "/"), posts["image"])
    why = pc.binary_join_element_wise(NOT_FETCHED, status.fill_null(NOT_ASKED), ": ")
    error = pc.if_else(pc.match_substring_regex(image, WEB_URL), why, nothing)
    return posts.drop_columns("image").append_column("image", image).append_column("error", error)


def require_earlier_files(lake: Lake, files: Batches, most_missing: float) -> None:
    """Refuse to go on if too many of the files that were read before are gone."""
    query = "SELECT count(content) FROM images SEMI JOIN (FROM posts WHERE image NOT NULL) USING (post_id)"
    if (before := lake.connect().sql(query).fetchall()[0][0]) < PHOTOS_WORTH_KEEPING:
        return
    now = files.map(lambda rows: pc.count(rows["content"]).as_py()).sum()
    if before - now > most_missing * before:
        raise InputError(
            f"Only {now:,} photos can be read, of {before:,} before, so their results are left as they are. "
            "Is their disk mounted? If they are gone for good, add --set images.most_missing=1."
        )


def may_analyse(lake: Lake, config: Settings) -> bool:
    """`forget` only deletes, so it must not wait for new photos to be analysed."""
    return config.images.analyse != "never" and has_vision() and not lake.is_forgetting


def holds_removed_posts(lake: Lake) -> bool:
    """Whether results may be left of posts that are gone. Those must go, whatever the settings say."""
    if lake.is_forgetting and any((lake.root / DRAFTS).glob("*")):
        return True
    return lake.exists(IMAGES) and has_rows(lake, "FROM images ANTI JOIN posts USING (post_id)")


def has_rows(lake: Lake, query: str) -> bool:
    return bool(lake.connect().execute(f"SELECT 1 {query} LIMIT 1").fetchall())
