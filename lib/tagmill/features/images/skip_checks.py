"""What the runner asks before it runs or skips `images`. It uses no model, and Spark only for many photos."""

import hashlib
import uuid
from collections.abc import Sequence
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.fetch.spec import DOWNLOADS
from tagmill.features.images.photo_files import (
    has_rows,
    holds_removed_posts,
    map_files,
    may_analyse,
    stat_file,
)
from tagmill.features.images.spec import IMAGES
from tagmill.features.images.waiting import has_begun, leaves_waiting
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.locations import WEB_URL
from tagmill.settings import Settings
from tagmill.vision.siglip import identify

# The most that the driver checks itself: either takes about as long as starting Spark.
DRIVER_FILES, DRIVER_OBJECTS = 200_000, 5_000
_FILES = f"FROM posts WHERE NOT regexp_matches(image, '{WEB_URL}')"


def is_needed(lake: Lake, config: Settings) -> bool:
    """False for a lake without usable photos, and where the user has turned the job off."""
    if config.images.analyse == "always" or holds_removed_posts(lake):
        return True
    if config.images.analyse == "never" or (not has_begun(lake) and leaves_waiting(lake, config)):
        return False
    fetched = lake.exists(DOWNLOADS) and has_rows(lake, "FROM downloads WHERE file IS NOT NULL")
    return lake.exists(IMAGES) or fetched or _has_files(lake)


def watch(lake: Lake, config: Settings) -> list[Any]:
    """What the job's result depends on, besides tables and settings."""
    analysing = may_analyse(lake, config)
    if (
        analysing
        and lake.exists(IMAGES)
        and has_rows(lake, "FROM images WHERE content IS NULL AND stamp IS NOT NULL")
    ):
        return [uuid.uuid4().hex]  # a transient failure is always retried
    digest = _stat_files(lake).digest if analysing and config.images.watch_files else 0
    return [analysing, identify(config.images.model), digest, leaves_waiting(lake, config)]


class _Stamps(NamedTuple):
    found: int
    digest: int  # a sum, which has no order


def _has_files(lake: Lake) -> bool:
    first = lake.connect().sql(f"SELECT image {_FILES} LIMIT 1").fetchall()
    return bool(first) and bool(stat_file(first[0][0]).stamp or _stat_files(lake).found)


def _stat_files(lake: Lake) -> _Stamps:
    """Check the file of every post: in Spark's tasks, unless there are few."""
    db = lake.connect()
    [(files, objects)] = db.sql(
        f"SELECT count(*), count(*) FILTER (contains(image, '://')) {_FILES}"
    ).fetchall()
    if files > DRIVER_FILES or objects > DRIVER_OBJECTS:
        parts = lake.scan(POSTS, ["image"]).map(_stamp_posts).collect()
    else:
        parts = [_stamp([image for (image,) in db.sql(f"SELECT image {_FILES}").fetchall()])]
    return _Stamps(sum(part.found for part in parts), sum(part.digest for part in parts))


def _stamp_posts(posts: pa.Table) -> _Stamps:
    images = posts["image"]
    return _stamp(images.filter(pc.invert(pc.match_substring_regex(images, WEB_URL))).to_pylist())


def _stamp(images: Sequence[str]) -> _Stamps:
    stamps = [status.stamp for status in map_files(stat_file, images)]
    files = (repr(file).encode() for file in zip(images, stamps, strict=True))
    digests = (hashlib.blake2b(file, digest_size=8).digest() for file in files)
    return _Stamps(sum(map(bool, stamps)), sum(map(int.from_bytes, digests)))
