"""Which posts are on which event: for all events at once in Spark, and for one event in DuckDB."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection
from msgspec.structs import replace

from tagmill.contexts.posts import join_tags
from tagmill.features.events.spec import NAMED_EVENTS, EventSettings
from tagmill.features.labels.spec import ADDED_TAGS
from tagmill.lake.queries import Row
from tagmill.lake.store import Lake
from tagmill.lake.tables import POST_SUBJECTS, POSTS
from tagmill.spark.batches import Batches, cached, cogroup, map_with
from tagmill.spark.joins import by_post, owner_keys
from tagmill.text.hashtags import normalise

POST_COLUMNS = ["post_id", "user_id", "text", "tags", "uploaded_at"]

_SAMPLE = """
    WITH added AS (SELECT post_id, list(tag ORDER BY tag) AS new FROM added_tags GROUP BY post_id)
    SELECT post_id, text, user_id,
        list_concat([], tags, [tag FOR tag IN new IF list_contains(tags, tag) IS NOT true]) AS tags
    FROM posts LEFT JOIN added USING (post_id)
    WHERE list_contains(posts.tags, $event) OR list_contains(new, $event)
       OR post_id IN (SELECT post_id FROM post_subjects WHERE subject IN $subjects)
    ORDER BY md5(post_id) LIMIT $most
"""


def named_events(settings: EventSettings) -> list[str]:
    return sorted(set(map(normalise, settings.names)))


def with_earlier_names(lake: Lake, settings: EventSettings) -> EventSettings:
    """Add the names of earlier commands. Unlike a subject, a hashtag is an event only once it is named."""
    return replace(settings, names=[*settings.names, *lake.load(NAMED_EVENTS)["event"].to_pylist()])


def store_names(lake: Lake, settings: EventSettings, existing: Collection[str]) -> None:
    """Add the names in `settings` to the lake's, and drop those that are no `existing` event."""
    names = [name for name in named_events(with_earlier_names(lake, settings)) if name in existing]
    if names != lake.load(NAMED_EVENTS)["event"].to_pylist():
        lake.replace(NAMED_EVENTS, pa.table({"event": pa.array(names, pa.string())}))


# This feature joins and counts in Arrow. With `gather_events` in Spark SQL, the job took 27% more CPU time
# (27.4 s against 21.6 s on 100,000 generated posts, without the entity model), most of it to start SQL.
@contextmanager
def gather_events(lake: Lake, parts: int, settings: EventSettings) -> Iterator[tuple[Batches, pa.Table]]:
    """A row for each post and event, and each `event` with its number of `posts`, the largest first.

    A post is on each of its subjects, and on each named event that is one of its tags, added ones included.
    """
    named = named_events(with_earlier_names(lake, settings))
    posts = lake.scan(POSTS, POST_COLUMNS)
    if lake.rows(ADDED_TAGS):
        added = lake.scan(ADDED_TAGS, ["post_id", "tag"])
        posts = cogroup(posts, added, by_post, parts).map(lambda pair: join_tags(*pair))
    pairs = cogroup(posts, lake.scan(POST_SUBJECTS), by_post, parts)
    with cached(pairs.map(partial(_under_events, pa.array(named, pa.string())))) as rows:
        sizes = _choose_events(sum(rows.map(_count_posts).collect(), Counter()), named, settings.most)
        yield map_with(rows, partial(_sample_posts, most=settings.most_posts), sizes), sizes


def _count_posts(posts: pa.Table) -> Counter[str]:
    return Counter({row["values"]: row["counts"] for row in posts["event"].value_counts().to_pylist()})


def _choose_events(sizes: Mapping[str, int], named: Sequence[str], most: int) -> pa.Table:
    """The `most` largest, and those that are named."""
    largest = sorted(sizes, key=lambda event: (-sizes[event], event))
    events = [event for place, event in enumerate(largest) if place < most or event in named]
    posts = np.array([sizes[event] for event in events], int)
    return pa.table({"event": pa.array(events, pa.string()), "posts": posts})


def _sample_posts(posts: pa.Table, sizes: pa.Table, most: int) -> pa.Table:
    """The posts of the events in `sizes`; of one with over `most`, about that many."""
    size = sizes["posts"].take(pc.index_in(posts["event"], sizes["event"])).fill_null(0).to_numpy()
    draw = (by_post(posts).view(np.uint64) >> np.uint64(32)) / 2**32 if size.max(initial=0) > most else 0
    return posts.filter((size > 0) & (draw * size < most))


def _under_events(names: pa.Array, pair: tuple[pa.Table, pa.Table | None]) -> pa.Table:
    posts, subjects = pair
    tags = posts["tags"].combine_chunks()
    named = pc.is_in(tags.flatten(), names)
    rows, events = [pc.list_parent_indices(tags).filter(named)], [tags.flatten().filter(named)]
    if subjects is not None:
        coded = subjects["subject"].combine_chunks().dictionary_encode()
        events.append(pa.array(map(normalise, coded.dictionary.to_pylist()), pa.string()).take(coded.indices))
        rows.append(pc.index_in(subjects["post_id"], posts["post_id"]).combine_chunks().cast(pa.int64()))
    pairs = pa.table({"row": pa.concat_arrays(rows), "event": pa.concat_arrays(events)}).drop_null()
    pairs = pairs.group_by(["row", "event"], use_threads=False).aggregate([])
    posts = posts.append_column("owner", [owner_keys(posts)]).drop_columns("user_id")
    return posts.take(pairs["row"]).append_column("event", pairs["event"])


def subjects_of(event: str, subjects: Iterable[str]) -> list[str]:
    """The subjects that normalise to the event, as `#Sandy` does. Never empty, so SQL knows its type."""
    return [event, *(subject for subject in subjects if normalise(subject) == event)]


def find_posts(db: DuckDBPyConnection, event: str, most: int) -> list[Row]:
    """A sample of the posts under a subject or a hashtag, the same on every run."""
    subjects = (subject for (subject,) in db.sql("SELECT DISTINCT subject FROM post_subjects").fetchall())
    wanted = {"event": event, "subjects": subjects_of(event, subjects), "most": most}
    return db.sql(_SAMPLE, params=wanted).to_arrow_table().to_pylist()
