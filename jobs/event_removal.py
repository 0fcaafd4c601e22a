"""Take out of the event tables all that came from posts which have turned private."""

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.lake.events import EVENT_IMAGES, EVENT_POSTS, EVENT_TERMS, EVENTS, SUB_EVENTS
from tagmill.lake.outside import EVENT_SOURCES, EVENT_TAGS, EVENT_TEXTS
from tagmill.lake.records import lease, publish
from tagmill.lake.schema import Table
from tagmill.lake.store import Lake
from tagmill.text.hashtags import normalise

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


def remove_events_of(lake: Lake, post_ids: pa.ChunkedArray) -> int:
    """Drop the results of the events that these posts are on, and return how many events had any.

    A term does not say which post gave it, so the whole event goes until its job runs again. Call this while
    the posts are still in the lake: then the next ingest completes a killed one. It needs no Spark.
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
