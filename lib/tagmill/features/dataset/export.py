"""The training set as files that other tools load, with each photo's credit and without its place."""

import json
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError, cause
from tagmill.features.dataset.classes import count_photos
from tagmill.features.dataset.filters import scan_posts
from tagmill.features.dataset.jpeg import strip
from tagmill.features.dataset.layouts import WRITERS, Sample, file_stem, folder_names
from tagmill.features.dataset.spec import DATASET, DATASET_CLASSES, SPLIT_NAMES
from tagmill.features.labels.spec import CLASSES
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.locations import is_local, list_names, locate, make_folder, remove_tree
from tagmill.spark.batches import cached, cogroup, count_tasks, hash_text, repartition
from tagmill.spark.joins import by_post, join_by_post
from tagmill.spark.scheduling import without_speculation
from tagmill.vision.decoder import BrokenPhoto

PHOTOS_A_SHARD = 1_000
UNFINISHED, DRAFTS, METADATA = "UNFINISHED", "drafts", "metadata.jsonl"
_WEB_ADDRESS = re.compile(r"(?i)(https?://)(?:[^/?#]*@)?([^?#]*)")  # a password or a query is no credit

_CARD = """\
---
configs:
- config_name: default
  data_files:
{files}
---

A training set that tagmill chose: {photos:,} photos of the classes in `classes.json`. The labels come from
tags and a model, so some are wrong, and a class that a photo lacks may still be in it.

The photos remain their owners'. Each has its `attribution` and `licence`. Where the licence is empty it is
unknown, and the photo may not be free to share.
"""


def require_empty(folder: Path) -> None:
    if list_names(folder) or folder.is_file():
        raise InputError(f"{folder} is not empty, and an export overwrites nothing. Name a new folder.")


def export_dataset(lake: Lake, folder: Path, layout: str) -> int:
    """Write the training set as files. Returns the number of photos."""
    counts = {split: count for split, count in count_photos(lake).items() if split in SPLIT_NAMES}
    if not counts:
        raise InputError("The training set has no photos, so nothing was exported.")
    classes = lake.load(DATASET_CLASSES)["label"].to_pylist()
    chosen = lake.scan(DATASET, ["post_id", "split", "labels", "scores", "image"])
    chosen = chosen.map(lambda rows: rows.filter(rows["split"].is_valid()))
    parts = count_tasks(lake.rows(POSTS), lake.spark.sparkContext.defaultParallelism)
    photos = cogroup(chosen, scan_posts(lake), by_post, parts).map(lambda pair: join_by_post(*pair))
    require_empty(folder)
    shards = [-(-counts.get(split, 0) // PHOTOS_A_SHARD) for split in SPLIT_NAMES]
    parents = {row["label"]: row["parents"] or [] for row in lake.load(CLASSES).to_pylist()}
    writer = _Writer(folder, layout, folder_names(classes), parents, np.cumsum([0, *shards]))
    splits = [split for split in SPLIT_NAMES if counts.get(split)]
    make_folder(folder)
    (folder / UNFINISHED).write_text("This export is being written, or was killed. Delete the folder.\n")
    try:
        for name in (*splits, DRAFTS):
            make_folder(folder / name)
        with cached(repartition(photos, writer.shard_of, sum(shards))) as sharded:
            with without_speculation(sharded.context):  # in a store, a copy that fails leaves part of a file
                sharded.foreach(writer.write)
            remove_tree(folder / DRAFTS)
            if layout == "folder":
                writer.write_metadata(sharded.toLocalIterator(), splits)
                _match_class_folders(folder, splits)
    except BaseException:
        with suppress(OSError):  # so that it can be tried again
            for name in (DRAFTS, *splits):
                remove_tree(folder / name)
            (folder / UNFINISHED).unlink()
        raise
    (folder / "classes.json").write_bytes(json.dumps(classes, ensure_ascii=False, indent=1).encode())
    files = "\n".join(f"  - split: {split}\n    path: {split}/**" for split in splits)
    (folder / "README.md").write_text(_CARD.format(files=files, photos=sum(counts.values())))
    (folder / UNFINISHED).unlink()
    return sum(counts.values())


def count_licences(lake: Lake) -> dict[str, int]:
    """The set's photos by licence, the commonest first."""
    query = """
        SELECT coalesce(nullif(trim(licence), ''), 'unknown'), count(*)
        FROM posts SEMI JOIN (FROM dataset WHERE split IS NOT NULL) USING (post_id)
        GROUP BY 1 ORDER BY 2 DESC, 1
    """
    return dict(lake.connect().sql(query).fetchall())


def most_specific(labels: Sequence[str], parents: Mapping[str, Sequence[str]]) -> str:
    """The first label that is the parent of no other."""
    above = {parent for label in labels for parent in parents.get(label, ())}
    return next(label for label in labels if label not in above)


def describe_photo(row: dict[str, Any], parents: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """All that an export says of a photo. What is unknown is empty, as loaders guess types from values."""
    owner, licence, source = (row[name] or "" for name in ("user_id", "licence", "source"))
    url = "".join(found.groups()) if (found := _WEB_ADDRESS.match(row["address"])) else ""
    credit = [f"Photo {row['post_id']} by {owner or 'an unknown owner'}", source, url]
    return {
        "post_id": row["post_id"],
        "label": most_specific(row["labels"], parents),
        "labels": row["labels"],
        "scores": [round(score, 4) for score in row["scores"]],
        "owner": owner,
        "licence": licence,
        "source": source,
        "url": url,
        "attribution": ", ".join(filter(None, [*credit, licence or "licence unknown"])),
    }


@dataclass(frozen=True)
class _Writer:
    folder: Path
    layout: str
    folders: dict[str, str]  # by class
    parents: dict[str, list[str]]
    starts: np.ndarray  # each split's first shard, and the end

    def shard_of(self, photos: pa.Table) -> np.ndarray:
        split_id = pc.index_in(photos["split"], pa.array(SPLIT_NAMES)).to_numpy()
        return self.starts[split_id] + hash_text(photos["post_id"]) % np.diff(self.starts)[split_id]

    def write(self, shard: pa.Table) -> None:
        if not (self.folder / UNFINISHED).exists():
            raise InputError(f"Spark's tasks cannot see {self.folder}. Export to a shared folder or a store.")
        split = shard["split"][0].as_py()
        number = self.shard_of(shard[:1])[0] - self.starts[SPLIT_NAMES.index(split)]
        photos = ((sample, _read(image)) for sample, image in self._samples(shard))
        WRITERS[self.layout](partial(self.create, split), f"{split}-{number:05}", photos)

    @contextmanager
    def create(self, split: str, name: str) -> Iterator[IO[bytes]]:
        """A file that appears whole: two attempts at a task can run at once, and Spark kills the slower."""
        path = self.folder / split / name
        draft = self.folder / DRAFTS / uuid.uuid4().hex if is_local(path) else path
        with draft.open("wb") as file:
            yield file
        if draft != path:
            make_folder(path.parent)
            draft.replace(path)

    def write_metadata(self, shards: Iterator[pa.Table], splits: list[str]) -> None:
        with ExitStack() as stack:
            files = {
                split: stack.enter_context((self.folder / split / METADATA).open("wb")) for split in splits
            }
            for shard in shards:
                rows = ({"file_name": sample.file_name} | sample.record for sample, _ in self._samples(shard))
                files[shard["split"][0].as_py()].write(
                    "".join(f"{json.dumps(row)}\n" for row in rows).encode()
                )

    def _samples(self, shard: pa.Table) -> Iterator[tuple[Sample, str]]:
        """In the order of a hash, which mixes the classes for a reader that streams."""
        for row in shard.take(np.argsort(hash_text(shard["post_id"]))).to_pylist():
            record = describe_photo(row, self.parents)
            yield Sample(self.folders[record["label"]], file_stem(row["post_id"]), record), row["image"]


def _read(image: str) -> bytes:
    try:
        return strip(locate(image).read_bytes())
    except (OSError, BrokenPhoto) as error:
        raise InputError(
            f"{image} cannot be exported: {cause(error)}. Restore or remove it, and try again."
        ) from None


def _match_class_folders(folder: Path, splits: list[str]) -> None:
    """torchvision and Keras number a split's classes by its folders, so a missing one would shift them."""
    for name in set().union(*(list_names(folder / split) for split in splits)) - {METADATA}:
        for split in splits:
            make_folder(folder / split / name)
