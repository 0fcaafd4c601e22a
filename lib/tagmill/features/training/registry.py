"""The lake's models: storing a new one, finding one, and taking removed posts out of them."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.features.dataset.spec import DATASET
from tagmill.features.training import snapshot
from tagmill.features.training.card import write_card
from tagmill.features.training.model import (
    MANIFEST_FILE,
    Model,
    model_folder,
    read_model,
    read_weights,
    write_model,
)
from tagmill.features.training.spec import (
    MODEL_CLASSES,
    MODEL_CONFUSION,
    MODEL_EPOCHS,
    MODEL_PHOTOS,
    MODEL_VERSIONS,
    TEACHER,
    WORK_FOLDER,
)
from tagmill.features.training.teacher import rows_in_use
from tagmill.features.training.unseen import score_audited
from tagmill.lake.store import Lake
from tagmill.locations import remove_tree

if TYPE_CHECKING:
    from tagmill.features.training.results import Results
    from tagmill.pipeline.removal import Removal


def next_version(lake: Lake) -> int:
    """Past any that the tables mention or that has a whole folder, as a killed run can leave either."""
    folders = [path.parent.name[1:] for path in (lake.root / "models").glob(f"v*/{MANIFEST_FILE}")]
    query = (
        "SELECT max(version) FROM (SELECT version FROM model_photos UNION SELECT version FROM model_versions)"
    )
    stored = lake.connect().sql(query).fetchall()[0][0] or 0
    return 1 + max([stored, *(int(name) for name in folders if name.isdecimal())])


def store_model(lake: Lake, model: Model, results: Results, teacher_photos: list[str]) -> Model:
    """`model_photos` is written first, so that `forget` finds them after a kill; `model_versions` last."""
    version = model.version

    def with_version(rows: pa.Table) -> pa.Table:
        rows = rows_in_use(teacher_photos, TEACHER, rows)
        return rows.append_column("version", pa.array(np.full(len(rows), version, np.int32)))

    lake.append(MODEL_PHOTOS, lake.scan(DATASET, ["post_id", "split"]).map(with_version))
    folder = model_folder(lake.root, version)
    audit = score_audited(lake.connect(), model, read_weights(folder, model))
    model = msgspec.structs.replace(model, summary=model.summary | audit)
    _write_files(folder, model)
    for table, rows in (
        (MODEL_EPOCHS, results.epochs),
        (MODEL_CLASSES, results.classes),
        (MODEL_CONFUSION, results.confusion),
        (MODEL_VERSIONS, [model.summary]),
    ):
        lake.append(table, pa.Table.from_pylist([row | {"version": version} for row in rows], table.arrow))
    return model


def _write_files(folder: Path, model: Model) -> None:
    write_card(folder, model)
    write_model(folder, model)


def find_model(lake: Lake, version: int) -> Path:
    """The folder of that version, or of the newest for 0."""
    versions = lake.load(MODEL_VERSIONS, ["version"])["version"].to_pylist()
    if not versions:
        raise InputError(f"There is no model in {lake.root}. Make one with `tagmill train`.")
    if version and version not in versions:
        raise InputError(f"There is no model {version} in {lake.root}. The newest is {max(versions)}.")
    return model_folder(lake.root, version or max(versions))


def has_lost_model(lake: Lake) -> bool:
    """Whether the newest model's folder was deleted, which no table shows."""
    return bool(lake.rows(MODEL_VERSIONS)) and not (find_model(lake, 0) / MANIFEST_FILE).exists()


def remove_posts(removal: Removal) -> None:
    """A model that learned from the post is marked stale, and training's copies of the photo are deleted."""
    _drop_shards(removal)
    if stale := _learned_from(removal):
        for folder in (model_folder(removal.lake.root, version) for version in stale):
            if (folder / MANIFEST_FILE).exists():
                model = read_model(folder)
                _write_files(folder, msgspec.structs.replace(model, summary=model.summary | {"stale": True}))
        rows = removal.lake.load(MODEL_VERSIONS).to_pylist()
        marked = [row | {"stale": row["stale"] or row["version"] in stale} for row in rows]
        removal.replace(MODEL_VERSIONS, pa.Table.from_pylist(marked, MODEL_VERSIONS.arrow))
        removal.notes.append(
            f"These models learned from them, and are marked stale: {', '.join(map(str, stale))}"
        )


def _learned_from(removal: Removal) -> list[int]:
    query = (
        "SELECT DISTINCT version FROM model_photos SEMI JOIN removed USING (post_id) WHERE split <> 'test'"
    )
    return sorted(map(int, removal.select(query).to_pylist())) if removal.lake.exists(MODEL_PHOTOS) else []


def _drop_shards(removal: Removal) -> None:
    """The other shards stay, as the next run's cache. Checkpoints have learned from them all."""
    lake = removal.lake
    for folder in (lake.root / WORK_FOLDER / "snapshots").glob("*"):
        shards = [
            file
            for file in folder.glob("*/*.parquet")
            if pc.any(pc.is_in(snapshot.read_shard(file, ["post_id"])["post_id"], removal.posts)).as_py()
        ]
        if shards:
            (folder / snapshot.MANIFEST).unlink(missing_ok=True)
            for checkpoints in folder.glob("checkpoints-*"):
                remove_tree(checkpoints)
        drafts = [path for path in folder.glob("*/*") if path.suffix not in (".parquet", ".safetensors")]
        for file in [*drafts, *shards]:
            file.unlink()
    for folder in (lake.root / "models").glob("v*"):  # a killed run's weights, of photos that no table lists
        if folder.name[1:].isdecimal() and not (folder / MANIFEST_FILE).exists():
            remove_tree(folder)
