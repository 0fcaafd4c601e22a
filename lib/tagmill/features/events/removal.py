"""How a post leaves the events that it is on, and the pages that it links to."""

import pyarrow as pa

from tagmill.features.events.spec import (
    EVENT_IMAGES,
    EVENT_INDEX,
    EVENT_POSTS,
    EVENT_TAGS,
    EVENT_TERMS,
    EVENT_TEXTS,
    EVENTS,
    PAGE_IMAGES,
    PAGES,
    SUB_EVENTS,
)
from tagmill.pipeline.removal import Removal
from tagmill.text.hashtags import normalise

_SUMMARIES = (EVENTS, EVENT_TERMS, EVENT_IMAGES, SUB_EVENTS, EVENT_POSTS)
_SUGGESTIONS = (EVENT_TAGS, EVENT_INDEX, EVENT_TEXTS)

_NAMES = """
    SELECT unnest(tags) FROM leaving
    UNION SELECT subject FROM post_subjects SEMI JOIN removed USING (post_id)
    UNION SELECT event FROM (  -- a post can have lost the tag since
        SELECT event, post_id FROM event_posts UNION ALL SELECT event, post_id FROM event_images
        UNION ALL SELECT event, post_id FROM sub_events
    ) SEMI JOIN removed USING (post_id)
"""
_LAST_PAGES = """
    FROM (SELECT DISTINCT page FROM pages SEMI JOIN leaving ON contains(text, page))
    ANTI JOIN staying ON contains(text, page)
"""


def delete_events(removal: Removal) -> None:
    """The post's events leave whole until their job runs again: a term does not say which post gave it."""
    if not any(map(removal.lake.exists, _SUMMARIES + _SUGGESTIONS)):
        return
    names = {normalise(name) for name in removal.select(_NAMES).drop_null().to_pylist()}
    given = removal.select("SELECT event FROM event_sources SEMI JOIN removed USING (post_id)").to_pylist()
    of_lake = removal.select("SELECT event FROM event_sources WHERE kind = 'lake'").to_pylist()
    for tables, gone in ((_SUMMARIES, names), (_SUGGESTIONS, names.intersection(of_lake).union(given))):
        for table in tables:
            removal.delete_summaries(table, ["event"], pa.array(gone, pa.string()))


def delete_pages(removal: Removal) -> None:
    """A page leaves with the last post that links to it."""
    if removal.lake.exists(PAGES):
        pages = removal.select(_LAST_PAGES)
        for table in (PAGE_IMAGES, PAGES):
            removal.delete_summaries(table, ["page"], pages)
