"""Owners with too many posts for one task. Their posts are spread over all, and their counts are shared."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from tagmill.algorithms.bags import Bags
from tagmill.spark.batches import POSTS_A_TASK, Batches, hash_text, sum_with, whole_partitions

LARGE_OWNER_POSTS = POSTS_A_TASK // 2
SAMPLED_POSTS = 50  # of an owner who is just large


@dataclass(frozen=True)
class LargeOwners:
    """The counts of parts of a corpus add up."""

    keys: np.ndarray
    posts: np.ndarray  # with tags
    uses: csr_array  # owners by tags

    def __add__(self, other: "LargeOwners") -> "LargeOwners":
        return LargeOwners(self.keys, self.posts + other.posts, self.uses + other.uses)


def count_large_owners(posts: Batches, tags: pa.Array, post_count: int) -> LargeOwners:
    """`posts` have `user_id` and `tags`. A sample decides who is large, which changes no result."""
    nobody = LargeOwners(np.empty(0, np.int64), np.empty(0, np.int64), csr_array((0, 1)))
    if post_count <= 2 * LARGE_OWNER_POSTS:
        return nobody
    step = LARGE_OWNER_POSTS // SAMPLED_POSTS
    sample = posts.map(lambda rows: rows.select(["user_id"]).take(np.arange(0, len(rows), step))).collect()
    counts = pc.value_counts(pa.concat_tables(sample)["user_id"].drop_null())
    owners = counts.field("values").filter(pc.greater_equal(counts.field("counts"), SAMPLED_POSTS))
    return (
        sum_with(whole_partitions(posts), _count, (owners, tags), lambda: nobody) if len(owners) else nobody
    )


def spread_owners(large_keys: np.ndarray, posts: pa.Table) -> np.ndarray:
    """A key to partition by: the owner's or, for a large owner, the post's."""
    keys = posts["owner_key"].to_numpy()
    return np.where(np.isin(keys, large_keys), posts["post_key"].to_numpy(), keys)


def _count(posts: pa.Table, model: tuple[pa.Array, pa.Array]) -> LargeOwners:
    owners, tags = model
    rows = pc.index_in(posts["user_id"], owners).fill_null(-1).to_numpy()
    bags, rows = Bags.from_text(posts["tags"].filter(rows >= 0), tags), rows[rows >= 0]
    bags = bags.keep(bags.ids >= 0)
    uses = csr_array((np.ones_like(bags.ids), (rows[bags.rows], bags.ids)), (len(owners), len(tags)))
    return LargeOwners(hash_text(owners), np.bincount(rows[bags.sizes > 0], minlength=len(owners)), uses)
