"""How long an edit waits while many people edit at once: `python -m benchmarks.writers`.

Each writer adds a tag, waits for the answer, and sends the next, on a lake of generated posts.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import urllib3

from benchmarks.client import TOKEN, serve_command, serving
from tagmill.features.labels.spec import ADDED_TAGS
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.settings import load_settings

POST_COUNT = 1_000


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.writers", description=__doc__)
    parser.add_argument("--writers", type=int, default=32)
    parser.add_argument("--edits", type=int, default=50, help="of each writer")
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        lake = Lake(Path(folder) / "lake", load_settings().spark)
        posts = [{"post_id": str(number), "tags": ["dog"]} for number in range(POST_COUNT)]
        with lease(lake):
            lake.replace(POSTS, pa.Table.from_pylist(posts, POSTS.arrow))
            publish(lake, [POSTS])
        print(measure(lake, arguments.writers, arguments.edits))


def measure(lake: Lake, writers: int, edits: int) -> str:
    with serving(serve_command(lake.root)) as (port, process):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        pool = urllib3.HTTPConnectionPool("127.0.0.1", port, maxsize=writers, headers=headers, timeout=120)

        def add(number: int) -> float:
            body = {"edits": [{"post_id": str(number % POST_COUNT), "tag": f"tag{number}"}]}
            sent = time.perf_counter()
            if (answer := pool.request("POST", "/api/added_tags", json=body)).status != 200:
                raise RuntimeError(answer.data)
            return time.perf_counter() - sent

        add(writers * edits)
        cpu, started = sum(process.cpu_times()[:2]), time.perf_counter()
        with ThreadPoolExecutor(writers) as threads:
            waits = list(threads.map(add, range(writers * edits)))
        cpu, seconds = sum(process.cpu_times()[:2]) - cpu, time.perf_counter() - started
    commits = (lake.version(ADDED_TAGS) or 0) - 1
    median, slow = np.percentile(waits, [50, 95])
    return (
        f"{writers} writers, {lake.rows(ADDED_TAGS) - 1:,} edits in {commits} commits: "
        f"{len(waits) / seconds:.0f} a second, median wait {median:.3f} s, 95% within {slow:.3f} s. "
        f"The server's CPU: {cpu / commits * 1000:.0f} ms a commit, {cpu / len(waits) * 1000:.1f} ms an edit."
    )


if __name__ == "__main__":
    main()
