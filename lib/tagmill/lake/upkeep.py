"""Keeping a lake small: fewer files, and a bounded history."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from tagmill.lake.parquet import list_row_groups, read_row_group
from tagmill.lake.records import drop_publications, publish, published
from tagmill.lake.results import RUNS
from tagmill.lake.schema import Table
from tagmill.lake.stamps import same_stamp
from tagmill.lake.store import Lake
from tagmill.locations import is_local, list_objects, locate

SMALL_FILE = 16 << 20
MERGED_FILE = 64 << 20  # on disk; the driver holds one such file's rows at a time


def vacuum_table(lake: Lake, table: Table, days: int) -> dict[str, Any]:
    """Compact the table and delete the versions older than `days`. The caller holds the lease."""
    folder = lake.root / table.name
    report = {"table": table.name, "files_before": len(lake.files(table)), "bytes_before": _size(folder)}
    # After a killed run, readers still use an older version, which must stay whole.
    if lake.version(table) == published(lake).version(table):
        with same_stamp(lake, table):
            for files in _small_files(lake, table):
                parts = [read_row_group(*group, table.arrow) for group in list_row_groups(files)]
                lake.swap(table, files, pa.concat_tables(parts), same_rows=True)
        publish(lake, [table])
        erase_history(lake, table, days)
    return report | {"files": len(lake.files(table)), "bytes": _size(folder)}


def erase_history(lake: Lake, table: Table, days: int) -> None:
    """Delete what only versions replaced over `days` ago need, and whatever a killed run left behind."""
    folder = lake.root / table.name
    commits = sorted(folder.glob("_delta_log/[0-9]*.json"))
    cutoff = time.time() - days * 86_400 if days else math.inf  # a store's clock may be ahead of ours
    # Delta dates a version by its commit's file. The one that was current at the cutoff stays.
    old = [commit for commit in commits if commit.stat().st_mtime <= cutoff]
    first, last = int((old[-1] if old else commits[0]).stem), int(commits[-1].stem)
    delta = lake.open_delta(table, first)
    if old:
        delta.create_checkpoint()
        if first < last:  # `_last_checkpoint` must not be left pointing at an older one than it did
            lake.open_delta(table).create_checkpoint()
    if table is not RUNS:  # readers always see its newest version, so a publication names a stale one
        drop_publications(lake, table, first)
    needed = set()
    for version in range(first, last + 1):
        delta.load_as_version(version)
        needed |= set(delta.get_add_actions()["path"].to_pylist())
    for entry in sorted(folder.glob("_delta_log/[0-9]*")):
        if int(entry.name.split(".")[0]) < first:
            entry.unlink()
    for file in folder.glob("*.parquet"):
        if file.name not in needed:
            file.unlink()


def clear_archives(lake: Lake) -> None:
    """Keep only the posts' photos of what ingests unpacked: an export also holds private messages."""
    folder = (lake.root / "_archives").resolve()
    if not folder.exists():
        return
    # By the path within the folder, so that a lake which was moved or copied keeps its photos.
    used = (
        "SELECT regexp_extract(image, '/_archives/(.*)', 1) FROM posts WHERE contains(image, '/_archives/')"
    )
    photos = {
        folder / name for view in (lake, published(lake)) for (name,) in view.connect().sql(used).fetchall()
    }
    for path in sorted(folder.rglob("*"), reverse=True):  # a folder comes after its content
        if path not in photos and path.is_file():
            path.unlink()
        elif is_local(path) and path.is_dir() and not any(path.iterdir()):
            path.rmdir()


def _small_files(lake: Lake, table: Table) -> Iterator[list[str]]:
    """The small files, in groups that each make one file."""
    groups: list[list[str]] = [[]]
    size = 0
    for file in lake.files(table):
        if (added := locate(file).stat().st_size) < SMALL_FILE:
            if size + added > MERGED_FILE:
                groups, size = [*groups, []], 0
            groups[-1].append(file)
            size += added
    return (group for group in groups if len(group) > 1)


def _size(folder: Path) -> int:
    if not is_local(folder):
        return sum(facts["size"] for facts in list_objects(folder).values())
    return sum(path.stat().st_size for path in folder.rglob("*"))
