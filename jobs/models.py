"""The lake's models: storing a new one, finding one, and taking forgotten posts out of them."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.lake import training
from tagmill.lake.dataset import DATASET
from tagmill.lake.records import publish
from tagmill.lake.schema import Table
from tagmill.lake.store import Lake
from tagmill.lake.training import MODEL_CONFUSION, MODEL_PHOTOS, MODEL_VERSIONS, PREDICTIONS
from tagmill.locations import remove_tree
from tagmill.training import snapshot
from tagmill.training.model import MANIFEST_FILE, Model, model_folder, read_model, write_model

if TYPE_CHECKING:
    from tagmill.training.results import Results

WORK_FOLDER = "_tagmill/training"  # snapshots, features and checkpoints: all of it can be made again


def next_version(lake: Lake) -> int:
    """Past any that the tables mention or that has a whole folder, as a killed run can leave either."""
    folders = [path.parent.name[1:] for path in (lake.root / "models").glob(f"v*/{MANIFEST_FILE}")]
    query = (
        "SELECT max(version) FROM (SELECT version FROM model_photos UNION SELECT version FROM model_versions)"
    )
    stored = lake.connect().sql(query).fetchall()[0][0] or 0
    return 1 + max([stored, *(int(name) for name in folders if name.isdecimal())])


def store_model(lake: Lake, model: Model, results: Results) -> None:
    """Its photos go first, so that `forget` knows of them whenever this is killed; its version goes last."""
    version = model.version

    def with_version(rows: pa.Table) -> pa.Table:
        rows = rows.filter(pc.field("split").is_valid())
        return rows.append_column("version", pa.array(np.full(len(rows), version, np.int32)))

    lake.append(MODEL_PHOTOS, lake.scan(DATASET, ["post_id", "split"]).map(with_version))
    write_model(model_folder(lake.root, version), model)
    for table, rows in (
        (training.MODEL_EPOCHS, results.epochs),
        (training.MODEL_CLASSES, results.classes),
        (MODEL_CONFUSION, results.confusion),
        (MODEL_VERSIONS, [model.summary]),
    ):
        lake.append(table, pa.Table.from_pylist([row | {"version": version} for row in rows], table.arrow))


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


def forget(lake: Lake) -> list[int]:
    """Remove all that training keeps of the posts that are no longer in `posts`, and publish that.

    Returns the versions of the models that learned from one, which are marked stale. Repeating the call
    finishes the work of one that was killed.
    """
    _drop_shards(lake)
    with lake.connect() as db:
        missing = "FROM model_photos ANTI JOIN posts USING (post_id)"
        stale = [
            row[0] for row in db.sql(f"SELECT DISTINCT version {missing} WHERE split <> 'test'").fetchall()
        ]
        others = "SELECT post_id FROM predictions ANTI JOIN posts USING (post_id)"
        gone = db.sql(f"SELECT post_id {missing} UNION {others}").to_arrow_table()["post_id"].to_pylist()
    _mark_stale(lake, stale)
    if gone:
        _drop_rows(lake, set(gone))
    publish(lake, [MODEL_VERSIONS, MODEL_CONFUSION, MODEL_PHOTOS, PREDICTIONS])
    return sorted(stale)


def _drop_shards(lake: Lake) -> None:
    """The other shards stay, as the next run's cache. Checkpoints have learned from them all."""
    for folder in (lake.root / WORK_FOLDER / "snapshots").glob("*"):
        files = sorted(folder.glob("*/*.parquet"))

        def posts(files: list[Path] = files) -> Iterator[pa.RecordBatch]:
            for place, file in enumerate(files):
                rows = snapshot.read_shard(file, ["post_id"])
                yield from rows.append_column("place", pa.array(np.full(len(rows), place))).to_batches()

        schema = pa.schema({"post_id": pa.string(), "place": pa.int64()})
        with lake.connect() as db:
            db.register("held", pa.RecordBatchReader.from_batches(schema, posts()))
            places = db.sql("SELECT DISTINCT place FROM held ANTI JOIN posts USING (post_id)").fetchall()
        if places:
            (folder / snapshot.MANIFEST).unlink(missing_ok=True)
            for checkpoints in folder.glob("checkpoints-*"):
                remove_tree(checkpoints)
        drafts = [path for path in folder.glob("*/*") if path.suffix not in (".parquet", ".safetensors")]
        for file in [*drafts, *(files[place] for (place,) in places)]:
            file.unlink()
    for folder in (lake.root / "models").glob("v*"):  # a killed run's weights, of photos that no table lists
        if folder.name[1:].isdecimal() and not (folder / MANIFEST_FILE).exists():
            remove_tree(folder)


def _mark_stale(lake: Lake, versions: list[int]) -> None:
    for folder in (model_folder(lake.root, version) for version in versions):
        if (folder / MANIFEST_FILE).exists():
            model = read_model(folder)
            write_model(folder, msgspec.structs.replace(model, summary=model.summary | {"stale": True}))
    if versions:
        rows = lake.load(MODEL_VERSIONS).to_pylist()
        _replace(
            lake,
            MODEL_VERSIONS,
            [row | {"stale": row["stale"] or row["version"] in versions} for row in rows],
        )


def _drop_rows(lake: Lake, gone: set[str]) -> None:
    cells = lake.load(MODEL_CONFUSION).to_pylist()
    for cell in cells:
        cell["examples"] = [post for post in cell["examples"] if post not in gone]
    _replace(lake, MODEL_CONFUSION, cells)
    stays = ~pc.field("post_id").isin(sorted(gone))
    for table in filter(lake.rows, (PREDICTIONS, MODEL_PHOTOS)):  # the last is what tells who is gone
        lake.replace(table, lake.scan(table).map(lambda rows: rows.filter(stays)))


def _replace(lake: Lake, table: Table, rows: list[dict[str, object]]) -> None:
    lake.replace(table, pa.Table.from_pylist(rows, table.arrow))
