"""The report's section on events: each as a title with its top message, its word cloud and its top images."""

from duckdb import DuckDBPyConnection

from tagmill.lake.queries import Row, query_rows
from tagmill.report.templates import jpeg_uri

EVENTS_SHOWN = 100  # their thumbnails are in the page, which then has some 5 MB
IMAGES_SHOWN = 5
SUB_EVENTS_SHOWN = 3
QUOTED = 400  # characters

_LARGEST = f"(FROM events ORDER BY posts DESC, event LIMIT {EVENTS_SHOWN})"


def section(db: DuckDBPyConnection) -> Row:
    """The largest events, by the default methods. Empty where there are none."""
    shown = query_rows(
        db,
        f"""
        SELECT event, title, posts, owners, images, strftime(started_at, '%-d %b %Y') AS first_day,
               strftime(ended_at, '%-d %b %Y') AS last_day
        FROM {_LARGEST} ORDER BY posts DESC, event
        """,
    )
    if not shown:
        return {}
    default = f"SEMI JOIN {_LARGEST} USING (event) WHERE method = 'default'"
    # A post can have been withdrawn since the events were summed up.
    posted = f"SEMI JOIN posts USING (post_id) {default}"
    parts = {
        "words": f"FROM event_terms {default} AND score > 0 AND term <> event",
        "messages": f"SELECT event, rank, text, posts FROM event_posts {posted} AND rank = 1",
        "sub_events": f"""
            SELECT event, rank, terms, posts FROM sub_events SEMI JOIN {_LARGEST} USING (event)
            QUALIFY row_number() OVER (PARTITION BY event ORDER BY posts / events ^ 2 DESC, rank)
                <= {SUB_EVENTS_SHOWN}
        """,
        "pictures": f"""
            SELECT event, rank, posts, top.page, coalesce(linked.thumbnail, own.thumbnail) AS thumbnail
            FROM (FROM event_images {posted} AND rank <= {IMAGES_SHOWN}) top
            LEFT JOIN images own ON top.page IS NULL AND own.post_id = top.post_id
            LEFT JOIN page_images linked ON (linked.page, linked.image) = (top.page, top.image)
            WHERE coalesce(linked.thumbnail, own.thumbnail) IS NOT NULL
        """,
    }
    for part, query in parts.items():
        rows = query_rows(db, f"FROM ({query}) ORDER BY rank")
        for event in shown:
            event[part] = [row for row in rows if row["event"] == event["event"]]
    for event in shown:
        event["words"] = [(row["term"], round(row["score"], 6)) for row in event["words"]]
        for picture in event["pictures"]:
            picture["source"] = jpeg_uri(picture.pop("thumbnail"))
    return {
        "count": query_rows(db, "SELECT count(*) AS n FROM events")[0]["n"],
        "shown": shown,
        "quoted": QUOTED,
    }
