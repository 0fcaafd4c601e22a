"""`tagmill serve` on the corpus: suggestions under load, the other pages, and memory.

The peer is the same HTTP server around the baseline TF-IDF score, as one DuckDB query on `cooccurrence`.
"""

import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from benchmarks.bench import Bench, run_peer
from benchmarks.client import CLIENTS, ask, load, serve_command, serving
from benchmarks.measure import Result
from benchmarks.recommending import lake_with_contexts

REQUESTS, PEER_REQUESTS, PAGE_REQUESTS = 10_000, 1_000, 20
P99_TARGET_MS, MEMORY_TARGET_GB = 20, 1


def run(bench: Bench) -> Iterator[Result]:
    lake = lake_with_contexts(bench)
    run_peer("tagmill_jobs", lake.root, "cooccurrence", "labels", "recommender")
    drawn = "SELECT post_id, user_id, tags FROM posts WHERE len(tags) > 3 ORDER BY hash(post_id) LIMIT ?"
    yield measure_server(lake.root, lake.connect().execute(drawn, [REQUESTS]).fetchall())


def measure_server(lake: Path, posts: Sequence[tuple[str, str, list[str]]]) -> Result:
    # Half of the requests come while the fourth tag is being typed.
    queries = [
        {"tags": tags[:3], "user_id": owner, "prefix": tags[3][: 2 * (number % 2)]}
        for number, (_, owner, tags) in enumerate(posts)
    ]
    with serving(serve_command(lake)) as (port, process):
        started = time.perf_counter()
        while ask(port, "lake")["sorting"]:
            time.sleep(0.5)
        sorting = time.perf_counter() - started
        load(port, "suggest", queries[-200:])
        processes = [process, *process.children()]
        cpu = _cpu_seconds(processes)
        seconds, latencies = load(port, "suggest", queries)
        cpu = _cpu_seconds(processes) - cpu
        workers = sum(map(_own_bytes, processes[1:]))
        peak = _peak_bytes(process) + workers
        pages = _time_pages(port, posts[:PAGE_REQUESTS])
        peak_with_pages = _peak_bytes(process) + workers
    with serving([sys.executable, "-m", "benchmarks.peers.duckdb_serving", lake]) as (port, _):
        load(port, "suggest", queries[-50:])
        peer_seconds, peer_latencies = load(port, "suggest", queries[:PEER_REQUESTS])

    median, p99 = np.percentile(latencies, [50, 99]) * 1000
    notes = (
        f"{len(queries):,} suggestions for {CLIENTS} clients that never pause, on the server's own cores: "
        f"median {median:.1f} ms, 99% within {p99:.1f} ms ({_verdict(p99, P99_TARGET_MS)} ms), "
        f"{cpu / len(queries) * 1000:.2f} ms of the server's CPU each. "
        f"Peak memory {peak / 1e9:.2f} GB ({_verdict(peak / 1e9, MEMORY_TARGET_GB)} GB). "
        f"The peer's time is scaled up from {len(peer_latencies):,}, with 99% within "
        f"{np.percentile(peer_latencies, 99) * 1000:.0f} ms. "
        f"After {sorting:.0f} s of sorting in the background, median ms of the other requests: {pages}. "
        f"They take the peak to {peak_with_pages / 1e9:.2f} GB."
    )
    scaled = peer_seconds * len(queries) / len(peer_latencies)
    return Result("serving", seconds, "TF-IDF in DuckDB behind Starlette", scaled, 2, notes)


def _time_pages(port: int, posts: Sequence[tuple[str, str, list[str]]]) -> str:
    """Each request is for something new, and the labels are the commonest, which cost most."""
    labels = [row["label"] for row in ask(port, "labels")["labels"][: len(posts)]]
    subjects = [row["name"] for row in ask(port, "events")["subjects"][: len(posts)]]
    tags = [{"post_id": posts[0][0], "tag": "benchmark", "added": added} for added in (True, False) * 5]
    requests = {
        "post": [{"fields": {"id": post_id}} for post_id, *_ in posts],
        "search": [{"fields": {"q": label}} for label in labels],
        "review": [{"fields": {"label": label}} for label in labels],
        "event": [{"fields": {"name": subject}} for subject in subjects],
        "added_tags": [{"json": {"edits": [edit]}} for edit in tags],
    }

    def seconds(path: str, request: dict[str, Any]) -> float:
        started = time.perf_counter()
        ask(port, path, **request)
        return time.perf_counter() - started

    medians = {path: np.median([seconds(path, one) for one in some]) for path, some in requests.items()}
    return ", ".join(f"{path} {median * 1000:.0f}" for path, median in medians.items())


def _cpu_seconds(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def _own_bytes(worker: psutil.Process) -> int:
    """With its share of the mapped index, which the workers hold between them."""
    return worker.memory_full_info().pss if psutil.LINUX else worker.memory_info().rss


def _peak_bytes(process: psutil.Process) -> int:
    """The most that was ever resident, mapped files included; without /proc, what is resident now."""
    if not psutil.LINUX:
        return process.memory_info().rss
    return int(Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024


def _verdict(value: float, target: float) -> str:
    return f"{'within' if value < target else 'OVER'} its {target}"
