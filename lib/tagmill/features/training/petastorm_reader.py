"""A rank's share of a snapshot, read by Petastorm and cut into as many batches as every other rank's."""

import itertools
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np

from tagmill.features.training.snapshot import Shard

Columns: TypeAlias = dict[str, np.ndarray]

SHARDS_MIXED = 8  # at a time; a shard is already a random sample of the photos
LEAST_STEPS = 16  # an epoch, so that a small set is learned in as few passes as a large one


def assign_shards(shards: Sequence[Shard], split: str, ranks: int) -> list[list[Shard]]:
    """Each rank's shards: the largest first, each to the rank with the fewest photos so far."""
    shares: list[list[Shard]] = [[] for _ in range(ranks)]
    loads = np.zeros(ranks, int)
    for shard in sorted((shard for shard in shards if shard.split == split), key=lambda shard: -shard.rows):
        shares[loads.argmin()].append(shard)
        loads[loads.argmin()] += shard.rows
    return shares


def count_steps(shares: Sequence[Sequence[Shard]], batch: int) -> tuple[int, int]:
    """The steps of an epoch, and the most photos that a rank has in one. Unequal steps would deadlock."""
    most = max(sum(shard.rows for shard in share) for share in shares)
    steps = max(-(-most // batch), min(most, LEAST_STEPS))
    return steps, -(-most // steps)


def read_shards(folder: Path, shards: Sequence[Shard], columns: Sequence[str]) -> Iterator[Columns]:
    """The rows of each shard in turn, read ahead by a thread."""
    if not shards:
        return
    # Petastorm needs Arrow's old interfaces, which warn.
    warnings.filterwarnings("ignore", category=FutureWarning, module="petastorm|tagmill")
    from petastorm.arrow_reader_worker import ArrowReaderWorker
    from petastorm.reader import Reader
    from petastorm.workers_pool.thread_pool import ThreadPool

    # `make_batch_reader` builds the same from URLs, which go wrong with S3, and with a # or ? in a name.
    with Reader(
        _file_system(folder),
        [shard.name for shard in shards],
        schema_fields=list(columns),
        shuffle_row_groups=False,
        # Petastorm's test for the end of its input races with its threads, and can end a pass early.
        num_epochs=None,
        reader_pool=ThreadPool(1, results_queue_size=4),
        worker_class=ArrowReaderWorker,
        is_batched_reader=True,
    ) as reader:
        for rows in itertools.islice(reader, len(shards)):
            yield rows._asdict()


def shuffled(parts: Iterator[Columns], rng: np.random.Generator) -> Iterator[Columns]:
    while some := list(itertools.islice(parts, SHARDS_MIXED)):
        order = rng.permutation(sum(map(count_rows, some)))
        yield {name: column[order] for name, column in _joined(some).items()}


def split_into_steps(parts: Iterator[Columns], rows: int, steps: int) -> Iterator[Columns]:
    """Exactly `steps` batches, as even as can be, with each of the `rows` rows once. Some may be empty."""
    held: Columns = {}
    for step in range(steps):
        size = (step + 1) * rows // steps - step * rows // steps
        while (count_rows(held) < size or step == steps - 1) and (part := next(parts, None)):
            held = _joined([held, part]) if held else part
        size = size if step < steps - 1 else count_rows(held)  # rows too many must reach the epoch's check
        yield {name: column[:size] for name, column in held.items()}
        held = {name: column[size:] for name, column in held.items()}


def count_rows(rows: Columns) -> int:
    return len(next(iter(rows.values()), ()))


def _file_system(folder: Path) -> Any:
    """The folder's files by name, through Arrow's old interface: Petastorm works with no other."""
    from pyarrow.filesystem import FileSystem

    class Folder(FileSystem):
        def isdir(self, name: str) -> bool:
            return False

        def isfile(self, name: str) -> bool:
            return True  # `open` will tell, without a request of its own

        def open(self, name: str, mode: str = "rb") -> IO[bytes]:
            return (folder / name).open("rb")

    return Folder()


def _joined(parts: Sequence[Columns]) -> Columns:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
