"""A sighting is an image in one post of one event: the post's own, or one on a page that it links to."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.batches import Batches, pair_up, regroup
from tagmill.events.gathering import by, joined
from tagmill.events.pages import BANNERS, find_links

OWN_COLUMNS = ["post_id", "duplicate_group", "width", "height", "kind", "sharpness"]
PAGE_COLUMNS = ["page", "image", "content", "kind", "sharpness"]
COPY_COLUMNS = [
    "content",
    "width",
    "height",
    "phash",
    "mirrored_phash",
    "sharpness",
    "kind",
    "embedding",
    "thumbnail",
]

SIGHTINGS = pa.schema(
    {
        "event": pa.string(),
        "post_id": pa.string(),
        "owner": pa.int64(),
        "page": pa.string(),
        "image": pa.string(),
        "duplicate_group": pa.string(),
        "usable": pa.bool_(),  # a photo, of a size to show
        "is_photo": pa.bool_(),
        "sharpness": pa.float32(),
    }
)
_POSTED = ["event", "post_id", "owner"]


def own_sightings(posts: Batches, images: Batches, min_side: int, parts: int) -> Batches:
    """`posts` has a row for each post and event, and `images` has OWN_COLUMNS."""
    readable = images.map(lambda rows: rows.filter(rows["duplicate_group"].is_valid()))
    shown = joined(posts.map(lambda rows: rows.select(_POSTED)), readable, "post_id", parts)
    return shown.map(partial(_own, min_side))


def page_sightings(posts: Batches, page_images: Batches, parts: int) -> Batches:
    """`page_images` has PAGE_COLUMNS, and only the images that were taken."""
    links = posts.map(lambda rows: find_links(rows, _POSTED))
    return joined(links, page_images, "page", parts).map(
        lambda rows: _sightings(rows.append_column("duplicate_group", page_groups(rows)), True)
    )


def page_groups(page_images: pa.Table) -> pa.ChunkedArray:
    """Until near-copies are sought, a page's image is one group with the files that have its bytes."""
    return pc.binary_join_element_wise("page", page_images["content"], ":")


def regrouped(sightings: Batches, groups: Batches, parts: int) -> Batches:
    """Rename each group that is a `post_id` of `groups` to its `duplicate_group` there."""

    def rename(sides: tuple[pa.Table, pa.Table | None]) -> pa.Table:
        rows, names = sides
        if names is None:
            return rows
        new = names["new"].take(pc.index_in(rows["duplicate_group"], names["duplicate_group"]))
        place = SIGHTINGS.get_field_index("duplicate_group")
        return rows.set_column(place, "duplicate_group", pc.coalesce(new, rows["duplicate_group"]))

    names = groups.map(
        lambda rows: pa.table({"duplicate_group": rows["post_id"], "new": rows["duplicate_group"]})
    )
    return pair_up(sightings, names, by("duplicate_group"), parts).map(rename)


def with_spread(sightings: Batches, parts: int) -> Batches:
    """Add each image's `events`, its `all_posts` in them, and whether most of its copies are `photos`."""
    return regroup(sightings, by("duplicate_group"), parts).map(spread)


def spread(sightings: pa.Table) -> pa.Table:
    groups = sightings.group_by("duplicate_group", use_threads=False).aggregate(
        [("event", "count_distinct"), ("post_id", "count_distinct"), ("is_photo", "mean")]
    )
    groups = groups.take(pc.index_in(sightings["duplicate_group"], groups["duplicate_group"]))
    return (
        sightings.append_column("events", groups["event_count_distinct"])
        .append_column("all_posts", groups["post_id_count_distinct"])
        .append_column("photos", pc.greater_equal(groups["is_photo_mean"], 0.5))
    )


def _own(min_side: int, rows: pa.Table) -> pa.Table:
    # Sites and data sets shrink photos to a box, so here it is the longer side that must be long enough.
    width, height = (rows[side].to_numpy().astype(np.int64) for side in ("width", "height"))
    is_advert = np.isin(width << 32 | height, [wide << 32 | high for wide, high in BANNERS])
    for name in ("page", "image"):
        rows = rows.append_column(name, pa.nulls(len(rows), pa.string()))
    return _sightings(rows, (np.maximum(width, height) >= min_side) & ~is_advert)


def _sightings(rows: pa.Table, fits: np.ndarray | bool) -> pa.Table:
    is_photo = pc.equal(
        rows["kind"].fill_null("photo"), "photo"
    ).to_numpy()  # without a model, none has a kind
    rows = rows.append_column("is_photo", [is_photo]).append_column("usable", [is_photo & fits])
    return rows.select(SIGHTINGS.names).cast(SIGHTINGS)
