"""The lake as it is now: its newest published tables and its newest index, refreshed every second."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Lock, Thread

from tagmill.lake.publications import published, published_versions
from tagmill.lake.store import Lake
from tagmill.lake.tables import PUBLICATIONS
from tagmill.serving.index import REFRESH_SECONDS, LiveIndex
from tagmill.serving.snapshot import Snapshot
from tagmill.serving.sorted_copies import Sorter
from tagmill.serving.view import View
from tagmill.settings import Settings

MEMORY_MB = 200  # for the pages' queries
# The tables that the pages read, besides those that they edit.
SHOWN = (
    *("posts", "post_subjects", "images", "downloads", "dataset", "model_versions"),
    *("events", "event_tags", "event_index", "event_texts"),
    *("labels", "classes", "tag_labels", "audit_scores"),
    *("vocabulary", "stophashtags", "topics", "word_vectors"),
    "_hidden_rows",  # it names the posts that are left out of the others
)

_log = logging.getLogger(__name__)


class LiveLake:
    """`view` is replaced whole, so a request that takes it once never mixes two states."""

    view: View

    def __init__(self, lake: Lake, config: Settings, reload: Callable[[], Settings] | None = None) -> None:
        """`reload` gives the settings anew, for tables that a later run has computed with other lists."""
        self.lake, self.config = lake, config
        self._reload = reload or (lambda: config)
        self._versions: dict[str, int] | None = None
        self._entry: int | None = None  # the version of `publications` that `view` shows
        self._sorter: Sorter | None = None
        self._lock = Lock()
        self.refresh()
        self.index = LiveIndex(lake.root)

    @property
    def is_sorting(self) -> bool:
        return bool(self._sorter and self._sorter.is_alive())

    def refresh(self, reopen: bool = False) -> View:
        """`reopen` is for files that have gone: another engine's vacuum publishes nothing."""
        with self._lock:
            entry, before = self.lake.version(PUBLICATIONS), None if reopen else self._versions
            if before is None or entry != self._entry:
                versions = published_versions(self.lake)
                shown = published(self.lake, versions)
                if before is None or any(versions.get(name) != before.get(name) for name in SHOWN):
                    self._show(View(Snapshot(shown, self._reload(), MEMORY_MB)).with_edits_of(shown))
                else:
                    self.view = self.view.with_edits_of(shown)
                self._versions, self._entry = versions, entry
            return self.view

    @contextmanager
    def watched(self) -> Iterator[None]:
        done = Event()
        watcher = Thread(target=self._watch, args=[done], daemon=True)
        watcher.start()
        try:
            yield
        finally:
            done.set()
            watcher.join()
            if self._sorter:
                self._sorter.stop()

    def _show(self, view: View) -> None:
        if self._sorter:
            self._sorter.stop()
            self.view.snapshot.caches.clear()  # they refer to it, and would keep it in memory
        self.view, self._sorter = view, Sorter(view.snapshot)
        self._sorter.start()

    def _watch(self, done: Event) -> None:
        logged = ""
        while not done.wait(REFRESH_SECONDS):
            try:
                self.index.refresh()
                self.refresh()
                logged = ""
            except Exception as error:  # a store that is away for a while must not end the watching
                if str(error) != logged:
                    _log.warning("Still showing the lake as it was: %s", logged := str(error))
