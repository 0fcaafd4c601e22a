"""Merges new ballots into the tables `ballots` and `votes`, partitioned by post.

The shuffle goes through staged files. Spark's own would carry every vote through the JVM twice, whereas here
Spark sees only where the rows are.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tagmill.features.crowd.merge import as_votes, extent, merge_ballots
from tagmill.features.crowd.spec import BALLOTS, VOTES
from tagmill.lake.forgotten import Forgotten
from tagmill.lake.parquet import list_row_groups, read_row_group
from tagmill.lake.staging import stage, staged, staging_folder
from tagmill.lake.store import Lake
from tagmill.lake.tables import FORGOTTEN
from tagmill.readers.ballots import SCHEMA, BallotFile
from tagmill.spark.batches import hash_text
from tagmill.spark.threads import Partitions, parallelize

SPARK_BALLOTS = 20_000_000  # fewer are quicker in threads
BALLOTS_A_PARTITION = 250_000
BYTES_A_ROW = 20  # of a plain table; it only decides the number of partitions


class _Block(NamedTuple):
    """The rows of a staged file that belong to one partition."""

    partition: int
    file: str
    start: int
    size: int


def store_ballots(
    lake: Lake,
    splits: Sequence[Any],
    size: int = 0,
    read: Callable[[Any], Iterable[pa.Table]] = BallotFile.read,
) -> dict[str, Any]:
    """Merge these with the lake's, less what is forgotten. Nothing is written until all have been read.

    All the ballots on a post go into one file, so that scoring them needs no shuffle.
    """
    forgotten, nothing = Forgotten.from_table(lake.load(FORGOTTEN)), extent(SCHEMA.empty_table())
    rows = lake.rows(BALLOTS) + size // BYTES_A_ROW
    distribute, parts = parallelizer(lake, rows), 1 + rows // BALLOTS_A_PARTITION
    old, new = distribute(lake.files(BALLOTS)).map(read_ballots), distribute(splits).flatMap(read)
    before = sum(old.map(extent).collect(), nothing)
    with staging_folder(lake.root, "votes") as folder:
        by_partition = defaultdict(list)
        for source in (new, old):
            for block in source.flatMap(lambda ballots: _partition(ballots, parts, folder)).collect():
                by_partition[block.partition].append(block)
        partitions = distribute(list(by_partition.values()))
        merged = partitions.flatMap(lambda blocks: _merge(blocks, forgotten, folder)).collect()
        after = sum((totals for _, totals in merged), nothing)
        ballots = distribute([file for file, _ in merged]).map(staged)
        changed = (after != before).any()
        # `votes` is compared on its own too, so that the next call repairs it after one that was killed.
        if changed or lake.rows(VOTES) != after[1]:
            lake.replace(VOTES, ballots.map(as_votes))
        if changed:
            lake.replace(BALLOTS, ballots)
    return {"ballots": int(after[0]), "votes": int(after[1]), "added": max(int(after[1] - before[1]), 0)}


def restore_ballots(lake: Lake, ballots: pa.Table) -> None:
    store_ballots(lake, [ballots.cast(SCHEMA)], read=lambda rows: [rows])


def read_ballots(file: str) -> pa.Table:
    return pa.concat_tables(read_row_group(*group, SCHEMA) for group in list_row_groups([file]))


def parallelizer(lake: Lake, ballots: int) -> Callable[[Sequence[Any]], Partitions]:
    """A function that makes a partition of each item: in Spark, if there are this many ballots."""
    return lambda items: parallelize(items, lake.spark if ballots > SPARK_BALLOTS else None)


def _partition(ballots: pa.Table, parts: int, folder: Path) -> list[_Block]:
    """Stage the rows in order of partition, and say where each partition's are."""
    posts = ballots["post_id"].combine_chunks().dictionary_encode()
    numbers = (hash_text(posts.dictionary) % parts).astype(np.min_scalar_type(parts))[
        posts.indices.to_numpy()
    ]
    file = stage(ballots.take(np.argsort(numbers, kind="stable")), folder)
    sizes = np.bincount(numbers)
    starts = np.cumsum(sizes) - sizes
    return [_Block(at, file, int(starts[at]), int(sizes[at])) for at in np.flatnonzero(sizes).tolist()]


def _merge(blocks: list[_Block], forgotten: Forgotten, folder: Path) -> list[tuple[str, np.ndarray]]:
    ballots = pa.concat_tables(staged(block.file).slice(block.start, block.size) for block in blocks)
    gone = forgotten.covers(pa.table({"post_id": ballots["post_id"], "user_id": ballots["voter_id"]}))
    if gone.all():
        return []
    merged = merge_ballots(ballots.filter(~gone) if gone.any() else ballots)
    return [(stage(merged, folder), extent(merged))]
