"""The main job beside what Spark costs without it: on the corpus, and on 2,000 posts."""

from collections.abc import Iterator

from benchmarks.bench import Bench, run_peer
from benchmarks.measure import TAGMILL, Result, measure
from tagmill.features.demo.sample import write_sample

SMALL_POSTS = 2_000


def run(bench: Bench) -> Iterator[Result]:
    ours, peer = bench.our_job.seconds, "Spark starts, reads the input and writes the same tables as Parquet"
    yield Result("whole job", ours, peer, bench.floor_seconds(bench.corpus, bench.work / "lake"), 1 / 1.4)

    write_sample(small := bench.work / "small.csv", SMALL_POSTS, seed=1)
    ours = measure([TAGMILL, "run", small, "--lake", bench.empty("small-lake")]).seconds
    yield Result(
        f"{SMALL_POSTS:,} posts", ours, "Spark starts and runs a query", run_peer("floor").seconds, 1 / 6
    )
