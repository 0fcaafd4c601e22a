"""Where the steps of ingest and votes run: in Spark tasks or, for a small input, in this machine's threads.

Starting Spark takes several times as long as a day's new posts do. The steps are the same either way.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise
from typing import TYPE_CHECKING, Any, Protocol, cast

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.spark.batches import Batches, hash_text, repartition

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

ROWS_A_PARTITION = 250_000
DRIVER_BYTES = 64 * 2**20
DRIVER_ROWS = 2_000_000  # an update can hold them all in memory


class Partitions(Protocol):
    """The methods of an RDD that `Threads` has too. The lake writes either."""

    def mapPartitions(self, step: Callable[[Iterable[Any]], Iterable[Any]], /) -> Partitions: ...
    def map(self, step: Callable[[Any], Any], /) -> Partitions: ...
    def flatMap(self, step: Callable[[Any], Iterable[Any]], /) -> Partitions: ...
    def union(self, other: Any, /) -> Partitions: ...  # of the same class
    def collect(self) -> list[Any]: ...


@dataclass(frozen=True)
class Threads:
    """Partitions without Spark. A thread, like a task, holds one partition at a time."""

    partitions: Sequence[Callable[[], Iterable[Any]]]

    @classmethod
    def of(cls, items: Sequence[Any], partitions: int) -> Threads:
        cuts = [len(items) * number // partitions for number in range(partitions + 1)]
        return cls([partial(iter, items[start:end]) for start, end in pairwise(cuts)])

    def mapPartitions(self, step: Callable[[Iterable[Any]], Iterable[Any]]) -> Threads:
        return Threads([partial(lambda part: step(part()), part) for part in self.partitions])

    def map(self, step: Callable[[Any], Any]) -> Threads:
        return self.mapPartitions(lambda part: map(step, part))

    def flatMap(self, step: Callable[[Any], Iterable[Any]]) -> Threads:
        return self.mapPartitions(lambda part: chain.from_iterable(map(step, part)))

    def union(self, other: Threads) -> Threads:
        return Threads([*self.partitions, *other.partitions])

    def coalesce(self, partitions: int) -> Threads:
        return Threads.of(self.partitions, partitions).flatMap(lambda part: part())

    def collect(self) -> list[Any]:
        return list(self)

    def __iter__(self) -> Iterator[Any]:
        return chain.from_iterable(in_threads(lambda part: list(part()), self.partitions))


def in_threads(step: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """As `map`. Unlike `Executor.map`, it takes only a few items ahead, so memory stays bounded."""
    threads = pa.cpu_count()
    started: deque[Future[Any]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for item in items:
            started.append(pool.submit(step, item))
            if len(started) > threads:
                yield started.popleft().result()
        yield from (future.result() for future in started)


def needs_spark(input_bytes: int = 0, rows: int = 0) -> bool:
    return input_bytes > DRIVER_BYTES or rows > DRIVER_ROWS


def parallelize(items: Sequence[Any], spark: SparkSession | None, rows: int | None = None) -> Partitions:
    """A partition for each item or, given the rows that they hold in all, for each partition's worth."""
    parts = max(1, len(items) if rows is None else min(len(items), _partitions(rows)))
    return spark.sparkContext.parallelize(items, parts) if spark else Threads.of(items, parts)


def group_by_column(tables: Partitions, column: str, rows: int) -> Partitions:
    """Tables that each hold all the rows with their values in a column, of about `rows` in all."""
    if isinstance(tables, Threads):
        parts = tables.collect()
        return Threads.of([pa.concat_tables(parts)] if parts else [], 1)

    def key(table: pa.Table) -> Any:
        return hash_text(table[column]) if table[column].type == pa.string() else table[column].to_numpy()

    return repartition(cast(Batches, tables), key, _partitions(rows))


def group_with_matches(given: Partitions, others: Partitions, column: str, rows: int) -> Partitions:
    """As `group_by_column` of both, but rows of `others` whose value no given row has may be left out.

    Threads drop those as they read, in a semi-join, so a small input is compared with a table of any size.
    """
    if isinstance(given, Threads) and isinstance(others, Threads):
        if not (parts := given.collect()):
            return given
        table = pa.concat_tables(parts)
        given, values = Threads.of([table], 1), table[column].unique()
        others = others.coalesce(4 * pa.cpu_count()).mapPartitions(partial(_semi_join, column, values))
    return group_by_column(given.union(others), column, rows)


def _semi_join(column: str, values: pa.Array, parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """Arrow hashes the values anew for each call, so small parts wait until they are as many rows."""
    waiting: list[pa.Table] = []
    for part, following in pairwise(chain(parts, [None])):
        waiting.append(part)
        if following is None or sum(map(len, waiting)) >= len(values):
            rows, waiting = pa.concat_tables(waiting), []
            yield rows.filter(pc.is_in(rows[column], values))


def reused(parts: Partitions) -> Partitions:
    """For parts that are used twice. Spark computes them again, rather than hold them in the JVM."""
    return Threads.of(parts.collect(), len(parts.partitions)) if isinstance(parts, Threads) else parts


def _partitions(rows: int) -> int:
    return max(1, -(-rows // ROWS_A_PARTITION))
