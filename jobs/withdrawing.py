"""Take a post that has turned private out of all that `run` will not compute again."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.jobs import JOBS
from tagmill.lake.dataset import DATASET
from tagmill.lake.events import EVENT_IMAGES, EVENT_POSTS, EVENT_TERMS, EVENTS, SUB_EVENTS
from tagmill.lake.inputs import OVERRIDES, POST_SUBJECTS
from tagmill.lake.moments import MOMENTS, PAGE, TRACKS
from tagmill.lake.outside import EVENT_SOURCES, EVENT_TAGS, EVENT_TEXTS
from tagmill.lake.popularity import POPULARITY
from tagmill.lake.recommending import GIVEN_CONTEXTS
from tagmill.lake.records import lease, publish, published, write_record
from tagmill.lake.schema import Table
from tagmill.lake.serving import ADDED_TAGS
from tagmill.lake.store import Lake
from tagmill.lake.training import MODEL_VERSIONS, PREDICTIONS
from tagmill.sources.spread import Spread, needs_spark
from tagmill.sources.upsert import Stored, among, without_posts
from tagmill.sources.upsert.withdrawn import Withdrawn
from tagmill.text.hashtags import normalise

Gone = Callable[[pa.Table], np.ndarray]  # for each of some rows

ENTERED_BY_HAND = (ADDED_TAGS, GIVEN_CONTEXTS, OVERRIDES)
# The main job's results follow in the same `run`. These might not be asked for again for months.
RESULTS_ON_REQUEST = (DATASET, PREDICTIONS, MOMENTS, POPULARITY)
WAIT_SECONDS = 60  # for somebody who is storing an edit
_SUMMARIES = (EVENTS, EVENT_TERMS, EVENT_IMAGES, SUB_EVENTS, EVENT_POSTS)
_SUGGESTIONS = (EVENT_TAGS, EVENT_TEXTS)

_NAMES = """
    SELECT unnest(tags) FROM posts SEMI JOIN private USING (post_id)
    UNION SELECT subject FROM post_subjects SEMI JOIN private USING (post_id)
    UNION SELECT event FROM (  -- a post can have lost the tag since
        SELECT event, post_id FROM event_posts UNION ALL SELECT event, post_id FROM event_images
        UNION ALL SELECT event, post_id FROM sub_events
    ) SEMI JOIN private USING (post_id)
"""
_TAGGED = """
    SELECT user_id, list_concat([], tags, (SELECT list(tag) FROM added_tags WHERE post_id = posts.post_id))
    FROM posts SEMI JOIN private USING (post_id)
"""


def withdraw(lake: Lake, marks: pa.Table, withdrawn: Withdrawn) -> None:
    """Note the posts that have turned private, and remove what other tables say of them.

    Call this while they are still in `posts`: then the next ingest completes a killed one.
    """
    ids = marks["post_id"].to_pylist()
    if ids:
        write_record(lake, "withdrawn", dict(withdrawn.including(marks).since))
        remove_events_of(lake, marks["post_id"])  # first, as it finds the events by the posts' subjects
        _withhold_from_suggestions(lake, marks["post_id"])
        _remove_results_of(lake, lambda rows: among(rows, marks["post_id"]))
    if withdrawn.since and (lake.rows(ADDED_TAGS) or lake.rows(GIVEN_CONTEXTS)):
        # A withdrawn post can be edited until its removal is published.
        edited = "SELECT post_id FROM added_tags UNION SELECT post_id FROM given_contexts"
        ids += [
            post for (post,) in lake.connect().sql(f"{edited} EXCEPT SELECT post_id FROM posts").fetchall()
        ]
    if ids:
        gone = pa.array(ids, pa.string())
        remove_rows_about(lake, lambda rows: among(rows, gone))


def withdraw_from_models(lake: Lake) -> None:
    """Once the posts have left `posts`. The models that learned from one are marked stale."""
    if lake.exists(MODEL_VERSIONS):
        from tagmill.jobs import models

        with lease(lake, JOBS["train"].writes + JOBS["annotate"].writes, wait=WAIT_SECONDS):
            models.forget(lake)


def remove_rows_about(lake: Lake, gone: Gone) -> None:
    """Remove the subjects of the posts that are `gone`, and what people entered on them."""
    _swap_out(lake, POST_SUBJECTS, gone)
    for table in filter(lake.exists, ENTERED_BY_HAND):
        with _changing(lake, [table]):
            _swap_out(lake, table, gone)


def _remove_results_of(lake: Lake, gone: Gone) -> None:
    """Only where there are any: publishing a table could show the work of a run that has not finished."""
    for table in filter(lake.exists, RESULTS_ON_REQUEST):
        if not any(_without(view, table, gone)[0] for view in (lake, published(lake))):
            continue
        with _changing(lake, next(job.writes for job in JOBS.values() if table in job.writes)):
            if table is MOMENTS:
                (lake.root / PAGE).unlink(missing_ok=True)  # it shows the photo, and where it was taken
            _swap_out(lake, table, gone)
            if table is MOMENTS and lake.rows(TRACKS):
                from tagmill.jobs.moments import near_photos

                lake.replace(TRACKS, near_photos(lake, lake.load(TRACKS)))


@contextmanager
def _changing(lake: Lake, tables: Sequence[Table]) -> Iterator[None]:
    """For tables that the ingest neither holds nor publishes."""
    with lease(lake, tables, wait=WAIT_SECONDS):
        yield
        publish(lake, tables)


def _swap_out(lake: Lake, table: Table, gone: Gone) -> None:
    files, others = _without(lake, table, gone)
    if files:
        lake.swap(table, files, others)


def _without(lake: Lake, table: Table, gone: Gone) -> tuple[list[str], Spread]:
    stored = stored_rows(lake, table)
    return without_posts(stored, gone, lake.spark if needs_spark(rows=stored.rows) else None)


def stored_rows(lake: Lake, table: Table) -> Stored:
    rows = lake.rows_by_file(table)
    return Stored(list(rows), sum(rows.values()))


def _withhold_from_suggestions(lake: Lake, post_ids: pa.ChunkedArray) -> None:
    from tagmill.recommend.storing import withhold

    with lake.connect() as db, suppress(InputError):  # an index that does not open tells nothing
        db.register("private", pa.table({"post_id": post_ids}))
        withhold(lake.root, db.sql(_TAGGED).fetchall())


def remove_events_of(lake: Lake, post_ids: pa.ChunkedArray) -> int:
    """Drop the results of the events that these posts are on, and return how many events had any.

    A term does not say which post gave it, so the whole event goes until its job runs again.
    """
    tables = list(filter(lake.exists, (*_SUMMARIES, *_SUGGESTIONS, EVENT_SOURCES))) if len(post_ids) else []
    if not tables:
        return 0
    with lease(lake, tables), lake.connect() as db:
        db.register("private", pa.table({"post_id": post_ids}))
        events = pa.array({normalise(name) for (name,) in db.sql(_NAMES).fetchall()}, pa.string())
        on_them, given = pc.field("event").isin(events), pc.field("post_id").isin(post_ids.combine_chunks())
        read = lake.load(EVENT_SOURCES).filter(given | (on_them & (pc.field("kind") == "lake")))["event"]
        removed = {event for table in _SUMMARIES for event in _drop(lake, table, on_them)}
        for table in _SUGGESTIONS:
            removed |= _drop(lake, table, pc.field("event").isin(read.combine_chunks()))
        _drop(lake, EVENT_SOURCES, given)
        publish(lake, tables)  # also where the ingest itself waits at the gate
    return len(removed)


def _drop(lake: Lake, table: Table, unwanted: pc.Expression) -> set[str]:
    rows = lake.load(table)
    if events := set(rows.filter(unwanted)["event"].to_pylist()):
        lake.replace(table, rows.filter(~unwanted))
    return events
