"""Fetch many photos, in rounds.

In a round each host belongs to one task, so its limits hold over the whole cluster. A redirect to another
host therefore waits for the next round, which starts soon enough for a signed address to be still good.
"""

import queue
import threading
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.fetch.store import PhotoStore, photo_suffix
from tagmill.fetching import statuses
from tagmill.fetching.client import Fetcher
from tagmill.fetching.connections import host_of
from tagmill.fetching.hosts import Backoff
from tagmill.lake.staging import stage, staged, staging_folder
from tagmill.spark.batches import Batches, hash_text, repartition
from tagmill.spec.settings import FetchSettings

ROUND_SECONDS = 240
JOURNAL_SECONDS = 2

REQUESTS = pa.schema(
    {
        "url": pa.string(),
        "status": pa.string(),  # in an earlier run
        "location": pa.string(),  # what to ask for next
        "host": pa.string(),
        "redirects": pa.int32(),
    }
)


class RoundResult(NamedTuple):
    requests: pa.Table
    backoffs: dict[str, Backoff | None]


def crawl(urls: Batches, parts: int, store: PhotoStore, settings: FetchSettings) -> None:
    """Fetch each `url` into the store, and write its status to the journal if that has changed."""
    requests = urls.map(as_requests)
    backoffs: dict[str, Backoff] = {}
    with staging_folder(store.lake_root, "fetch") as folder:
        while True:
            work = partial(work_round, store, settings, dict(backoffs), ROUND_SECONDS)
            results = repartition(requests, lambda rows: hash_text(rows["host"]), parts).map(work)
            # What is left goes into the lake, or Spark would repeat the round if an executor were lost.
            reports = results.map(partial(_report, folder)).collect()
            if not (files := [file for file, _ in reports if file]):
                return
            changes = {host: backoff for _, changed in reports for host, backoff in changed.items()}
            backoffs = {host: backoff for host, backoff in (backoffs | changes).items() if backoff}
            requests = urls.context.parallelize(files, len(files)).map(staged)


def _report(folder: Path, left: RoundResult) -> tuple[str | None, dict[str, Backoff | None]]:
    return stage(left.requests, folder) if len(left.requests) else None, left.backoffs


def as_requests(urls: pa.Table) -> pa.Table:
    hosts = pa.array(map(host_of, urls["url"].to_pylist()), pa.string())
    return pa.table(
        [urls["url"], urls["status"], urls["url"], hosts, np.zeros(len(urls), np.int32)], REQUESTS
    )


def work_round(
    store: PhotoStore,
    settings: FetchSettings,
    backoffs: dict[str, Backoff],
    seconds: float,
    requests: pa.Table,
) -> RoundResult:
    """One task's part of a round. No request is started after `seconds`."""
    with Fetcher(settings, backoffs) as fetcher, ThreadPoolExecutor(settings.threads) as threads:
        task = _Task(requests, fetcher, store, settings, time.monotonic() + seconds)
        busy = {threads.submit(task.work) for _ in range(settings.threads)}
        try:
            while busy:
                ended, busy = wait(busy, JOURNAL_SECONDS, FIRST_EXCEPTION)
                store.write_journal([task.ended.get() for _ in range(task.ended.qsize())])
                for thread in ended:
                    thread.result()
        finally:
            task.deadline = 0
        changed = {host: now for host, now in fetcher.backoffs().items() if now != backoffs.get(host)}
    return RoundResult(task.left(), changed)


class _Task:
    """A thread stays with one host while it has requests, and a host gets no more threads than it may use."""

    def __init__(
        self,
        requests: pa.Table,
        fetcher: Fetcher,
        store: PhotoStore,
        settings: FetchSettings,
        deadline: float,
    ) -> None:
        self.deadline = deadline
        self.ended: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._fetcher, self._store, self._settings = fetcher, store, settings
        # What failed before goes last, or it could make us give up on its host again before the rest.
        failed = pc.not_equal(requests["status"].fill_null(statuses.POSTPONED), statuses.POSTPONED)
        order = [("host", "ascending"), ("redirects", "descending"), ("failed", "ascending")]
        self._requests = requests.take(pc.sort_indices(requests.append_column("failed", failed), order))
        self._started = np.zeros(len(requests), bool)
        self._redirected: list[dict[str, Any]] = []
        self._lock = threading.Lock()
        self._rows = self._host_queues()

    def work(self) -> None:
        while rows := self._next(self._rows):
            while (row := self._next(rows)) is not None:
                self._started[row] = True
                self._run(self._requests.slice(row, 1).to_pylist()[0])

    def left(self) -> pa.Table:
        redirected = pa.Table.from_pylist(self._redirected, REQUESTS)
        return pa.concat_tables([self._requests.filter(~self._started), redirected])

    def _next(self, items: Iterator[Any]) -> Any:
        with self._lock:
            return next(items, None) if time.monotonic() < self.deadline else None

    def _host_queues(self) -> Iterator[Iterator[int]]:
        """Each host's rows, once for each thread that may share them: redirects first, then long queues."""
        sizes = pc.value_counts(self._requests["host"]).field("counts").to_numpy()
        starts = np.cumsum(sizes) - sizes
        for host in np.lexsort((-sizes, -self._requests["redirects"].to_numpy()[starts])):
            rows = iter(range(starts[host], starts[host] + sizes[host]))
            yield from [rows] * min(sizes[host], self._settings.host_connections)

    def _run(self, request: dict[str, Any]) -> None:
        host = request["host"]
        while (fetched := self._fetcher.step(request["location"])).status == statuses.REDIRECTED:
            if request["redirects"] == self._settings.redirects:
                fetched = fetched._replace(status=statuses.TOO_MANY_REDIRECTS)
                break
            request.update(
                location=fetched.url, host=host_of(fetched.url), redirects=request["redirects"] + 1
            )
            if request["host"] != host:
                self._redirected.append(request)
                return
        row = {"url": request["url"], "status": fetched.status, "http_status": fetched.http_status}
        if suffix := photo_suffix(fetched.body):
            row |= {"file": self._store.put(fetched.body, suffix), "bytes": len(fetched.body)}
        elif fetched.status == statuses.FETCHED:
            row["status"] = statuses.NOT_A_PHOTO
        if row["status"] != request["status"]:
            self.ended.put(row)
