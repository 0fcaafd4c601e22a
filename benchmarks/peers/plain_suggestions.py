"""TF-IDF suggestions from the `cooccurrence` table, held in memory by SciPy and by DuckDB.

Usage: python -m benchmarks.peers.plain_suggestions LAKE QUERIES HOW_MANY_FOR_DUCKDB
"""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from tagmill.lake.store import Lake
from tagmill.settings import load_settings

SUGGESTIONS = 10


def main(folder: str, file: str, few: str) -> None:
    queries = [json.loads(line)["tags"] for line in Path(file).read_text().splitlines()]
    db = Lake(Path(folder), load_settings().spark).connect()
    db.execute("""
        CREATE TABLE pairs AS SELECT a.tag_id AS a, b.tag_id AS b, weight
        FROM cooccurrence c JOIN vocabulary a USING (tag) JOIN vocabulary b ON b.tag = c.other ORDER BY 1
    """)
    names = db.sql("SELECT tag FROM vocabulary ORDER BY tag_id").fetchnumpy()["tag"]
    ids, pairs = {name: number for number, name in enumerate(names)}, db.table("pairs").fetchnumpy()
    matrix = csr_array((pairs["weight"], (pairs["a"], pairs["b"])), shape=(len(names), len(names)))

    def by_scipy(typed: list[int]) -> np.ndarray:
        rows = matrix[typed]
        scores = csr_array((rows.data, rows.indices, [0, rows.nnz]), shape=(1, len(names)))
        scores.sum_duplicates()
        scores.data[np.isin(scores.indices, typed)] = 0
        return names[scores.indices[np.argsort(-scores.data)[:SUGGESTIONS]]]

    def by_duckdb(typed: list[int]) -> np.ndarray:
        listed = ", ".join(map(str, typed))
        best = f"SELECT b FROM pairs WHERE a IN ({listed}) AND b NOT IN ({listed}) GROUP BY b"
        return names[db.sql(f"{best} ORDER BY sum(weight) DESC LIMIT {SUGGESTIONS}").fetchnumpy()["b"]]

    def seconds_each(suggest: Callable[[list[int]], np.ndarray], asked: list[list[str]]) -> float:
        started = time.perf_counter()
        for tags in asked:
            suggest([ids[tag] for tag in tags])
        return (time.perf_counter() - started) / len(asked)

    times = {"scipy": seconds_each(by_scipy, queries), "duckdb": seconds_each(by_duckdb, queries[: int(few)])}
    print(json.dumps(times))


if __name__ == "__main__":
    main(*sys.argv[1:])
