"""The page of key photos: for each day its photos, a timeline and the route. It has no script."""

from itertools import groupby

import numpy as np
from duckdb import DuckDBPyConnection

from tagmill.contexts.places import find_towns
from tagmill.features.moments.charts import route, timeline
from tagmill.features.moments.clocks import ASSUMED, UNKNOWN, format_offset
from tagmill.features.moments.spec import MomentSettings
from tagmill.lake.queries import Row, query_rows
from tagmill.report.templates import jpeg_uri, load_templates

DROPPED_SHOWN = 10  # of a day; a thumbnail adds about 10 kB to the page
UNPLACED_NAMED = 20  # of a day
MOST_MARKS = 400  # photos on a day's charts
MOST_POINTS = 1_000  # of a day's track

_SAME_DAY = " AND ".join(f"m.{key} IS NOT DISTINCT FROM d.{key}" for key in ("user_id", "folder", "day"))


def render_moments(db: DuckDBPyConnection, settings: MomentSettings) -> str:
    """The page for a connection that has a lake's tables as views."""
    templates = load_templates()
    templates.filters["offset"] = format_offset
    return templates.get_template(f"{__package__}/page.html").render(
        totals=totals(db), days=_days(db, settings), assumed=ASSUMED, unknown=UNKNOWN
    )


def totals(db: DuckDBPyConnection) -> Row:
    [found] = query_rows(
        db,
        """
        SELECT count(DISTINCT (user_id, folder, day)) AS days, count(*) AS photos, count(rank) AS kept,
               count(*) FILTER (placed_by = 'track') AS placed_by_tracks, histogram(reason) AS dropped
        FROM moments
        """,
    )
    return found | {"dropped": found["dropped"] or {}}


def _days(db: DuckDBPyConnection, settings: MomentSettings) -> list[Row]:
    """Those with the most photos, in the order of their dates."""
    db.execute(f"""
        CREATE OR REPLACE TEMP TABLE shown_days AS
        SELECT row_number() OVER (ORDER BY day, user_id, folder) AS number, * FROM (
            SELECT user_id, folder, day, count(*) AS photos, count(rank) AS kept, max(cluster) AS clusters,
                   histogram(reason) AS dropped, count(*) - count(placed_by) AS unplaced,
                   min(post_id, {UNPLACED_NAMED}) FILTER (placed_by IS NULL) AS unplaced_ids,
                   min(taken_at - to_minutes(utc_offset)) FILTER (clock NOT NULL) AS started_at,
                   max(taken_at - to_minutes(utc_offset)) FILTER (clock NOT NULL) AS ended_at,
                   list(DISTINCT (clock, utc_offset)) FILTER (
                       placed_by = 'track' OR placed_by IS NULL AND clock = '{UNKNOWN}'
                   ) AS clocks
            FROM moments GROUP BY ALL ORDER BY photos DESC, day, user_id, folder LIMIT {settings.page_days}
        )
    """)
    photos = query_rows(
        db,
        f"""
        SELECT number, m.*, rank <= {settings.top} AS is_key,
               reason NOT NULL AND row_number() OVER reasons <= {DROPPED_SHOWN} AS is_example
        FROM moments m JOIN shown_days d ON {_SAME_DAY}
        WINDOW in_time AS (PARTITION BY number ORDER BY taken_at, post_id),
               reasons AS (PARTITION BY number, reason IS NULL ORDER BY md5(post_id))
        QUALIFY is_key OR is_example OR row_number() OVER in_time = photos
            OR (row_number() OVER in_time - 1) % ceil(photos / {MOST_MARKS}) = 0
        ORDER BY number, taken_at, post_id
        """,
    )
    _add_thumbnails(db, [photo for photo in photos if photo["is_key"] or photo["is_example"]])
    _add_towns([photo for photo in photos if photo["placed_by"]])
    by_day = {number: list(rows) for number, rows in groupby(photos, lambda photo: photo["number"])}
    tracks = _tracks(db)
    days = query_rows(db, "SELECT * EXCLUDE (started_at, ended_at) FROM shown_days ORDER BY number")
    for day in days:
        own = by_day[day["number"]]
        day["key_photos"] = sorted(
            (photo for photo in own if photo["is_key"]), key=lambda photo: photo["rank"]
        )
        towns = (photo["town"] for photo in own if photo.get("town"))
        day["cities"] = list(dict.fromkeys((town.city, town.country) for town in towns))
        day["examples"] = [photo for photo in own if photo["is_example"]]
        day["clocks"] = sorted(day["clocks"] or [], key=str)
        day["timeline"], day["route"] = timeline(own), route(own, tracks.get(day["number"], []))
    return days


def _tracks(db: DuckDBPyConnection) -> dict[int, list[tuple[float, float]]]:
    """Each day's track, from its first photo to its last. Of the folders that have one, the nearest."""
    points = db.sql(f"""
        SELECT number, list((latitude, longitude) ORDER BY recorded_at) FROM (
            FROM (
                SELECT number, t.* FROM shown_days d JOIN tracks t ON t.user_id IS NOT DISTINCT FROM d.user_id
                    AND recorded_at::TIMESTAMP BETWEEN started_at AND ended_at
                    AND coalesce(starts_with(d.folder || '/', t.folder), true)
                QUALIFY rank() OVER (PARTITION BY number ORDER BY length(t.folder) DESC) = 1
            )
            QUALIFY (row_number() OVER (PARTITION BY number ORDER BY recorded_at) - 1)
                % ceil(count(*) OVER (PARTITION BY number) / {MOST_POINTS}) = 0
        ) GROUP BY number
    """)
    return dict(points.fetchall())


def _add_towns(photos: list[Row]) -> None:
    if photos:  # the towns take a second to load
        places = np.array([(photo["latitude"], photo["longitude"]) for photo in photos])
        for photo, town in zip(photos, find_towns(*places.T), strict=True):
            photo["town"] = town


def _add_thumbnails(db: DuckDBPyConnection, photos: list[Row]) -> None:
    query = "SELECT post_id, thumbnail FROM images WHERE post_id IN ?::VARCHAR[] AND thumbnail NOTNULL"
    found = dict(db.execute(query, [[photo["post_id"] for photo in photos]]).fetchall())
    for photo in photos:
        jpeg = found.get(photo["post_id"])
        photo["source"] = jpeg and jpeg_uri(jpeg)
