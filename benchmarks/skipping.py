"""One label's rows through delta-spark, before and after `vacuum` has clustered the table."""

import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

from pyspark.sql import functions as F

import tagmill
from benchmarks.bench import Bench
from benchmarks.measure import TAGMILL, Result, measure

RANKS = (1, 10, 100, 1_000)  # the labels asked for, by how many posts keep them


def run(bench: Bench) -> Iterator[Result]:
    _ = bench.our_job
    yield compare(bench.work / "lake")


def compare(lake: Path) -> Result:
    query = "SELECT label FROM labels WHERE kept GROUP BY label ORDER BY count(*) DESC, label"
    common = tagmill.open_lake(lake).sql(query).limit(max(RANKS)).fetchall()
    labels = [common[rank - 1][0] for rank in RANKS if rank <= len(common)]
    _ask(lake, labels[:1])  # Spark's first query is slow whatever it reads
    counts, before, _ = _ask(lake, labels)
    vacuum = measure([TAGMILL, "vacuum", "--lake", lake])
    again, after, share = _ask(lake, labels)
    if again != counts:
        raise AssertionError(f"The labels had {counts} posts, and after the vacuum {again}.")
    notes = (
        f"The files read for a label hold at most {share:.1%} of the table's bytes. "
        f"The vacuum took {vacuum.seconds:.0f} s and {vacuum.peak_bytes / 1e9:.1f} GB."
    )
    return Result(f"{len(labels)} labels' posts", after, "the same, unclustered", before, 2, notes)


def _ask(lake: Path, labels: list[str]) -> tuple[list[int], float, float]:
    """Each label's posts, the seconds for all, and the largest share of the bytes that one was read from."""
    table = tagmill.start_spark().read.format("delta").load(str(lake / "labels"))
    chosen = [table.where((F.col("label") == label) & F.col("kept")) for label in labels]
    started = time.perf_counter()
    counts = [rows.select("post_id").distinct().count() for rows in chosen]
    seconds = time.perf_counter() - started
    whole, *read = (
        sum(Path(urlsplit(file).path).stat().st_size for file in rows.inputFiles())
        for rows in [table, *chosen]
    )
    return counts, seconds, max(read) / whole
