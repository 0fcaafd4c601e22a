"""Posts joined with what other tables say of their contexts, and partitioned by owner."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from itertools import starmap

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, pair_keys
from tagmill.spark.batches import Batches, cogroup, repartition
from tagmill.spark.joins import by_post, owner_keys

EXIF_COLUMNS = ["taken_at", "latitude", "longitude"]
CLASS_MAP = pa.map_(pa.string(), pa.string())

Join = Callable[[pa.Table, pa.Table | None], pa.Table]


def gather_posts(posts: Batches, parts: int, joins: Iterable[tuple[Batches, Join]] = ()) -> Batches:
    """Join each other table to the posts by its function. A partition is one table of whole owners."""
    for others, join in joins:
        posts = cogroup(posts, others, by_post, parts).mapPartitions(partial(starmap, join))
    return repartition(posts.map(add_keys), lambda rows: rows["owner_key"].to_numpy(), parts)


def join_contexts(posts: pa.Table, given: pa.Table | None) -> pa.Table:
    """Add `given`: a map from context to the class that a person gave."""
    maps = pa.nulls(len(posts), CLASS_MAP)
    if given is not None:
        given = align_rows(posts, given).combine_chunks()
        offsets = np.searchsorted(given["row"], np.arange(len(posts) + 1)).astype(np.int32)
        maps = pa.MapArray.from_arrays(
            offsets, *(given[name].combine_chunks() for name in ("context", "class"))
        )
    return posts.append_column("given", maps)


def join_images(columns: Mapping[str, pa.DataType], posts: pa.Table, images: pa.Table | None) -> pa.Table:
    """Add these columns of `images`. A photo's EXIF fills in a time or place that the post lacks."""
    if images is not None:
        images = images.take(pc.index_in(posts["post_id"], images["post_id"]))
        for name in EXIF_COLUMNS:
            posts = replace_column(posts, name, pc.coalesce(posts[name], images[name]))
    for name, kind in columns.items():
        posts = posts.append_column(
            name, pa.nulls(len(posts), kind) if images is None else images[name].cast(kind)
        )
    return posts


def add_keys(posts: pa.Table) -> pa.Table:
    """Keys as in `post_tag_ids`, and `posted`: when the post went up or else was taken, or 0."""
    posted = pc.coalesce(*(posts[name].cast(pa.int64()) for name in ("uploaded_at", "taken_at")), 0)
    posts = posts.append_column("post_key", [by_post(posts)]).append_column("owner_key", [owner_keys(posts)])
    return posts.append_column("posted", posted)


def join_tags(posts: pa.Table, added: pa.Table | None) -> pa.Table:
    """The posts with the tags that people added, after their owners' own."""
    if added is None:
        return posts
    added = align_rows(posts, added)
    own = posts["tags"].combine_chunks()
    tags = pa.concat_arrays([own.flatten(), added["tag"].combine_chunks()])
    rows = np.append(pc.list_parent_indices(own), added["row"])
    keys = pair_keys(rows, tags.dictionary_encode().indices)
    kept = np.sort(np.unique(keys, return_index=True)[1])
    kept = kept[np.argsort(rows[kept], kind="stable")]
    lists = Bags.of_sizes(np.bincount(rows[kept], minlength=len(posts)), kept).to_arrow(tags.take(kept))
    return replace_column(posts, "tags", lists.cast(own.type))


def align_rows(posts: pa.Table, others: pa.Table) -> pa.Table:
    """The rows that are about these posts, in the posts' order, each with its post's `row`."""
    others = others.append_column("row", pc.index_in(others["post_id"], posts["post_id"])).drop_null()
    return others.sort_by([(name, "ascending") for name in reversed(others.column_names)])


def replace_column(table: pa.Table, name: str, column: pa.Array) -> pa.Table:
    return table.set_column(table.column_names.index(name), name, column)
