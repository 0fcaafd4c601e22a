"""How long a search takes over HTTP, in a lake of generated embeddings and labels.

    python -m benchmarks.search_speed WORK [PHOTOS]

The lake takes 3 GB for a million photos, and stays in WORK for the next run. The image model is the real one.
"""

import secrets
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa

from benchmarks.client import ask, serve_command, serving
from tagmill.features.images.spec import IMAGES
from tagmill.features.labels.spec import DESCRIBES, LABELS
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.settings import load_settings
from tagmill.spec.table import Table

DIMENSIONS, SCENES, PHOTOS_A_FILE, LABELS_A_POST = 768, 1_000, 50_000, 5
WORDS = "sky tree water dog beach car flower cat boat bridge horse snow train bird cake tent".split()  # noqa: SIM905


def fill(lake: Lake, photos: int, model: str) -> None:
    """Photos lie around 1,000 scenes. Labels follow Zipf's law, and the commonest are the `WORDS`."""
    rng = np.random.default_rng(0)
    scenes = rng.standard_normal((SCENES, DIMENSIONS), np.float32)
    words = pa.array([*WORDS, *(f"word{number}" for number in range(5_000))])
    shares = 1 / np.arange(3, len(words) + 3)
    with lease(lake):
        for start in range(0, photos, PHOTOS_A_FILE):
            numbers = np.arange(start, min(start + PHOTOS_A_FILE, photos))
            ids, count = pa.array(numbers).cast(pa.string()), len(numbers)
            vectors = scenes[numbers % SCENES] + rng.random((count, DIMENSIONS), np.float32) * 2 - 1
            vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
            embedding = pa.FixedSizeListArray.from_arrays(vectors.ravel(), DIMENSIONS)
            _append(
                lake, IMAGES, post_id=ids, duplicate_group=ids, embedding=embedding, model=model, kind="photo"
            )
            tags = words.take(rng.choice(len(words), count * LABELS_A_POST, p=shares / shares.sum()))
            _append(lake, POSTS, post_id=ids, tags=pa.FixedSizeListArray.from_arrays(tags, LABELS_A_POST))
            of_post, scores = ids.take(np.arange(len(tags)) // LABELS_A_POST), rng.uniform(0.5, 1, len(tags))
            verdict = {"origin": "owner", "kept": True, "reason": DESCRIBES}
            _append(lake, LABELS, post_id=of_post, tag=tags, label=tags, score=pa.array(scores), **verdict)
        publish(lake, [POSTS, IMAGES, LABELS])


def _append(lake: Lake, table: Table, **given: object) -> None:
    """A column that is given as one value repeats it, and one that is not given is null."""
    count = len(given["post_id"])
    columns = [given.get(name) for name in table.names]
    arrays = [column if isinstance(column, pa.Array) else pa.repeat(column, count) for column in columns]
    lake.append(table, pa.table(arrays, table.names).cast(table.arrow))


def time_searches(port: int, server: psutil.Process) -> None:
    new = [f"a {word} in {secrets.randbelow(10**6)} colours" for word in WORDS]
    kinds = {
        "a word, by tags alone": [{"q": word, "method": "tags"} for word in WORDS],
        "a text that the model has not read": [{"q": text} for text in new],
        "that text again": [{"q": text} for text in new],
        "one of the commonest labels": [{"q": word} for word in WORDS],
        "a post's photo": [{"like": number} for number in range(len(WORDS))],
    }
    started = time.perf_counter()
    ask(port, "search", fields={"q": f"the first {secrets.randbelow(10**6)} searches"})
    print(f"The first search, which loads the index and the model: {time.perf_counter() - started:.1f} s")
    for word in WORDS:
        ask(port, "search", fields={"q": word})
    print("| search by | median ms | slowest ms | the server's CPU ms | posts found |")
    for name, queries in kinds.items():
        cpu, seconds, found = sum(server.cpu_times()[:2]), [], []
        for query in queries:
            started = time.perf_counter()
            found.append(ask(port, "search", fields=query)["total"])
            seconds.append(time.perf_counter() - started)
        cpu = (sum(server.cpu_times()[:2]) - cpu) / len(queries)
        times = " | ".join(f"{1000 * one:.0f}" for one in (np.median(seconds), max(seconds), cpu))
        print(f"| {name} | {times} | {np.median(found):,.0f} |", flush=True)
    print(f"The server holds {server.memory_info().rss / 1e9:.1f} GB.")


def main(work: str, photos: str = "1000000") -> None:
    config = load_settings()
    lake = Lake(Path(work).absolute() / f"search-{photos}", config.spark)
    if not lake.root.exists():
        fill(lake, int(photos), config.images.model)
    with serving(serve_command(lake.root)) as (port, server):
        while ask(port, "lake")["sorting"]:
            time.sleep(0.5)
        time_searches(port, server)


if __name__ == "__main__":
    main(*sys.argv[1:])
