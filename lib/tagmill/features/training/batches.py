"""Passes over a snapshot, as batches for the network, with every row accounted for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tagmill.features.training import petastorm_reader as reader
from tagmill.features.training.activations import MIDDLE, MIRRORED, augment_activations, unpack_activations
from tagmill.features.training.photos import unpack_photos
from tagmill.features.training.snapshot import Shard, as_matrix
from tagmill.features.training.spec import TrainSettings
from tagmill.locations import locate
from tagmill.vision.prefetch import prefetch_map

_TYPES = {"photo": np.uint8, "features": np.float16, MIDDLE: np.float32, MIRRORED: np.float32}


class Batch(NamedTuple):
    """`inputs` and `targets` are padded to one size, so that the network is compiled once."""

    inputs: np.ndarray
    targets: np.ndarray
    is_real: np.ndarray
    rows: reader.Columns


@dataclass(frozen=True)
class DataLoader:
    """Reads one rank's shards of a snapshot."""

    folder: str
    shards: list[Shard]
    column: str  # of the inputs: `photo`, `features` or a view of the activations
    shape: tuple[int, ...]  # of one input
    classes: int
    settings: TrainSettings
    rank: int = 0
    ranks: int = 1
    threads: int = 1
    window: tuple[int, ...] = ()  # the shape of an augmented input, where that is smaller

    def own_shards(self, split: str) -> list[Shard]:
        return reader.assign_shards(self.shards, split, self.ranks)[self.rank]

    def steps(self, split: str) -> tuple[int, int]:
        return reader.count_steps(reader.assign_shards(self.shards, split, self.ranks), self.settings.batch)

    def batches(self, split: str, targets: str, *columns: str, epoch: int | None = None) -> Iterator[Batch]:
        """This rank's part of a pass. Given the epoch, it is shuffled and augmented, the same in any run."""
        share, (steps, size) = self.own_shards(split), self.steps(split)
        rng = np.random.default_rng([self.settings.seed, epoch or 0, self.rank])
        if epoch is not None:
            share = [share[place] for place in rng.permutation(len(share))]
        inputs = MIRRORED if self.column == MIDDLE and epoch is not None and epoch % 2 == 0 else self.column
        parts = reader.read_shards(locate(self.folder), share, sorted({"key", inputs, targets, *columns}))
        parts = parts if epoch is None else reader.shuffled(parts, rng)
        by_step = reader.split_into_steps(parts, sum(shard.rows for shard in share), steps)
        return prefetch_map(
            lambda rows: self._batch(rows, inputs, targets, size, epoch), by_step, self.threads
        )

    def check(self, split: str, rows: int, checksum: int) -> None:
        """Compare the count and checksum of a pass, summed over the ranks, with the snapshot's."""
        shards = [shard for shard in self.shards if shard.split == split]
        expected = sum(shard.rows for shard in shards)
        if (rows, checksum) != (expected, sum(shard.checksum for shard in shards)):
            raise RuntimeError(
                f"A pass over the {split} photos saw {rows:,} rows, not the snapshot's {expected:,}. "
                f"Delete {locate(self.folder).parent} and train again."
            )

    def _batch(self, rows: reader.Columns, inputs: str, targets: str, size: int, epoch: int | None) -> Batch:
        count = reader.count_rows(rows)
        size = max(size, count)
        shape = self.window if self.window and epoch is not None else self.shape
        padded = np.zeros((size, *shape), _TYPES[self.column]), np.zeros((size, self.classes), np.float32)
        if count:
            keys = rows["key"].tolist()
            seeds = None if epoch is None else [(self.settings.seed, epoch, key) for key in keys]
            padded[0][:count] = self._unpack(rows[inputs].tolist(), seeds)
            padded[1][:count] = as_matrix(rows[targets])
        return Batch(*padded, np.arange(size) < count, rows)

    def _unpack(self, cells: list[bytes], seeds: Sequence[Sequence[int]] | None) -> ArrayLike:
        if self.column == "photo":
            return unpack_photos(cells, self.settings.side, seeds)
        if self.column == "features":
            return as_matrix(cells)
        maps = [unpack_activations(cell, self.shape) for cell in cells]
        if seeds is None:
            return maps
        return [
            augment_activations(whole, self.window, seed) for whole, seed in zip(maps, seeds, strict=True)
        ]
