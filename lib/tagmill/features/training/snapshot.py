"""The training set as it stood, in small Parquet files in the lake, where every rank can read it.

    SNAPSHOT/photos/SHARD           scaled photos and their targets, written by Spark
    SNAPSHOT/shards.json            what must be in those; written last
    SNAPSHOT/features-NETWORK/SHARD the same rows with the frozen network's results, written by the ranks
    SNAPSHOT/checkpoints-RUN/

A photo's shard follows from its post_id, so an earlier snapshot is the next one's cache of features.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tagmill.errors import InputError
from tagmill.features.dataset.spec import SPLIT_NAMES
from tagmill.features.training.activations import MIDDLE, MIRRORED
from tagmill.features.training.photos import pack_photo, read_photo
from tagmill.features.training.targets import Classes, encode_targets
from tagmill.locations import locate, write_whole
from tagmill.spark.batches import Batches, cogroup, hash_text

PHOTOS_A_SHARD = 256  # at most, on average: a shard is assigned to one rank, which holds it in memory
LEAST_SHARDS = 8
MANIFEST = "shards.json"


class Shard(msgspec.Struct, frozen=True):
    split: str
    number: int  # of the photos whose keys leave this remainder
    count: int  # when divided by this power of two
    rows: int
    checksum: int

    @property
    def name(self) -> str:
        return f"{self.split}-{self.number:06}-of-{self.count}.parquet"


def photo_keys(rows: pa.Table) -> np.ndarray:
    """31 bits, so that the sum of any number of them is exact."""
    return hash_text(rows["post_id"]) & 0x7FFF_FFFF


def write_snapshot(
    folder: Path, dataset: Batches, labels: Batches, photos: int, classes: Classes, side: int
) -> list[Shard]:
    """`dataset` has the `photos` rows that are in a split, and `labels` any rows of that table."""
    count = _power_of_two(max(LEAST_SHARDS, photos / PHOTOS_A_SHARD))
    tasks = min(count, _power_of_two(max(dataset.context.defaultParallelism, count / 16)))
    pairs = cogroup(dataset, labels.map(classes.mentioning), photo_keys, tasks)
    shards = pairs.flatMap(partial(_write_shards, str(folder), count, classes, side)).collect()
    shards.sort(key=lambda shard: shard.name)
    write_whole(folder / MANIFEST, msgspec.json.encode(shards))
    return shards


def read_manifest(folder: Path) -> list[Shard] | None:
    """The shards of a snapshot, if it is whole."""
    path = folder / MANIFEST
    return msgspec.json.decode(path.read_bytes(), type=list[Shard]) if path.exists() else None


def write_shard(path: Path, rows: pa.Table) -> None:
    """As one row group, which is what Petastorm reads at a time."""
    sink = pa.BufferOutputStream()
    codecs = {
        name: "none" if name in ("photo", "features", MIDDLE, MIRRORED) else "zstd"
        for name in rows.column_names
    }
    pq.write_table(rows, sink, len(rows), compression=codecs, use_dictionary=False, write_statistics=False)
    write_whole(path, sink.getvalue().to_pybytes())


def read_shard(path: Path, columns: Sequence[str]) -> pa.Table:
    with path.open("rb") as file:
        return pq.ParquetFile(file).read(list(columns), use_threads=False)


def as_matrix(cells: Iterable[bytes]) -> np.ndarray:
    """Vectors are stored as bytes, which Petastorm hands over as they are."""
    return np.stack([np.frombuffer(cell, np.float16) for cell in cells])


def as_cells(matrix: np.ndarray) -> list[bytes]:
    return [row.tobytes() for row in matrix.astype(np.float16)]


class EarlierFeatures:
    """The features in other snapshots' files, by the digest of the scaled photo."""

    def __init__(self, files: Iterable[str], columns: Sequence[str]) -> None:
        self._columns = columns
        self._files: dict[int, dict[int, list[str]]] = defaultdict(lambda: defaultdict(list))
        for file in files:
            *_, number, _, count = file.removesuffix(".parquet").split("-")
            self._files[int(count)][int(number)].append(file)

    def near(self, shard: Shard) -> dict[str, tuple[bytes, ...]]:
        """The cached columns of every file that may hold some of the shard's photos."""
        known: dict[str, tuple[bytes, ...]] = {}
        for count, files in self._files.items():
            stride = min(count, shard.count)
            for number in range(shard.number % stride, count, stride):
                for file in files[number]:
                    contents, *cells = (
                        read_shard(locate(file), ["content", *self._columns]).to_pydict().values()
                    )
                    known.update(zip(contents, zip(*cells, strict=True), strict=True))
        return known


def _write_shards(
    folder: str, count: int, classes: Classes, side: int, pair: tuple[pa.Table, pa.Table | None]
) -> Iterator[Shard]:
    dataset, labels = pair[0].sort_by("post_id"), pair[1]
    numbers = photo_keys(dataset) % count
    for number in np.unique(numbers).tolist():
        for split in SPLIT_NAMES:
            rows = dataset.filter(numbers == number).filter(pc.field("split") == split)
            if len(rows):
                shard = Shard(split, number, count, len(rows), int(photo_keys(rows).sum()))
                write_shard(locate(folder) / "photos" / shard.name, _fill(rows, labels, classes, side))
                yield shard


def _fill(rows: pa.Table, labels: pa.Table | None, classes: Classes, side: int) -> pa.Table:
    try:
        photos = [pack_photo(read_photo(image, side), side) for image in rows["image"].to_pylist()]
    except InputError as error:
        raise InputError(f"{error} It is in `dataset`: put it back, or run `tagmill images` again.") from None
    return pa.table(
        {
            "post_id": rows["post_id"],
            "key": photo_keys(rows),
            "content": [hashlib.blake2b(photo, digest_size=16).hexdigest() for photo in photos],
            "photo": photos,
        }
        | {name: as_cells(matrix) for name, matrix in encode_targets(rows, labels, classes).items()}
    )


def _power_of_two(least: float) -> int:
    return 1 << int(np.ceil(np.log2(least)))
