"""One publication of the tables that jobs write, with caches of the answers computed from it."""

from collections.abc import Callable, Hashable
from functools import cached_property, lru_cache, wraps
from tempfile import TemporaryDirectory
from threading import Lock
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar

from duckdb import DuckDBPyConnection

from tagmill.features.labels.spec import LABELS
from tagmill.features.topics.spec import TOPICS, WORD_VECTORS
from tagmill.lake.queries import Row, query_rows
from tagmill.lake.store import Lake
from tagmill.lake.views import quoted
from tagmill.serving.errors import HttpError
from tagmill.settings import Settings

if TYPE_CHECKING:
    from tagmill.algorithms.topic_filter import TopicFilter
    from tagmill.features.labels.classes import Naming

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")

# A post with where its photo is. An address in a post is untrusted, and is never opened:
# the lake's own photos are the files that ingest accepted, and what the lake has since fetched or read.
_CARDS = """
    CREATE VIEW cards AS
    SELECT posts.*, dataset.split, images.image AS read_file, downloads.file AS fetched_file,
        if(contains(posts.image, '://'), NULL, nullif(posts.image, '')) AS own_file,
        coalesce(read_file, fetched_file, own_file) IS NOT NULL AND images.error IS NULL AS has_photo
    FROM posts LEFT JOIN images USING (post_id) LEFT JOIN dataset USING (post_id)
    LEFT JOIN downloads ON url = posts.image
"""


class Snapshot:
    def __init__(self, lake: Lake, config: Settings, memory_mb: int | None = None) -> None:
        """`lake` is pinned to its published versions. What a query needs beyond `memory_mb` goes to disk."""
        self.lake, self.config = lake, config
        self._scratch = TemporaryDirectory(prefix="tagmill-", ignore_cleanup_errors=True)
        self.db, self._memory_mb = connect(lake, self._scratch.name, memory_mb), memory_mb
        self.caches: dict[Hashable, Callable[..., Any]] = {}
        self._has_labels = lake.exists(LABELS)
        self._labels: dict[str, str] = {}
        self._naming_lock = Lock()

    def select(self, query: str, *values: object) -> list[Row]:
        with self.db.cursor() as cursor:  # a cursor is for one thread
            return query_rows(cursor, query, *values)

    @cached_property
    def unsorted_db(self) -> DuckDBPyConnection:
        """The lake's own tables, with the columns that the sorted copies in `db` leave out."""
        return connect(self.lake, f"{self._scratch.name}/unsorted", self._memory_mb)

    def require_labels(self, purpose: str) -> None:
        if not self._has_labels:
            raise HttpError(
                409, f"{self.lake.root.name} has no labels to {purpose}. Make them with `tagmill run`."
            )

    @cached_property
    def naming(self) -> "Naming":
        """It takes a second to load, so it waits until something needs it."""
        from tagmill.features.labels.classes import load_naming

        return load_naming(self.lake, self.config)

    def label_for(self, typed: str) -> str:
        """The label that the `labels` job takes a correction's spelling for."""
        with self._naming_lock:
            if typed not in self._labels:
                self._labels[typed] = self.naming.label_for(typed)
            return self._labels[typed]

    @cached_property
    def topics(self) -> "TopicFilter":
        from tagmill.algorithms.topic_filter import TopicFilter

        return TopicFilter.from_tables(self.lake.load(TOPICS), self.lake.load(WORD_VECTORS))


def connect(lake: Lake, scratch: str, memory_mb: int | None) -> DuckDBPyConnection:
    db = lake.connect().execute(f"SET GLOBAL TimeZone = 'UTC'; SET temp_directory = {quoted(scratch)}")
    db.execute(_CARDS)
    # Each thread needs its share of the memory.
    return db.execute(f"SET memory_limit = '{memory_mb}MB'; SET threads = 2") if memory_mb else db


def cached_per_snapshot(
    most: int,
) -> Callable[
    [Callable[Concatenate[Snapshot, Arguments], Answer]], Callable[Concatenate[Snapshot, Arguments], Answer]
]:
    """Like `lru_cache`, but the answers go when their snapshot does: they may hold a forgotten post."""

    def decorate(function: Callable[..., Answer]) -> Callable[..., Answer]:
        @wraps(function)
        def answer(snapshot: Snapshot, *arguments: Any) -> Answer:
            if function not in snapshot.caches:
                snapshot.caches[function] = lru_cache(most)(function)
            return snapshot.caches[function](snapshot, *arguments)

        return answer

    return decorate
