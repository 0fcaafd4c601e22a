"""From the lake's tables to the posts that an index is built from: whole owners, with tag and class ids."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_sizes
from tagmill.contexts.classes import POST_COLUMNS, Thirds, classify
from tagmill.contexts.names import CONTEXTS
from tagmill.contexts.posts import (
    CLASS_MAP,
    EXIF_COLUMNS,
    Join,
    gather_posts,
    join_contexts,
    join_images,
    join_tags,
    replace_column,
)
from tagmill.features.images.spec import IMAGES
from tagmill.features.labels.spec import ADDED_TAGS
from tagmill.features.recommender.samples import PHOTOS, add_owner_counts, owner_starts
from tagmill.features.recommender.spec import GIVEN_CONTEXTS
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.spark.batches import Batches, count_tasks
from tagmill.spark.joins import by_post

COLUMNS = ["post_id", "user_id", "tags", *POST_COLUMNS]
FROM_PHOTOS = {"contexts": CLASS_MAP, "embedding": pa.list_(pa.float32()), "duplicate_group": pa.string()}
CLASSES_A_CONTEXT = 100
ENCODED = pa.schema(
    {
        **dict.fromkeys(["post_key", "owner_key", "posted", "owner_photos", "owner_posts"], pa.int64()),
        **dict.fromkeys(["tag_ids", "owner_uses"], pa.list_(pa.int32())),
        "user_id": pa.string(),
        "embedding": pa.list_(pa.float32()),
        "classes": pa.list_(pa.int16(), len(CONTEXTS)),
    }
)


def scan_posts(lake: Lake, more_columns: Sequence[str] = ()) -> Batches:
    """The posts, by owner, with their added tags, their given contexts and what their photos show."""
    joins: list[tuple[Batches, Join]] = []
    if lake.rows(ADDED_TAGS):
        joins.append((lake.scan(ADDED_TAGS, ["post_id", "tag"]), join_tags))
    if lake.rows(GIVEN_CONTEXTS):
        joins.append((lake.scan(GIVEN_CONTEXTS), join_contexts))
    if count := lake.rows(IMAGES):
        images = lake.scan(IMAGES, ["post_id", *EXIF_COLUMNS, *FROM_PHOTOS])
        joins.append((images.map(partial(_thin_embeddings, count)), partial(join_images, FROM_PHOTOS)))
    parts = count_tasks(lake.rows(POSTS), lake.spark.sparkContext.defaultParallelism)
    return gather_posts(lake.scan(POSTS, [*COLUMNS, *more_columns]), parts, joins)


def in_order(posts: pa.Table) -> pa.Table:
    """Whole owners in order of owner and time, with `owner_photos`."""
    # Of two posts at one time, the later usually has the higher number.
    keys = posts.select(["owner_key", "posted", "post_id"])
    keys = keys.add_column(2, "digits", pc.binary_length(posts["post_id"]))
    posts = posts.take(pc.sort_indices(keys, [(name, "ascending") for name in keys.column_names]))
    sizes = np.diff(owner_starts(posts))
    return posts.append_column("owner_photos", [np.repeat(sizes, sizes)])


def add_classes(posts: pa.Table, thirds: Thirds) -> pa.Table:
    """The posts that have tags, with a column for each context in place of those that it is found from."""
    posts = posts.filter(list_sizes(posts["tags"]) > 0)
    columns = [column.combine_chunks() for column in classify(posts, thirds).columns]
    found = pa.StructArray.from_arrays(columns, list(CONTEXTS))
    kept = posts.select(["post_key", "owner_key", "user_id", "posted", "owner_photos", "tags"])
    has_photos = "embedding" in posts.column_names
    embedding = posts["embedding"] if has_photos else pa.nulls(len(posts), pa.list_(pa.float32()))
    return kept.append_column("embedding", embedding).append_column("found", found)


def count_classes(posts: pa.Table) -> Counter[tuple[str, str]]:
    sizes = Counter[tuple[str, str]]()
    for context in CONTEXTS:
        for row in pc.value_counts(pc.struct_field(posts["found"], context).drop_null()).to_pylist():
            sizes[context, row["values"]] = row["counts"]
    return sizes


def choose_classes(sizes: Mapping[tuple[str, str], int]) -> list[tuple[str, str]]:
    """The largest classes of each context that has two or more."""
    chosen = []
    for context in CONTEXTS:
        classes = sorted((-size, pair) for pair, size in sizes.items() if pair[0] == context)
        if len(classes) > 1:
            chosen += [pair for _, pair in classes[:CLASSES_A_CONTEXT]]
    return chosen


def encode(posts: pa.Table, known: tuple[pa.Array, Sequence[tuple[str, str]]]) -> pa.Table:
    """The posts as ENCODED has them: tags and classes as their places in `known`."""
    tags, classes = known
    ids = np.full((len(posts), len(CONTEXTS)), -1, np.int16)
    for column, context in enumerate(CONTEXTS):
        if own := [number for number, pair in enumerate(classes) if pair[0] == context]:
            names = pa.array([classes[number][1] for number in own])
            places = pc.index_in(pc.struct_field(posts["found"], context), names).fill_null(-1)
            ids[:, column] = np.append(own, -1)[places]
    posts = posts.append_column("tag_ids", Bags.from_text(posts["tags"], tags).to_arrow())
    posts = posts.append_column("classes", pa.FixedSizeListArray.from_arrays(ids.ravel(), len(CONTEXTS)))
    return add_owner_counts(posts).select(ENCODED.names).cast(ENCODED)


def _thin_embeddings(image_count: int, images: pa.Table) -> pa.Table:
    """Shuffle only as many embeddings as the index will keep."""
    is_kept = by_post(images) % -(-image_count // PHOTOS) == 0
    return replace_column(
        images, "embedding", images["embedding"].take(pa.array(np.arange(len(images)), mask=~is_kept))
    )
