"""Exact co-occurrence counts, without ever listing pairs.

The tags are partitioned into blocks. A post goes once to each block that it touches, and a task counts each
of its tags' rows in a dense accumulator, keeping the strongest neighbours.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags
from tagmill.algorithms.cooccurrence import index_posts, partition_posts, strongest_neighbours
from tagmill.features.tags.spec import CooccurrenceSettings
from tagmill.spark.batches import Batches, broadcast, count_tasks

ROWS_A_BATCH = 500_000
WHOLE_CORPUS_BYTES = 640 * 2**20  # of tag ids and offsets, which one task may hold


class CountedTags(NamedTuple):
    """The tags that are on enough posts. Ids go by posts, so these are the first ids."""

    names: pa.Array
    posts: np.ndarray
    idf: np.ndarray
    alphabetical: np.ndarray  # each tag's rank by name


def count_cooccurrence(
    post_tag_ids: Batches, vocabulary: pa.Table, post_count: int, settings: CooccurrenceSettings
) -> Batches:
    """The rows of `cooccurrence`. `vocabulary` is in id order."""
    counted = vocabulary.filter(pc.field("posts") >= settings.min_posts)
    names = counted["tag"].combine_chunks()
    alphabetical = pc.rank(names).to_numpy().astype(np.int32)
    tags = CountedTags(names, np.array(counted["posts"]), np.array(counted["idf"]), alphabetical)
    shared, tag_count = broadcast(post_tag_ids.context, tags), len(names)
    blocks = count_blocks(post_count, int(tags.posts.sum()), post_tag_ids.context.defaultParallelism)

    def send(posts: pa.Table) -> Iterator[tuple[int, Bags]]:
        bags = Bags.from_arrow(posts["tag_ids"])
        bags = bags.keep(bags.ids < tag_count)
        for block, rows in partition_posts(bags, blocks):
            yield block, bags.take(rows)

    def count(block: int, parts: Iterable[Bags]) -> Iterator[pa.Table]:
        return _count_block(Bags.join(parts), block, blocks, shared.value, settings.top)

    return post_tag_ids.flatMap(send).partitionBy(blocks, int).values().mapPartitionsWithIndex(count)


def count_blocks(posts: int, uses: int, cores: int) -> int:
    """Each further block gets further copies of posts, so a corpus that fits a task has one for each core."""
    tasks = count_tasks(posts, cores)
    return min(tasks, cores) if 4 * uses + 12 * posts <= WHOLE_CORPUS_BYTES else tasks


def _count_block(posts: Bags, block: int, blocks: int, tags: CountedTags, top: int) -> Iterator[pa.Table]:
    ids = np.arange(block, len(tags.names), blocks, dtype=np.int32)
    index = index_posts(posts.offsets, posts.ids, np.arange(len(tags.names)) % blocks == block)
    step = max(1, ROWS_A_BATCH // top)
    for start in range(0, len(ids), step):
        tag, other, together = strongest_neighbours(
            ids[start : start + step], *index, posts.offsets, posts.ids, tags.idf, tags.alphabetical, top
        )
        yield pa.table(
            {
                "tag": tags.names.take(tag),
                "other": tags.names.take(other),
                "posts": together,
                "weight": together / tags.posts[tag] * tags.idf[other],
            }
        )
