"""Rewriting a table so that each file holds one range of a column, and a query can skip the others."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.lake.parquet import POSTS_A_GROUP
from tagmill.lake.store import Lake
from tagmill.spark.batches import repartition
from tagmill.spec.table import Table

LEAST_ROWS = 500_000  # a smaller table is read whole in a moment
LEAST_FILES, ROWS_A_FILE = 32, 2_000_000
MOST_UNCLUSTERED = 0.05  # the share of the rows that every query may have to read
SAMPLED_EVERY, MOST_SAMPLED = 97, 200_000  # a prime, so that the sample does not follow a pattern in the rows


def unclustered_files(lake: Lake, table: Table) -> dict[str, int]:
    """With their rows, the files whose range overlaps the ranges of over half of the table's rows."""
    rows, delta = lake.rows_by_file(table), lake.delta(table)
    if not table.clustered_by or not rows or not delta:
        return rows
    added = pa.table(delta.get_add_actions(flatten=True)).to_pylist()
    ranges = {
        f"{lake.root / table.name}/{file['path']}": (low, high)
        for file in added
        if (low := file.get(f"min.{table.clustered_by}")) and (high := file.get(f"max.{table.clustered_by}"))
    }
    if not (known := [file for file in rows if file in ranges]):
        return rows
    lows, highs = np.array([ranges[file] for file in known], object).T
    counts, half = np.array([rows[file] for file in known]), sum(rows.values()) / 2
    for file, low, high in zip(known, lows, highs, strict=True):
        if counts[(lows <= high) & (highs >= low)].sum() <= half:
            del rows[file]
    return rows


def cluster(lake: Lake, table: Table) -> None:
    """Rewrite the table if too much of it is unclustered. Its rows stay the same, so no job runs again."""
    rows = lake.rows(table)
    if not table.clustered_by or rows < LEAST_ROWS:
        return
    if sum(unclustered_files(lake, table).values()) <= MOST_UNCLUSTERED * rows:
        return
    files, step = lake.files(table), max(SAMPLED_EVERY, rows // MOST_SAMPLED | 1)
    sample = lake.scan(table, [table.clustered_by]).flatMap(partial(_sample, step)).collect()
    parts = max(LEAST_FILES, rows // ROWS_A_FILE)
    values = np.sort(np.array(sample, object))
    starts = np.unique(values[np.arange(1, parts) * len(values) // parts])
    ranges = repartition(lake.scan(table), partial(_range_of, table.clustered_by, starts), len(starts) + 1)
    lake.swap(table, files, ranges.flatMap(partial(_by_key, table.names[0])), same_rows=True)


def _sample(step: int, rows: pa.Table) -> list[str]:
    return list(rows.column(0).take(np.arange(0, len(rows), step)).fill_null("").to_pylist())


def _range_of(column: str, starts: np.ndarray, rows: pa.Table) -> np.ndarray:
    coded = rows[column].fill_null("").combine_chunks().dictionary_encode()
    of_value = np.searchsorted(starts, coded.dictionary.to_numpy(zero_copy_only=False), side="right")
    return of_value[coded.indices.to_numpy()]


def _by_key(key: str, rows: pa.Table) -> list[pa.Table]:
    """Sorted and in small row groups, so that looking up one post stays quick."""
    rows, size = rows.take(pc.sort_indices(rows[key])), 4 * POSTS_A_GROUP
    return [rows.slice(start, size) for start in range(0, len(rows), size)]
