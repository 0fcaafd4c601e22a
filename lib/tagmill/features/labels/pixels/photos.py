"""Image embeddings, packed for the join with their posts, and the training sample of them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_sizes, list_values
from tagmill.spark.batches import hash_text
from tagmill.spark.joins import by_post, owner_keys

IMAGE_COLUMNS = ["post_id", "embedding", "duplicate_group", "kind"]
PACKED = pa.schema({"post_id": pa.string(), "vector": pa.binary(), "group": pa.int64()})
INT16_SCALE = 32_767  # an embedding travels in 16 bits


class Photos(NamedTuple):
    vectors: np.ndarray
    owners: np.ndarray
    groups: np.ndarray  # of near-copies

    @staticmethod
    def of(posts: pa.Table, dimensions: int) -> Photos:
        """Every post must have a `vector`."""
        packed = np.frombuffer(b"".join(posts["vector"].to_pylist()), np.int16).reshape(-1, dimensions)
        return Photos(packed / np.float32(INT16_SCALE), owner_keys(posts), posts["group"].to_numpy())


def pack(images: pa.Table) -> pa.Table:
    """Rows of `images` as PACKED. A site's placeholder says nothing of the photo that was tagged."""
    is_used = pc.field("embedding").is_valid() & ~pc.field("kind").isin(["placeholder"])
    images = images.filter(is_used)
    if not len(images):
        return PACKED.empty_table()
    scaled = np.rint(list_values(images["embedding"]) * INT16_SCALE)
    vectors = scaled.astype(np.int16).reshape(len(images), -1)
    group = hash_text(pc.coalesce(images["duplicate_group"], images["post_id"]))
    return pa.table([images["post_id"], [row.tobytes() for row in vectors], group], schema=PACKED)


def worth_labelling(posts: pa.Table) -> pa.Table:
    """The posts that have tags or a photo, after an outer join."""
    posts = posts.filter(posts["vector"].is_valid().to_numpy() | (list_sizes(posts["tag_ids"]) > 0))
    place = posts.column_names.index("owner_posts")
    return posts.set_column(place, "owner_posts", posts["owner_posts"].fill_null(1))


def training_photos(posts: pa.Table) -> pa.Table:
    """The tagged photos, one for each group of copies."""
    is_first_copy = pc.equal(posts["group"], by_post(posts)).fill_null(False).to_numpy()
    return posts.filter(is_first_copy & (list_sizes(posts["tag_ids"]) > 0))


def count_labels(posts: pa.Table, model: tuple[Bags, int]) -> np.ndarray:
    """The training photos that have each label, and last all of them."""
    labels_of_tag, labels = model
    tags = Bags.from_arrow(training_photos(posts)["tag_ids"])
    return np.append(np.bincount(tags.translate(labels_of_tag).ids, minlength=labels), len(tags))


def draw_sample(posts: pa.Table, model: tuple[Bags, np.ndarray, float]) -> pa.Table:
    """A sample by hash, in which a rare label's photos have more `chance`, so that each label has some."""
    targets_of_tag, chances, least = model
    posts = training_photos(posts)
    targets, chance = Bags.from_arrow(posts["tag_ids"]).translate(targets_of_tag), np.full(len(posts), least)
    np.maximum.at(chance, targets.rows, chances[targets.ids])
    return posts.filter(by_post(posts).view(np.uint64) / 2.0**64 < chance)
