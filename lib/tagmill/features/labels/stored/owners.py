"""How often each owner has used each tag, which tells a batch of photos that were all tagged alike."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pyarrow as pa

from tagmill.algorithms.bags import Bags, list_values
from tagmill.algorithms.string_index import hash_strings
from tagmill.features.labels.post_features import LARGEST_BATCH
from tagmill.lake.array_files import write_part
from tagmill.spark.batches import Batches, repartition

POSTS_A_SHARD = 1_000_000


class OwnerUses(NamedTuple):
    """A shard of the pairs of an owner and a tag that they used more than once. It holds no owner's id."""

    keys: np.ndarray  # sorted
    uses: np.ndarray


def owner_tag_keys(user_ids: pa.Array | pa.ChunkedArray, tag_ids: Bags) -> np.ndarray:
    """For each tag of each post, a hash of its owner plus its id."""
    return hash_strings(user_ids)[tag_ids.rows] + tag_ids.ids


def write_owner_uses(build: Path, posts: Batches, post_count: int) -> int:
    """From rows of `post_tag_ids`. The tasks write the shards; returns how many there are."""
    shards = post_count // POSTS_A_SHARD + 1
    pairs = repartition(posts.map(_repeated_pairs), lambda rows: _shard_of(rows["key"], shards), shards)
    pairs.mapPartitionsWithIndex(partial(_write_shard, build)).count()
    return shards


def count_uses(shards: Sequence[OwnerUses], keys: np.ndarray) -> np.ndarray:
    """For each key, up to LARGEST_BATCH; 1 if it is not stored."""
    uses = np.ones(len(keys), np.int32)
    for number, shard in enumerate(shards):
        _look_up(shard.keys, shard.uses, keys, _shard_of(keys, len(shards)) == number, uses)
    return uses


@numba.njit(cache=True)
def _look_up(
    keys: np.ndarray, values: np.ndarray, asked: np.ndarray, is_here: np.ndarray, found: np.ndarray
) -> None:
    for row, key in enumerate(asked):
        place = np.searchsorted(keys, key) if is_here[row] else len(keys)
        if place < len(keys) and keys[place] == key:
            found[row] = values[place]


def _shard_of(keys: np.ndarray | pa.ChunkedArray, shards: int) -> np.ndarray:
    return (np.asarray(keys) >> 32) % shards


def _repeated_pairs(posts: pa.Table) -> pa.Table:
    uses = list_values(posts["owner_uses"])
    keys = owner_tag_keys(posts["user_id"], Bags.from_arrow(posts["tag_ids"]))[uses > 1]
    pairs = pa.table({"key": keys, "uses": uses[uses > 1].clip(max=LARGEST_BATCH).astype(np.uint8)})
    return pairs.group_by(["key", "uses"], use_threads=False).aggregate([])


def _write_shard(build: Path, number: int, parts: Sequence[pa.Table]) -> list[int]:
    pairs = next(iter(parts), pa.schema({"key": pa.int64(), "uses": pa.uint8()}).empty_table())
    keys, first = np.unique(pairs["key"].to_numpy(), return_index=True)
    write_part(build, OwnerUses(keys, pairs["uses"].to_numpy()[first]), number)
    return [number]
