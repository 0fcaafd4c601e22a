"""Ten times the posts through the main job: its time, its memory, and each stage's shuffle and driver."""

import json
from collections.abc import Iterator
from typing import Any

from benchmarks.bench import Bench, run_peer
from benchmarks.measure import Measurement, Result
from benchmarks.terms import TOPICS
from tagmill.features.demo.sample import Sample, write_posts

TIMES = 10
MOST_TIMES_AS_LONG = 11
MEMORY_TARGET_GB = 5


def run(bench: Bench) -> Iterator[Result]:
    bench.warm_up()
    large = bench.work / "large-corpus.parquet"
    write_posts(large, Sample(TIMES * bench.posts, topics=TOPICS).chunks())
    once = run_peer("tagmill_stages", bench.corpus, bench.empty("lake-once"))
    tenfold = run_peer("tagmill_stages", large, bench.empty("lake-tenfold"))
    within = "within" if tenfold.peak_bytes < MEMORY_TARGET_GB * 1e9 else "OVER"
    notes = (
        f"The large run is {within} its {MEMORY_TARGET_GB} GB. Small: {_costs(once)} Large: {_costs(tenfold)}"
    )
    name, peer = f"{TIMES * bench.posts:,} posts", f"tagmill on {bench.posts:,}"
    yield Result(name, tenfold.seconds, peer, once.seconds, 1 / MOST_TIMES_AS_LONG, notes)


def _costs(run: Measurement) -> str:
    stages: dict[str, dict[str, Any]] = json.loads(run.output)
    line = "{} {seconds:.1f} s; MB: shuffle {shuffle_mb:.0f}, driver {driver_mb:.0f}, tables {tables_mb:.0f}"
    each = "; ".join(line.format(name, **costs) for name, costs in stages.items())
    return f"peak {run.peak_bytes / 1e9:.1f} GB; {each}."
