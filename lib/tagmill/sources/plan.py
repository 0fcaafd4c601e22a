"""Turns the paths that the user gave into tasks of about equal work."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tagmill.errors import InputError
from tagmill.locations import locate
from tagmill.sources import limits, streams
from tagmill.sources.columns import NoPostsError
from tagmill.sources.exports import find_exports
from tagmill.sources.files import DELTA_LOG, absolute, list_files
from tagmill.sources.formats import FORMATS, open_table
from tagmill.sources.json_posts import BrokenJsonError
from tagmill.sources.options import Options
from tagmill.sources.tasks import Export, Files, Share, Task

TASK_BYTES = 16 * limits.MB
_OPENING_BYTES = 256  # what opening a file costs, as bytes parsed
_PACKING = 4  # how much compression, Parquet and workbooks usually save


@dataclass
class Plan:
    tasks: list[Task] = field(default_factory=list)
    delta_tables: list[Path] = field(default_factory=list)
    ignored: list[Path] = field(default_factory=list)  # files in folders, of no known format

    @property
    def size(self) -> int:
        return sum(task.size for task in self.tasks)


def plan_reading(paths: Sequence[str | Path], options: Options, lake: Path) -> Plan:
    """Archives are unpacked inside the lake's folder, which is itself never read as input."""
    plan, unpack_to = Plan(), absolute(lake) / "_archives"
    for root in dict.fromkeys(map(absolute, paths)):
        if root == unpack_to.parent:
            raise InputError(f"{root}: the lake cannot be its own input. Choose another --lake.")
        files = list_files([root], skip=lake)
        logs = {file for file in files if f"{os.sep}{DELTA_LOG}{os.sep}" in str(file)}
        plan.delta_tables += sorted({locate(str(file).partition(DELTA_LOG)[0]) for file in logs})
        parts, rest = find_exports(
            [file for file in files if file not in logs] if logs else files, root, unpack_to, options.columns
        )
        tables = [file for file in rest if streams.ending(file) in FORMATS or file == root]
        plan.ignored += sorted(set(rest) - set(tables)) if len(tables) < len(rest) else []
        if not (parts or tables or logs):
            raise InputError(f"{root}: holds no table, export or photo that tagmill reads.")
        within = (root if root.is_dir() else root.parent, unpack_to)
        exports = [(Export(part), part.size) for part in parts]
        for work, size in [*exports, *_table_work(tables, root, options)]:
            plan.tasks.append(Task(len(plan.tasks), work, size, within))
    return plan


def _table_work(files: list[Path], root: Path, options: Options) -> Iterator[tuple[Share | Files, int]]:
    """Large files are cut up, and small ones batched."""
    batch: dict[str, int] = {}
    for file in files:
        size = parsed_size(file)
        if size > TASK_BYTES and (shares := _shares(file, root, options)):
            yield from ((share, size // len(shares)) for share in shares)
            continue
        batch[str(file)] = size
    sizes: dict[str, int] = {}
    total = 0
    for name, size in batch.items():
        if sizes and total + size > TASK_BYTES:
            yield Files(sizes, root), total
            sizes, total = {}, 0
        sizes[name] = size
        total += size
    if sizes:
        yield Files(sizes, root), total


def _shares(file: Path, root: Path, options: Options) -> list[Share]:
    if streams.is_compressed(file):
        return []
    try:
        whole = open_table(file, root, options.columns)
    except (NoPostsError, BrokenJsonError):
        return []  # the task that reads it whole will say so
    pieces = whole.split()
    return [Share(piece, whole) for piece in pieces] if len(pieces) > 1 else []


def parsed_size(file: Path) -> int:
    packed = streams.is_compressed(file) or FORMATS.get(file.suffix.lower()) in ("parquet", "workbook")
    return file.stat().st_size * (_PACKING if packed else 1) + _OPENING_BYTES
