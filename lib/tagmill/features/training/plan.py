"""What the driver prepares for the ranks. Every path is in the lake, which all of them can reach."""

import hashlib
import json
import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from tagmill.errors import InputError
from tagmill.features.dataset.spec import DATASET
from tagmill.features.images.spec import IMAGES
from tagmill.features.labels.spec import LABELS
from tagmill.features.training.architecture import last_stage, residual_blocks
from tagmill.features.training.model import FORMAT_VERSION, model_folder
from tagmill.features.training.snapshot import Shard, read_manifest, write_snapshot
from tagmill.features.training.spec import WORK_FOLDER, TrainSettings
from tagmill.features.training.targets import SINGLE_SHARE, Classes
from tagmill.features.training.teacher import choose_teacher_photos, rows_in_use
from tagmill.features.training.weights import depth_of, find_pretrained, pack_arrays, read_pretrained
from tagmill.lake.store import Lake
from tagmill.locations import locate, remove_tree, write_whole
from tagmill.spark.gpus import TASK_GPUS

CPU_MINUTES = 5
MOST_CACHED = 12_000  # photos with activations, of 400 kB each; more would not be read twice in those minutes
_TRAINING = "FROM dataset WHERE split = 'train'"


@dataclass(frozen=True)
class Plan:
    settings: TrainSettings
    classes: Classes
    class_photos: dict[str, int]  # each class's training photos
    shards: list[Shard]
    teacher_photos: list[str]  # the posts in the training shards that `dataset` leaves out
    caches_activations: bool
    network: str
    pretrained: str
    photos: str
    features: str
    features_in_lake: str  # the same folder, relative to the lake
    earlier_features: list[str]
    checkpoints: str
    model: str  # the folder for the weights

    def rows(self, split: str) -> int:
        return sum(shard.rows for shard in self.shards if shard.split == split)

    def checkpoint(self, stage: str) -> Path:
        return locate(self.checkpoints) / f"{stage.replace(' ', '-')}.safetensors"

    @property
    def scored_on(self) -> str:
        return next(split for split in ("test", "validation", "train") if self.rows(split))


def make_plan(lake: Lake, settings: TrainSettings, version: int) -> Plan:
    """Choose the classes, and write the pretrained weights and the snapshot into the lake."""
    classes, class_photos = choose_classes(lake, settings)
    depth, network, pretrained = _share_pretrained(lake, settings)
    teacher_photos = choose_teacher_photos(lake.connect(), classes.names, settings.teacher_photos)
    folder, shards = _snapshot(lake, classes, settings.side, teacher_photos)
    blocks, _ = tuning_budget(settings, depth, on_gpus=bool(lake.spark.conf.get(TASK_GPUS, "")))
    caches = 0 < blocks <= len(last_stage(depth)) and sum(shard.rows for shard in shards) <= MOST_CACHED
    features = f"features-{_digest(pretrained.name, settings.precision, caches)}"
    # A checkpoint is of whole epochs, so a run with another number of ranks can go on from it.
    recipe = msgspec.to_builtins(settings) | {"ranks": 0}
    return Plan(
        settings,
        classes,
        class_photos,
        shards,
        teacher_photos,
        caches,
        network,
        pretrained=str(pretrained),
        photos=str(folder / "photos"),
        features=str(folder / features),
        features_in_lake=f"{WORK_FOLDER}/snapshots/{folder.name}/{features}",
        earlier_features=[str(file) for file in folder.parent.glob(f"*/{features}/*.parquet")],
        checkpoints=str(folder / f"checkpoints-{_digest(features, recipe)}"),
        model=str(model_folder(lake.root, version)),
    )


def tuning_budget(settings: TrainSettings, depth: int, on_gpus: bool) -> tuple[int, float]:
    """How many of the last blocks are fine-tuned, and for how many seconds at most."""
    most, is_small = len(residual_blocks(depth)), settings.blocks == "auto" and not on_gpus
    blocks = (
        len(last_stage(depth)) if is_small else most if isinstance(settings.blocks, str) else settings.blocks
    )
    minutes = (CPU_MINUTES if is_small else 0) if isinstance(settings.minutes, str) else settings.minutes
    return min(blocks, most), 60 * minutes or math.inf


def choose_classes(lake: Lake, settings: TrainSettings) -> tuple[Classes, dict[str, int]]:
    """The classes that have training photos, and how many."""
    with lake.connect() as db:
        labels = f"SELECT unnest(labels) AS label {_TRAINING}"
        photos = dict(db.sql(f"SELECT label, count(*) FROM ({labels}) GROUP BY 1 ORDER BY 1").fetchall())
        single_share = db.sql(f"SELECT avg((len(labels) = 1)::INT) {_TRAINING}").fetchall()[0][0]
        parents = dict(db.sql("SELECT label, parents FROM classes").fetchall())
    if len(photos) < 2:
        raise InputError(
            f"A model needs training photos of two classes or more, and `dataset` has them of {len(photos)}. "
            "`tagmill dataset` says why photos were left out; name the classes with --classes FILE."
        )
    above = tuple(tuple(parents.get(name) or ()) for name in photos)
    # A softmax would have a class compete with its own parent.
    seems_single = single_share >= SINGLE_SHARE and not any(above)
    is_single = seems_single if settings.task == "auto" else settings.task == "single"
    return Classes(tuple(photos), is_single, above), photos


def _share_pretrained(lake: Lake, settings: TrainSettings) -> tuple[int, str, Path]:
    """Its depth and name, and its weights in the lake: ranks may reach neither our disk nor the hub."""
    source, file = find_pretrained(settings)
    weights = read_pretrained(file)
    packed = pack_arrays(weights)
    shared = lake.root / WORK_FOLDER / "pretrained" / f"{hashlib.sha256(packed).hexdigest()[:16]}.safetensors"
    if not shared.exists():
        write_whole(shared, packed)
    depth = depth_of(weights) or 0
    return depth, f"ResNet-{depth} from {source}", shared


def _snapshot(lake: Lake, classes: Classes, side: int, teacher_photos: list[str]) -> tuple[Path, list[Shard]]:
    """Written once for each state of the tables."""
    fingerprints = [lake.fingerprint(table) for table in (DATASET, LABELS, IMAGES)]
    name = _digest(FORMAT_VERSION, fingerprints, classes.is_single, side, teacher_photos)
    folder = lake.root / WORK_FOLDER / "snapshots" / name
    if shards := read_manifest(folder):
        return folder, shards
    photos = lake.connect().sql("SELECT count(split) FROM dataset").fetchall()[0][0] + len(teacher_photos)
    labels = lake.scan(LABELS, ["post_id", "label", "origin", "score", "kept"])
    dataset = lake.scan(DATASET, ["post_id", "split", "labels", "scores", "image"])
    chosen = dataset.map(partial(rows_in_use, teacher_photos, "train"))
    return folder, write_snapshot(folder, chosen, labels, photos, classes, side)


def delete_unused_files(plan: Plan) -> None:
    """Keep only what the next run can reuse."""
    features, pretrained = locate(plan.features), locate(plan.pretrained)
    folder = features.parent
    others = [path for path in folder.parent.iterdir() if path.name != folder.name]
    for path in [*others, *folder.glob("checkpoints-*"), *folder.glob("features-*")]:
        if path.name != features.name:
            remove_tree(path)
    for file in pretrained.parent.iterdir():
        if file.name != pretrained.name:
            file.unlink()


def _digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]
