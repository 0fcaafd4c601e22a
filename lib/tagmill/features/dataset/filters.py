"""The checks that look at one photo at a time, and how any check leaves a photo out."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.dataset.spec import (
    BLURRED,
    LICENCE,
    NOT_FETCHED,
    NOT_LOOKED_AT,
    SMALL,
    SPLITS,
    UNREADABLE,
    DatasetSettings,
)
from tagmill.features.images.spec import IMAGES, NOT_ANALYSED
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.locations import WEB_URL
from tagmill.spark.batches import Batches, hash_text
from tagmill.spark.joins import left_join, owner_keys
from tagmill.text.licences import allow

IMAGE_COLUMNS = ["image", "width", "height", "blur", "sharpness", "kind", "duplicate_group", "error"]


def scan_posts(lake: Lake) -> Batches:
    """The posts' columns that the set needs, with `image` named `address`."""
    columns = ["post_id", "user_id", "licence", "source"]
    return lake.scan(POSTS, [*columns, "image"]).map(lambda rows: rows.rename_columns([*columns, "address"]))


def scan_photos(lake: Lake, parts: int) -> Batches:
    """Each post with its photo's measures, and the split that it has had."""
    posts = scan_posts(lake)
    for table, columns in ((IMAGES, ["post_id", *IMAGE_COLUMNS]), (SPLITS, SPLITS.names)):
        schema = table.arrow.empty_table().select(columns).schema
        posts = left_join(posts, lake.scan(table, columns), schema, parts)
    return posts


def screen(posts: pa.Table, settings: DatasetSettings, owners_together: bool) -> pa.Table:
    """From the rows of `scan_photos` to candidates, with a `reason` for those that fail a check."""
    posts = posts.filter(pc.field("address").is_valid() | pc.field("split").is_valid())
    key, group = hash_text(posts["post_id"]), pc.coalesce(posts["duplicate_group"], posts["post_id"])
    photos = pa.table(
        {
            "post_id": posts["post_id"],
            "key": key,
            "owner": owner_keys(posts),
            "unit": owner_keys(posts) if owners_together else ~key,
            "group": hash_text(group),
            "names_group": pc.equal(group, posts["post_id"]),
            "sharpness": posts["sharpness"].fill_null(0),
            "image": pc.if_else(
                posts["address"].is_valid(), pc.coalesce(posts["image"], posts["address"]), None
            ),
            "previous_split": posts["split"],
            "reason": pa.nulls(len(posts), pa.string()),
        }
    )
    is_unread = pc.or_(posts["error"].is_valid(), posts["width"].is_null())
    is_url = pc.match_substring_regex(photos["image"], WEB_URL)
    is_other_kind = pc.invert(pc.is_in(posts["kind"].fill_null("photo"), pa.array(settings.kinds)))
    for failing, reason in (
        (pc.and_(is_unread, is_url), NOT_FETCHED),
        (pc.equal(posts["error"], NOT_ANALYSED), NOT_LOOKED_AT),
        (is_unread, UNREADABLE),
        (is_other_kind, posts["kind"]),
        (pc.less(pc.min_element_wise(posts["width"], posts["height"]), settings.min_side), SMALL),
        (pc.greater(posts["blur"], pa.scalar(settings.max_blur, pa.float32())), BLURRED),
        (~allow(posts["licence"], settings.licences), LICENCE),
    ):
        photos = leave_out(photos, failing, reason)
    return photos


def is_included(photos: pa.Table) -> np.ndarray:
    """The photos that no check has left out so far."""
    return photos["reason"].is_null().to_numpy()


def leave_out(photos: pa.Table, failing: np.ndarray | pa.ChunkedArray, reason: str | pa.Array) -> pa.Table:
    """Give `reason` to the failing photos that have none yet. A null in `failing` is no failure."""
    given = pc.if_else(failing, reason, pa.scalar(None, pa.string()))
    return with_columns(photos, reason=pc.coalesce(photos["reason"], given))


def with_columns(table: pa.Table, **columns: np.ndarray | pa.Array | pa.ChunkedArray) -> pa.Table:
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | columns)
