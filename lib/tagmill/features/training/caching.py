"""The one pass of the frozen network over a rank's photos, which only that rank will read again."""

import numpy as np
import pyarrow as pa
import tensorflow as tf

from tagmill.features.dataset.spec import SPLIT_NAMES
from tagmill.features.training.activations import MIDDLE, MIRRORED, pack_activations
from tagmill.features.training.batches import DataLoader
from tagmill.features.training.petastorm_reader import read_shards
from tagmill.features.training.photos import mirror_whole, unpack_photos
from tagmill.features.training.plan import Plan
from tagmill.features.training.resnet import Network, compiled
from tagmill.features.training.snapshot import EarlierFeatures, as_cells, write_shard
from tagmill.features.training.stages import log_progress
from tagmill.features.training.targets import RAW, SHOWN, TARGETS
from tagmill.locations import locate

PHOTOS_AT_ONCE = 64


def cache_features(plan: Plan, photos: DataLoader, network: Network) -> int:
    """Write each photo's features, and its activations if the plan has those. Returns how many were new."""
    folder, encoder = locate(plan.features), _Encoder(plan, network)
    earlier = EarlierFeatures(plan.earlier_features, encoder.columns)
    own = (shard for split in SPLIT_NAMES for shard in photos.own_shards(split))
    shards = [shard for shard in own if not (folder / shard.name).exists()]
    columns = ["post_id", "key", "content", "photo", TARGETS, SHOWN, RAW]
    computed = 0
    for done, rows in enumerate(read_shards(locate(plan.photos), shards, columns)):
        log_progress(f"features: shard {done + 1:,} of {len(shards):,}", every=10)
        known = earlier.near(shards[done])
        packed = dict(zip(rows["content"], rows.pop("photo"), strict=True))
        new = [content for content in packed if content not in known]
        for start in range(0, len(new), PHOTOS_AT_ONCE):
            some = new[start : start + PHOTOS_AT_ONCE]
            known.update(zip(some, encoder.encode([packed[content] for content in some]), strict=True))
        computed += len(new)
        cells = zip(*(known[content] for content in rows["content"]), strict=True)
        table = {name: column.tolist() for name, column in rows.items()}
        table |= zip(encoder.columns, map(list, cells), strict=True)
        write_shard(folder / shards[done].name, pa.table(table))
    return computed


class _Encoder:
    def __init__(self, plan: Plan, network: Network) -> None:
        self.columns = ["features", MIDDLE, MIRRORED] if plan.caches_activations else ["features"]
        self._side, self._features = plan.settings.side, compiled(network.features)
        self._activations = compiled(lambda pixels: tf.cast(network.activations(pixels), tf.float32))
        self._pooled = compiled(network.pooled)

    def encode(self, photos: list[bytes]) -> list[tuple[bytes, ...]]:
        """Each photo's cell of each column."""
        pixels = unpack_photos(photos, self._side)
        if MIDDLE not in self.columns:
            return [(cell,) for cell in as_cells(self._features(pixels))]
        middle = self._activations(pixels)
        mirrored = self._activations(np.stack([mirror_whole(photo, self._side) for photo in photos]))
        columns = as_cells(self._pooled(middle)), pack_activations(middle), pack_activations(mirrored)
        return list(zip(*columns, strict=True))
