"""The stored results of analysing photos: those in `images`, and the drafts that tasks write as they end.

Embeddings and thumbnails are never shuffled. A post is joined with the row group and row that hold its
photo's results, and is then sent to the task that reads that row group. The joins are not Spark SQL, as
the rows would have to leave Arrow and return: for 200,000 files, one took 3.3 s of CPU that way,
and 1.4 s here.
"""

import uuid
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tagmill.features.images.photo_files import read_again
from tagmill.features.images.spec import DRAFTS, IMAGES, NOT_ANALYSED
from tagmill.lake.parquet import list_row_groups, read_row_group
from tagmill.lake.store import Lake
from tagmill.locations import write_whole
from tagmill.spark.batches import Batches, cached, cogroup, hash_text, map_with, repartition, whole_partitions
from tagmill.spark.gpus import unscheduled_gpus
from tagmill.spark.joins import by_text
from tagmill.vision.analysis import Analysis

PHOTOS_A_TASK = 256  # the work that a core loses when a run is killed
PHOTOS_WORTH_A_TASK = 32  # below this, loading the model costs more than another core saves
ROWS_AT_ONCE = 1024  # one picture can be that of a million posts
_OF_THE_POST = ("post_id", "image", "stamp", "content", "duplicate_group", "kind", "contexts")
_RESULTS = pa.schema(field.remove_metadata() for field in IMAGES.arrow if field.name not in _OF_THE_POST)
_KEYS = pa.schema((name, pa.string()) for name in ("image", "stamp", "content", "analysis"))


class StoredResults:
    def __init__(self, lake: Lake, analysis: str, parts: int) -> None:
        drafts = sorted(map(str, (lake.root / DRAFTS).glob("*.parquet")))
        self._row_groups = list_row_groups([*lake.files(IMAGES), *drafts])
        self._analysis, self._parts = analysis, parts
        numbered = lake.spark.sparkContext.parallelize(list(enumerate(self._row_groups)), parts)
        self.index = whole_partitions(numbered.map(_read_keys))

    def locate(self, files: Batches) -> Batches:
        """The files with the `row_group` and `row` of their results; null where this analysis has none."""
        name = self._analysis
        usable = self.index.map(lambda keys: keys.filter(pc.equal(keys["analysis"], name)))
        return cogroup(files, usable, _by_content, self._parts).map(_locate)

    def fetch(self, located: Batches) -> Batches:
        """The located files with their results, a row group at a time."""
        together = repartition(located, lambda rows: rows["row_group"].fill_null(0).to_numpy(), self._parts)
        return together.flatMap(partial(_fetch, self._row_groups))


def _read_keys(numbered: tuple[int, tuple[str, int]]) -> pa.Table:
    number, row_group = numbered
    keys = read_row_group(*row_group, _KEYS)
    keys = keys.append_column("row_group", [np.full(len(keys), number)])
    keys = keys.append_column("row", [np.arange(len(keys))])
    return keys.filter(keys["content"].is_valid())


def _by_content(rows: pa.Table) -> np.ndarray:
    return hash_text(pc.coalesce(rows["content"], rows["image"]))  # those without would skew one partition


def _locate(sides: tuple[pa.Table, pa.Table | None]) -> pa.Table:
    files, keys = sides
    for name in ("row_group", "row"):
        found = pa.nulls(len(files), pa.int64())
        if keys is not None:
            found = keys[name].take(pc.index_in(files["content"], keys["content"].combine_chunks()))
        files = files.append_column(name, found)
    return files


def _fetch(row_groups: Sequence[tuple[str, int]], located: pa.Table) -> Iterator[pa.Table]:
    located = located.sort_by([("row_group", "ascending"), ("post_id", "ascending")])
    numbers = located["row_group"].fill_null(len(row_groups)).to_numpy()
    for number, start, count in zip(*np.unique(numbers, return_index=True, return_counts=True), strict=True):
        results = read_row_group(*row_groups[int(number)], _RESULTS) if number < len(row_groups) else None
        for offset in range(0, count, ROWS_AT_ONCE):
            files = located.slice(start + offset, min(ROWS_AT_ONCE, count - offset))
            columns = {name: files[name] for name in files.column_names if name in _OF_THE_POST}
            if results is None:
                columns |= {field.name: pa.nulls(len(files), field.type) for field in _RESULTS}
                columns["error"] = files["error"].fill_null(NOT_ANALYSED)
                columns["content"] = pa.nulls(len(files), pa.string())
            else:
                columns |= {name: results[name].take(files["row"]) for name in _RESULTS.names}
            yield pa.table(columns)


def count_photo_tasks(photos: int, most: int, cores: int) -> int:
    """Whole waves of tasks, each of about `most` photos or fewer."""
    waves = -(-photos // (cores * most))
    return max(1, min(waves * cores, photos // PHOTOS_WORTH_A_TASK))


def _new_files(located: pa.Table) -> pa.Table:
    """One file for each content that has no results yet."""
    new = located.filter(pc.and_(located["content"].is_valid(), located["row_group"].is_null()))
    firsts = pc.index_in(pc.unique(new["content"]), new["content"].combine_chunks())
    return new.select(["image", "stamp", "content"]).take(firsts)


def analyse_new_files(located: Batches, analysis: Analysis, drafts: Path) -> int:
    """Analyse the files that have no results, and write a draft for each task. Returns how many they were."""
    with cached(located.map(_new_files)) as files:
        if not (count := files.map(len).sum()):
            return 0
        tasks = count_photo_tasks(count, PHOTOS_A_TASK, files.context.defaultParallelism)
        parts = repartition(files, by_text("content"), tasks)
        threads = int(files.context.getConf().get("spark.task.cpus", "1"))
        if analysis.model and unscheduled_gpus(files.context):
            from tagmill.vision.siglip_networks import usable_gpus

            if gpus := len(usable_gpus()):  # one model on each, with its share of the cores to decode
                parts, threads = parts.coalesce(gpus), max(1, files.context.defaultParallelism // gpus)
        return map_with(parts, partial(_write_draft, drafts, analysis.name, threads), analysis).sum()


def _write_draft(folder: Path, name: str, threads: int, files: pa.Table, analysis: Analysis) -> int:
    named = (file | {"analysis": name} for file in files.sort_by("image").to_pylist())
    read = ((file, read_again(file["image"], file["content"])) for file in named)
    rows = list(analysis.analyse(((row, data) for row, data in read if data is not None), threads))
    sink = pa.BufferOutputStream()
    pq.write_table(pa.Table.from_pylist(rows, IMAGES.arrow), sink, store_schema=False)
    write_whole(folder / f"{uuid.uuid4()}.parquet", sink.getvalue().to_pybytes())
    return len(rows)
