"""The main job on real tags, against stock Spark. They are of YouTube videos, in many languages."""

import json
from collections.abc import Iterator

import duckdb

from benchmarks.bench import STOCK_STAGES, Bench, run_peer
from benchmarks.job import against_stock
from benchmarks.measure import ROOT, Result

POSTS = ROOT.parent / "shared/data/youtube-tags/posts.csv.gz"


def run(bench: Bench) -> Iterator[Result]:
    if not POSTS.exists():
        print(f"real_tags is skipped: {POSTS} is missing.")
        return
    corpus = bench.work / "real-tags.parquet"
    columns = "post_id::VARCHAR AS post_id, user_id::VARCHAR AS user_id, subject, split(tags, ' ') AS tags"
    duckdb.read_csv(str(POSTS)).select(columns).write_parquet(str(corpus))
    ours = bench.run_tagmill(corpus, bench.empty("real-lake"))
    stock = run_peer("spark_job", corpus, bench.empty("real-stock"), *STOCK_STAGES)
    memory = f"Peak memory {ours.peak_bytes / 1e9:.1f} GB against {stock.peak_bytes / 1e9:.1f} GB."
    yield from against_stock("real tags", ours, stock, json.loads(stock.output)["topics"], memory)
