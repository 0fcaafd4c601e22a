"""Rows as Spark moves them between stages: an RDD of Arrow tables.

Spark partitions, schedules, shuffles and retries. The rows stay in Arrow's columns all the way, so a
kernel reads them without a copy and the JVM never turns them into objects.
"""

from __future__ import annotations

import copyreg
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np
import pyarrow as pa

if TYPE_CHECKING:
    from pyspark import RDD, SparkContext
    from pyspark.sql import DataFrame

    from tagmill.spark.broadcasts import MappedBroadcast

Batches: TypeAlias = "RDD[pa.Table]"
Key: TypeAlias = Callable[[pa.Table], np.ndarray]
Part = TypeVar("Part")
Model = TypeVar("Model")
Result = TypeVar("Result")

POSTS_A_TASK = 1_000_000  # bounds the memory of a task that holds its whole partition
POSTS_WORTH_A_TASK = 20_000  # below this, starting a task costs more than it saves


def _pickle_table(table: pa.Table) -> tuple[Callable[[pa.Buffer], pa.Table], tuple[pa.Buffer]]:
    """Arrow's own way copies the whole buffer behind every slice, and a grouped table is hundreds of them."""
    return _unpickle_table, (_to_ipc(table),)


def _to_ipc(rows: pa.Table | pa.RecordBatch) -> pa.Buffer:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, rows.schema) as stream:
        stream.write(rows)
    return sink.getvalue()


def _unpickle_table(packed: pa.Buffer) -> pa.Table:
    table = pa.ipc.open_stream(packed).read_all()
    return table if table.num_rows else table.schema.empty_table()


# Only Spark's workers shuffle tables. Any other process may be the user's own, and keeps Arrow's pickling.
if (_pyspark := sys.modules.get("pyspark")) and _pyspark.TaskContext.get():
    copyreg.pickle(pa.Table, _pickle_table)


def count_tasks(rows: int, cores: int) -> int:
    """How many partitions `rows` posts are best cut into: whole waves, and none too large or small."""
    waves = -(-rows // (cores * POSTS_A_TASK))
    return max(1, min(waves * cores, rows // POSTS_WORTH_A_TASK))


def distribute(spark: SparkContext, table: pa.Table) -> Batches:
    """A table on the driver, split into partitions. `parallelize` would keep it all in the JVM's heap."""
    parts = count_tasks(len(table), spark.defaultParallelism)
    numbers = spark.parallelize(range(parts), parts)
    return map_with(numbers, lambda part, whole: whole.take(np.arange(part, len(whole), parts)), table)


def whole_partitions(batches: Batches) -> Batches:
    """One table for each partition that has any."""
    return batches.glom().filter(bool).map(pa.concat_tables)


def repartition(batches: Batches, key: Key, parts: int) -> Batches:
    """Shuffle rows so that those with equal integer keys share a partition; one table a partition."""
    if parts == 1 and batches.getNumPartitions() == 1:
        return whole_partitions(batches)
    return whole_partitions(batches.flatMap(partial(_partition, key, parts)).partitionBy(parts, int).values())


def cogroup(left: Batches, right: Batches, key: Key, parts: int) -> RDD[tuple[pa.Table, pa.Table | None]]:
    """Shuffle both alike, for a left join: each part of `left` with the rows of `right` for it."""
    split = partial(_partition, key, parts)
    pairs = left.flatMap(split).cogroup(right.flatMap(split), parts).values()
    return pairs.filter(lambda pair: len(pair[0]) > 0).map(
        lambda pair: (pa.concat_tables(pair[0]), pa.concat_tables(pair[1]) if len(pair[1]) else None)
    )


def _partition(key: Key, parts: int, table: pa.Table) -> Iterator[tuple[int, pa.Table]]:
    targets = (np.asarray(key(table)) % parts).astype(np.min_scalar_type(parts))  # narrow keys sort faster
    ends = np.cumsum(np.bincount(targets, minlength=parts))
    table = table.combine_chunks()
    for part, rows in enumerate(np.split(np.argsort(targets, kind="stable"), ends[:-1])):
        if len(rows):
            yield part, table.take(rows)


def broadcast(spark: SparkContext, model: Model) -> MappedBroadcast[Model]:
    from tagmill.spark.broadcasts import MappedBroadcast

    return MappedBroadcast(spark, model)


def map_with(parts: RDD[Part], kernel: Callable[[Part, Model], Result], model: Model) -> RDD[Result]:
    """`kernel(part, model)` for each part. The model travels once to each executor, not with each task."""
    shared = broadcast(parts.context, model)
    return parts.map(lambda part: kernel(part, shared.value))


def sum_with(
    parts: RDD[Part], kernel: Callable[[Part, Model], Result], model: Model, zero: Callable[[], Result]
) -> Result:
    """The sum of `kernel(part, model)` over the parts, or `zero()` if there are none."""
    shared = broadcast(parts.context, model)

    try:
        total = parts.treeAggregate(_Sum(), lambda total, part: total + _Sum(kernel(part, shared.value)), add)
    finally:
        shared.destroy()
    return zero() if total.value is None else total.value


@dataclass
class _Sum:
    """It travels compressed: counts by tag are mostly 0, and the JVM's heap holds a result several times."""

    value: Any = None

    def __add__(self, other: _Sum) -> _Sum:
        if self.value is None:
            return other
        return self if other.value is None else _Sum(self.value + other.value)

    def __getstate__(self) -> tuple[bytes, int]:
        pickled = pickle.dumps(self.value, pickle.HIGHEST_PROTOCOL)
        return pa.compress(pickled, "lz4", asbytes=True), len(pickled)

    def __setstate__(self, state: tuple[bytes, int]) -> None:
        self.value = pickle.loads(pa.decompress(*state, "lz4"))


@contextmanager
def cached(parts: RDD[Part]) -> Iterator[RDD[Part]]:
    """Keep the parts on the executors for several passes: in the system's file cache, not in a small heap."""
    from pyspark import StorageLevel

    try:
        yield parts.persist(StorageLevel.DISK_ONLY)
    finally:
        parts.unpersist()


def hash_text(text: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """A 64-bit hash of each string, the same on every machine and run."""
    from pandas.util import hash_array

    return hash_array(text.to_numpy(zero_copy_only=False), categorize=False).view(np.int64)


def hash_owners(user_ids: pa.Array | pa.ChunkedArray, post_keys: np.ndarray) -> np.ndarray:
    """A key for each post's owner. A post without one counts as its own owner."""
    # Inverted, so that post 7 without an owner is not taken for owner 7.
    return np.where(user_ids.is_null(), ~post_keys, hash_text(user_ids.fill_null("")))


def from_frame(frame: DataFrame) -> Batches:
    """A DataFrame's rows as batches."""

    def pack(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield pa.record_batch([pa.array([_to_ipc(batch).to_pybytes()])], names=["arrow"])

    return frame.mapInArrow(pack, "arrow binary").rdd.map(
        lambda row: pa.ipc.open_stream(row.arrow).read_all()
    )


def to_frame(batches: Batches, columns: Mapping[str, str]) -> DataFrame:
    """Some columns of the batches, each named with its Spark type, as a DataFrame."""
    from pyspark.sql import SparkSession

    def unpack(packed: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in packed:
            for table in batch["arrow"]:
                yield from pickle.loads(table.as_buffer()).to_batches()

    packed = batches.map(lambda table: (pickle.dumps(table.select(list(columns))),))
    ddl = ", ".join(f"`{name}` {kind}" for name, kind in columns.items())
    return SparkSession.active().createDataFrame(packed, "arrow binary").mapInArrow(unpack, ddl)
