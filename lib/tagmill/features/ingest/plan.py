"""Turns the paths that the user gave into tasks of about equal work.

A task pickles, runs anywhere, and yields a bounded number of rows at a time.
"""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields
from itertools import islice
from pathlib import Path

from tagmill.errors import InputError
from tagmill.features.ingest.exports import Part, find_exports
from tagmill.features.ingest.neighbours import Neighbours
from tagmill.features.ingest.spec import IngestSettings
from tagmill.lake.store import Lake
from tagmill.locations import locate
from tagmill.readers import limits, streams
from tagmill.readers.column_kinds import SAMPLE_ROWS
from tagmill.readers.columns import NoPostsError
from tagmill.readers.files import DELTA_LOG, absolute, list_files
from tagmill.readers.formats import FORMATS, parsed_size
from tagmill.readers.frames import Frame, open_frame
from tagmill.readers.json_nesting import PostFinder
from tagmill.readers.json_posts import BrokenJsonError, JsonColumns, json_rows, single_post
from tagmill.readers.records import WHOLE_FILE, RawPost, RejectedRow
from tagmill.readers.rows import BATCH_ROWS, Reader, Rows, as_json, only_rejected, python_fields
from tagmill.settings import InputFrame, Settings

TASK_BYTES = 16 * limits.MB
_POST_FIELDS = [field.name for field in fields(RawPost) if field.name not in ("file", "row")]
RowsOfFile = tuple[Rows, Reader | None]  # rows, and the whole file that they are from


@dataclass(frozen=True)
class FileSplit:
    """A part of a large file, which one task reads."""

    piece: Reader
    whole: Reader

    def readings(self, named: Mapping[str, str]) -> Iterator[RowsOfFile]:
        return ((rows, self.whole) for rows in self.piece.read())


@dataclass(frozen=True)
class Files:
    """Files that are each read whole. Names are strings, which pickle far faster than paths."""

    sizes: dict[str, int]
    root: Path
    neighbours: Neighbours

    def readings(self, named: Mapping[str, str]) -> Iterator[RowsOfFile]:
        singles, finder = [], PostFinder(named)
        for name, size in self.sizes.items():
            small_json = size < limits.MB and name.endswith(".json") and name != str(self.root)
            if small_json and (post := single_post(name, finder)):
                singles.append(post)
            else:
                yield from self._table(locate(name))
        columns = JsonColumns.of([post for _, _, post in singles[:SAMPLE_ROWS]], named)
        yield from ((rows, None) for rows in json_rows(singles, columns))

    def one_by_one(self) -> list["Files"]:
        return [Files({name: size}, self.root, self.neighbours) for name, size in self.sizes.items()]

    def _table(self, path: Path) -> Iterator[RowsOfFile]:
        try:
            table = self.neighbours.open(path, self.root)
            for rows in table.read():
                yield rows, table
        except (NoPostsError, BrokenJsonError) as error:
            if path == self.root:
                raise
            reason = str(error).removeprefix(str(path)).lstrip(":, ")
            yield only_rejected(RejectedRow(str(path), WHOLE_FILE, reason, "")), None


@dataclass(frozen=True)
class Export:
    """Some files of a site's export, or photos."""

    part: Part

    def readings(self, named: Mapping[str, str]) -> Iterator[RowsOfFile]:
        records = self.part.read()
        while batch := list(islice(records, BATCH_ROWS // 4)):
            yield self._rows(batch), None

    def _rows(self, records: list[RawPost | RejectedRow]) -> Rows:
        posts = [record for record in records if isinstance(record, RawPost)]
        columns = {name: [getattr(post, name) for post in posts] for name in _POST_FIELDS}
        return Rows(
            python_fields(columns | {"source": [self.part.site] * len(posts)}),
            [post.file for post in posts],
            [post.row for post in posts],
            lambda row: as_json({name: column[row] for name, column in columns.items()}),
            [record for record in records if isinstance(record, RejectedRow)],
        )


@dataclass(frozen=True)
class Task:
    number: int
    work: FileSplit | Files | Export
    size: int  # roughly the bytes to parse
    within: tuple[Path, ...]  # the folders that its photos may lie in
    former_ids: bool = False  # whether the lake may have ids of format version 1


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    delta_tables: list[Path] = field(default_factory=list)
    frames: list[tuple[Frame, Path]] = field(default_factory=list)  # Spark's, each with its photos' folder
    ignored: list[Path] = field(default_factory=list)  # files in folders, of no known format
    file_count: int = 0

    @property
    def parallel_size(self) -> int:
        """The bytes beside those of the largest task, which no number of workers would make quicker."""
        return sum(sorted(task.size for task in self.tasks)[:-1])


def has_frame(_: Lake, config: Settings) -> bool:
    """A frame has no size and times by which to tell that it is unchanged."""
    return config.frame is not None


def plan_frame(given: InputFrame, settings: IngestSettings) -> Plan:
    frame = open_frame(given.rows, str(given.path), settings.columns)
    if isinstance(frame, Frame):
        return Plan(frames=[(frame, given.path.parent)])
    return Plan([Task(0, FileSplit(frame, frame), frame.table.nbytes, (given.path.parent,))])


def plan_reading(settings: IngestSettings, lake: Path, unpack_to: Path | None = None) -> Plan:
    """By default archives are unpacked inside the lake's folder, which is itself never read as input."""
    plan, unpack_to = Plan(), absolute(unpack_to) if unpack_to else absolute(lake) / "_archives"
    neighbours, found = Neighbours([], settings.columns), []
    assumed_private = not settings.public if settings.public or settings.private else None
    for root in dict.fromkeys(map(absolute, settings.files)):
        if root == absolute(lake):
            raise InputError(f"{root}: the lake cannot be its own input. Choose another --lake.")
        files = list_files([root], skip=lake)
        plan.file_count += len(files)
        logs = {file for file in files if f"{os.sep}{DELTA_LOG}{os.sep}" in str(file)}
        plan.delta_tables += sorted({locate(str(file).partition(DELTA_LOG)[0]) for file in logs})
        parts, rest = find_exports(
            [file for file in files if file not in logs] if logs else files,
            root,
            unpack_to,
            settings.columns,
            assumed_private,
        )
        tables = [file for file in rest if streams.ending(file) in FORMATS or file == root]
        plan.ignored += sorted(set(rest) - set(tables)) if len(tables) < len(rest) else []
        if not (parts or tables or logs):
            raise InputError(f"{root}: holds no table, export or photo that tagmill reads.")
        neighbours.add(tables, root)
        found.append((root, parts, tables))
    for root, parts, tables in found:
        within = (root if root.is_dir() else root.parent, unpack_to)
        exports = [(Export(part), part.size) for part in parts]
        for work, size in [*exports, *_table_work(tables, root, neighbours)]:
            plan.tasks.append(Task(len(plan.tasks), work, size, within))
    return plan


def _table_work(
    files: list[Path], root: Path, neighbours: Neighbours
) -> Iterator[tuple[FileSplit | Files, int]]:
    """Large files are cut up, and small ones batched."""
    batch: dict[str, int] = {}
    for file in files:
        size = parsed_size(file)
        if size > TASK_BYTES and (splits := _splits(file, root, neighbours)):
            yield from ((split, size // len(splits)) for split in splits)
            continue
        batch[str(file)] = size
    sizes: dict[str, int] = {}
    total = 0
    for name, size in batch.items():
        if sizes and total + size > TASK_BYTES:
            yield Files(sizes, root, neighbours), total
            sizes, total = {}, 0
        sizes[name] = size
        total += size
    if sizes:
        yield Files(sizes, root, neighbours), total


def _splits(file: Path, root: Path, neighbours: Neighbours) -> list[FileSplit]:
    if streams.is_compressed(file):
        return []
    try:
        whole = neighbours.open(file, root)
    except (NoPostsError, BrokenJsonError):
        return []  # the task that reads it whole will say so
    pieces = whole.split()
    return [FileSplit(piece, whole) for piece in pieces] if len(pieces) > 1 else []
