"""A post's photo, always drawn anew as a JPEG: nothing of the file but its pixels leaves the server."""

import io
from collections.abc import Iterator
from contextlib import suppress

from tagmill.locations import locate
from tagmill.serving.errors import HttpError, not_in_lake
from tagmill.serving.snapshot import Snapshot, cached_per_snapshot
from tagmill.vision.decoder import BrokenPhoto, decode_photo

SIDES = {"small": 480, "large": 1600}  # the longer one, at most
FILE_BYTES = 200 * 2**20


@cached_per_snapshot(256)
def render_photo(snapshot: Snapshot, post_id: str, size: str) -> bytes:
    for data in _copies(snapshot, post_id):
        with suppress(BrokenPhoto):
            return draw(data, size)
    raise HttpError(404, f"Post {post_id} has no photo that can be read.")


def draw(data: bytes, size: str) -> bytes:
    side = SIDES[size]
    picture, drawn = decode_photo(data, side * 2 // 3), io.BytesIO()
    picture.thumbnail((side, side))
    picture.save(drawn, "JPEG", quality=85)
    return drawn.getvalue()


def _copies(snapshot: Snapshot, post_id: str) -> Iterator[bytes]:
    """The photo's file and, for when that has been moved, the thumbnail that the lake keeps."""
    found = snapshot.select("SELECT read_file, fetched_file, own_file FROM cards WHERE post_id = ?", post_id)
    if not found:
        raise not_in_lake(post_id)
    read, fetched, own = found[0].values()
    for file in (read and locate(read), fetched and snapshot.lake.root / fetched, own and locate(own)):
        with suppress(OSError):
            if file and file.is_file() and file.stat().st_size <= FILE_BYTES:
                yield file.read_bytes()
    for row in snapshot.select("SELECT thumbnail FROM images WHERE post_id = ?", post_id):
        yield row["thumbnail"]
