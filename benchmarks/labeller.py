"""The stored labeller on generated posts: agreement, opening, latency, throughput, and a night's cost.

python -m benchmarks.labeller WORK [--posts 1000000] [--new 10000] [--reuse]

Each time is given by the clock and in CPU seconds. Only the second means anything on a busy machine.
"""

import argparse
import json
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

import tagmill
from benchmarks.client import CLIENTS, load, serve_command, serving
from benchmarks.terms import TOPICS
from tagmill.features.demo.sample import Sample, write_posts

TAGMILL = [sys.executable, "-m", "tagmill"]
LAKE_POSTS, SINGLE_POSTS, REQUESTS = 100_000, 1_000, 4_000

# In a new process, which imports nothing else.
_OPENING = """
import json, sys, time
from pathlib import Path
marks = []
def mark():
    status = Path("/proc/self/status").read_text()
    memory = [int(status.partition(name)[2].split()[0]) * 1024 for name in ("VmHWM:", "RssAnon:")]
    marks.append((time.perf_counter(), time.process_time(), *memory))
mark()
import tagmill
from tagmill.features.labels.stored.labeller import StoredLabeller
mark()
labeller = tagmill.open_lake(sys.argv[1]).labeller()
mark()
posts = [json.loads(line) for line in Path(sys.argv[2]).read_text().splitlines()[:1000]]
labeller.label(["dog"])
mark()
labeller.label(["dogsofnowhereatall"])
mark()
for post in posts:
    labeller.label(**post)
mark()
print(json.dumps(marks))
"""
_DIFFERING = """
    WITH theirs AS (SELECT DISTINCT post_id, label FROM labels SEMI JOIN asked USING (post_id) WHERE kept),
         ours AS (SELECT DISTINCT post_id, label FROM answers WHERE kept)
    SELECT count(DISTINCT post_id) FROM ((FROM ours EXCEPT FROM theirs) UNION (FROM theirs EXCEPT FROM ours))
"""


def timed_command(command: Sequence[object]) -> tuple[float, float]:
    """Seconds by the clock, and of CPU in its whole process tree, which is looked at five times a second."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    others: dict[int, float] = {}
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                others |= {each.pid: _cpu([each]) for each in psutil.Process(process.pid).children(True)}
            with suppress(subprocess.TimeoutExpired):
                process.wait(0.2)
    if process.returncode:
        raise RuntimeError(f"{command} failed.")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - started, sum(after[:2]) - sum(before[:2]) + sum(others.values())


def timed(call: Callable[..., object], *arguments: Any, **options: Any) -> tuple[float, float]:
    started = time.perf_counter(), time.process_time()
    call(*arguments, **options)
    return time.perf_counter() - started[0], time.process_time() - started[1]


def _cpu(processes: Sequence[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def _both(seconds: Sequence[float], scale: float = 1, unit: str = "s") -> str:
    return f"{seconds[0] * scale:.2f} {unit} ({seconds[1] * scale:.2f} of CPU)"


def write_corpus(work: Path, posts: int, new: int) -> None:
    """The new posts come from the same owners and topics, after the lake's."""
    write_posts(work / "all.parquet", Sample(posts + new, topics=TOPICS).chunks())
    for name, side in (("old", "<"), ("new", ">=")):
        rows = pq.read_table(work / "all.parquet", filters=[("post_id", side, str(10**9 + posts))])
        pq.write_table(rows, work / f"{name}.parquet", row_group_size=100_000)


def measure_answers(lake: tagmill.Snapshot, kind: str, posts: pa.Table, queries: Path, root: Path) -> None:
    """A labeller is opened for each measure, since it remembers the unseen tags that it has read."""
    asked = posts.select(["tags", "user_id"]).to_pylist()
    queries.write_text("".join(json.dumps(post) + "\n" for post in asked))

    def opened() -> Any:
        labeller = lake.labeller()
        labeller.label_frame(pa.table({"post_id": ["0"], "tags": [[f"dog{n}x" for n in range(500)]]}))
        return labeller

    labeller = opened()
    times = np.array([timed(labeller.label, **post) for post in asked[:SINGLE_POSTS]])
    median, slowest = np.percentile(times, [50, 99], axis=0)
    print(f"{kind}, one at a time: median {_both(median, 1e3, 'ms')}, 99% within {_both(slowest, 1e3, 'ms')}")
    rates = [len(posts) / seconds for seconds in timed(opened().label_frame, posts)]
    print(f"{kind}, {len(posts):,} in an Arrow table: {rates[0]:,.0f} a second ({rates[1]:,.0f} of CPU)")
    seconds = timed_command([*TAGMILL, "label", "--queries", queries, "--lake", root])
    print(f"{kind}, {len(posts):,} by `label --queries`, start to exit: {_both(seconds)}")

    with serving([*TAGMILL, *serve_command(root)[1:]]) as (port, server):
        load(port, "label", asked[-200:])
        processes = [server, *server.children()]
        cpu, (_, latencies) = _cpu(processes), load(port, "label", asked[:REQUESTS])
        each = (_cpu(processes) - cpu) / len(latencies)
    median, slowest = np.percentile(latencies, [50, 99]) * 1e3
    print(
        f"{kind}, over HTTP with {CLIENTS} clients that never pause: median {median:.1f} ms, "
        f"99% within {slowest:.1f} ms; {each * 1e3:.2f} ms of the server's CPU each"
    )


def measure_opening(root: Path, queries: Path) -> None:
    marks = np.array(json.loads(subprocess.check_output([sys.executable, "-c", _OPENING, root, queries])))
    steps = ("Imports", "Opening", "The first answer", "The first unseen tag", "1,000 new posts")
    for step, spent, (peak, own) in zip(steps, np.diff(marks, axis=0), marks[1:, 2:] / 1e6, strict=True):
        print(f"{step}: {_both(spent)}; peak {peak:.0f} MB, of which {own:.0f} MB are not mapped files")
    size = sum(file.stat().st_size for file in root.glob("labeller/*/*"))
    print(f"The labeller's files: {size / 1e6:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path, help="a folder for the corpus and the lakes")
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--new", type=int, default=10_000, help="posts in the night")
    parser.add_argument("--reuse", action="store_true", help="take the lake that the last run fitted")
    arguments = parser.parse_args()
    work = arguments.work.absolute()
    root, night, queries = work / "lake", work / "night", work / "queries.jsonl"
    work.mkdir(parents=True, exist_ok=True)
    if not arguments.reuse:
        shutil.rmtree(root, ignore_errors=True)
        write_corpus(work, arguments.posts, arguments.new)
        full = timed_command(
            [*TAGMILL, "run", work / "old.parquet", "--lake", root, f"--set=topics.count={TOPICS}"]
        )
        print(f"A full run on {arguments.posts:,} posts: {_both(full)}")

    shutil.rmtree(night, ignore_errors=True)
    shutil.copytree(root, night)
    seconds = timed_command([*TAGMILL, "run", work / "new.parquet", "--no-refit", "--lake", night])
    jobs = tagmill.open_lake(night).sql("SELECT job, seconds FROM runs ORDER BY started_at DESC LIMIT 2")
    parts = ", ".join(f"{job} {spent:.1f} s" for job, spent in reversed(jobs.fetchall()))
    print(f"A night of {arguments.new:,} new posts: {_both(seconds)}; {parts}")

    lake = tagmill.open_lake(root)
    asked = lake.sql(f"SELECT post_id, user_id, tags FROM posts ORDER BY hash(post_id) LIMIT {LAKE_POSTS}")
    asked = asked.to_arrow_table()
    for given, columns in (("with", asked), ("without", asked.drop_columns("user_id"))):
        db = lake._lake.connect().register("asked", asked)
        [(differing,)] = (
            db.register("answers", lake.labeller().label_frame(columns)).sql(_DIFFERING).fetchall()
        )
        print(f"As in the table, {given} the owner: {1 - differing / len(asked):.3%} of {len(asked):,} posts")

    new = pq.read_table(work / "new.parquet", columns=asked.column_names)
    share = "SELECT avg((unseen_tags > 0)::INT) FROM _labelled_posts WHERE tags NOT NULL"
    [(unseen,)] = tagmill.open_lake(night)._newest.connect().sql(share).fetchall()
    print(f"New posts with an unseen tag: {unseen:.0%}")
    measure_answers(lake, "Lake posts", asked, queries, root)
    measure_answers(lake, "New posts", new, queries, root)
    measure_opening(root, queries)


if __name__ == "__main__":
    main()
