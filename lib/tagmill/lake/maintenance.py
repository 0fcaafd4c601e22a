"""Keeping a lake small: fewer files, and a bounded history."""

import math
import re
import time
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq

from tagmill.lake.clustering import cluster, unclustered_files
from tagmill.lake.log import DATA_VERSION, DeltaLog
from tagmill.lake.parquet import read_file
from tagmill.lake.publications import LOGS, drop_publications, publish, published
from tagmill.lake.store import Lake
from tagmill.locations import list_sizes, locate, write_whole
from tagmill.spec.registry import TABLES
from tagmill.spec.table import Table

SMALL_FILE = 16 << 20
MERGED_FILE = 64 << 20  # on disk; the driver holds one such file's rows at a time
_OWN_FILE = re.compile(r"part-[-0-9a-f]{36}\.parquet")


def vacuum_tables(lake: Lake, days: int) -> list[dict[str, Any]]:
    """Compact the tables and delete the versions older than `days`. The caller holds the lease."""
    # The logs come last, as vacuuming the other tables changes `publications`.
    tables, shown = sorted(filter(lake.exists, TABLES.values()), key=LOGS.__contains__), published(lake)
    report = [{"table": table.name} | _measure(lake, table, "_before") for table in tables]
    for table in tables:  # before anything is written, as the disk may be full
        _delete_files(DeltaLog(lake.root, table), days, shown.version(table))
    for table in tables:
        if _is_published(lake, shown, table):
            cluster(lake, table)
            for files in _small_files(lake, table):
                rows = pa.concat_tables(read_file(file, table.arrow) for file in files)
                lake.swap(table, files, rows, same_rows=True)
        erase_history(lake, table, days)
    return [row | _measure(lake, table) for row, table in zip(report, tables, strict=True)]


def _is_published(lake: Lake, shown: Lake, table: Table) -> bool:
    """Whether readers have the table's newest rows."""
    return table in LOGS or lake.fingerprint(table) == shown.fingerprint(table)


def _measure(lake: Lake, table: Table, suffix: str = "") -> dict[str, Any]:
    size = sum(list_sizes(lake.root / table.name).values())
    return {f"files{suffix}": len(lake.files(table)), f"bytes{suffix}": size}


def erase_history(lake: Lake, table: Table, days: int) -> None:
    """Delete what only versions replaced over `days` ago need. The published version stays."""
    log, shown = DeltaLog(lake.root, table), published(lake)
    # The newest log entry is kept, so it must be ours: another engine's holds a predicate and statistics.
    if not any(DATA_VERSION in action for _, action in log.actions(log.versions[-1])):
        lake.swap(table, [], table.arrow.empty_table(), same_rows=True)
    if is_published := _is_published(lake, shown, table):
        publish(lake, [table])
    log = DeltaLog(lake.root, table)
    first = _delete_files(log, days, None if is_published else shown.version(table))
    if first == log.versions[0]:
        return
    drop_publications(lake, table, first)
    log.load(first).create_checkpoint()
    # Its tombstones would keep other engines' statistics of the deleted files.
    checkpoint = log.entry(first).with_suffix(".checkpoint.parquet")
    actions = pq.read_table(pa.BufferReader(checkpoint.read_bytes()))
    pq.write_table(actions.filter(actions["remove"].is_null()), sink := pa.BufferOutputStream())
    checkpoint.with_name("_last_checkpoint").unlink(missing_ok=True)  # a hint, and now a wrong one
    write_whole(checkpoint, sink.getvalue().to_pybytes())
    for name in sorted(name for name in log.sizes if name.startswith("_delta_log/")):
        # Hadoop's checksums and engines' drafts have no number at the start.
        if not (number := re.match(r"_delta_log/(\d{20})\.", name)) or int(number[1]) < first:
            (log.folder / name).unlink(missing_ok=True)


def _delete_files(log: DeltaLog, days: int, shown: int | None) -> int:
    """Delete the files, but for the log's, that no kept version needs. Returns the first kept version."""
    cutoff = time.time() - days * 86_400 if days else math.inf  # a store's clock may be ahead of ours
    # Delta dates a version by its log entry. The one that was current at the cutoff stays.
    old = (at for at in reversed(log.versions) if log.entry(at).stat().st_mtime <= cutoff)
    first = next(old, log.versions[0])
    first = first if shown is None else min(first, shown)
    later = [action for at in log.versions if at > first for _, action in log.actions(at) if "path" in action]
    newest = log.load(log.versions[-1]).get_add_actions()["path"].to_pylist()
    needed = {unquote(path) for path in (*newest, *(action["path"] for action in later))}
    keeps_vectors = any(action.get("deletionVector") for action in later)
    for name in log.sizes.keys() - needed:
        if name.startswith("_delta_log/") or (keeps_vectors and name.endswith(".bin")):
            continue
        # Other engines take no lease, so a recent file of theirs may be about to be committed.
        if _OWN_FILE.fullmatch(name) or (log.folder / name).stat().st_mtime <= cutoff:
            (log.folder / name).unlink()
    return first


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
        if path in photos:
            continue
        if path.is_file():
            path.unlink()
        elif path.is_dir() and not any(path.iterdir()):
            path.rmdir()


def _small_files(lake: Lake, table: Table) -> Iterator[list[str]]:
    """The small files, in groups that each make one file. Merging clustered ones would undo that."""
    groups: list[list[str]] = [[]]
    size = 0
    for file in unclustered_files(lake, table):
        if (added := locate(file).stat().st_size) < SMALL_FILE:
            if size + added > MERGED_FILE:
                groups, size = [*groups, []], 0
            groups[-1].append(file)
            size += added
    return (group for group in groups if len(group) > 1)
