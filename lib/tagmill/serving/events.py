"""An event's posts, with the tags and the text to tag them from. Any subject or tag can be an event."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.features.events.membership import subjects_of
from tagmill.lake.queries import Row
from tagmill.recommend.events import EventSuggester, ranked
from tagmill.recommend.sensitive import sensitive_among
from tagmill.serving.errors import HttpError
from tagmill.serving.posts import as_cards
from tagmill.serving.schemas import EventQuery, SuggestQuery
from tagmill.serving.snapshot import Snapshot, cached_per_snapshot
from tagmill.serving.view import View
from tagmill.text.hashtags import normalise
from tagmill.text.slogans import list_bait

LISTED, COMMON_TAGS, TAGS, COMMONEST, RELATED, CAPTIONS = 300, 60, 24, 10, 8, 20
MOST_POSTS = 5_000  # of an event
COUNTED_POSTS, COUNTED_TAGS = 100_000, 1_000  # for the lake's common tags

_EVENTS = """
    SELECT event AS name, coalesce(list(tag ORDER BY rank) FILTER (method = 'default'), [])[:6] AS tags,
        any_value(title) AS title
    FROM (
        SELECT event, method, tag, rank FROM event_tags UNION ALL BY NAME SELECT event FROM event_texts
        UNION ALL BY NAME SELECT event, title FROM events
    )
    GROUP BY event ORDER BY event LIMIT ?
"""
_SUBJECTS = (
    "SELECT subject AS name, count(*) AS posts FROM post_subjects GROUP BY ALL ORDER BY 2 DESC, 1 LIMIT ?"
)
_COMMON_TAGS = """
    WITH uses AS (SELECT coalesce(user_id, post_id) AS owner, unnest(tags) AS tag FROM (FROM posts LIMIT ?))
    SELECT tag FROM uses GROUP BY tag ORDER BY count(DISTINCT owner) DESC, count(*) DESC, tag LIMIT ?
"""
_POSTS = """
    SELECT post_id, user_id, coalesce(tags, []) AS tags, left(text, 500) AS text, has_photo, views FROM cards
    WHERE list_contains(tags, $1) OR post_id IN (SELECT post_id FROM post_subjects WHERE subject IN $3)
        OR post_id IN (SELECT unnest($4::VARCHAR[]))
    ORDER BY has_photo DESC, views DESC NULLS LAST, post_id LIMIT $2
"""
_TEXTS = "SELECT kind, text FROM event_texts WHERE event = ? ORDER BY kind DESC, rank"


class Event(NamedTuple):
    name: str
    title: str | None
    posts: list[Row]
    texts: list[Row]
    suggester: EventSuggester


@cached_per_snapshot(1)
def list_events(snapshot: Snapshot) -> Row:
    common = [row["tag"] for row in snapshot.select(_COMMON_TAGS, COUNTED_POSTS, COUNTED_TAGS)]
    return {
        "events": snapshot.select(_EVENTS, LISTED),
        "subjects": snapshot.select(_SUBJECTS, LISTED),
        "tags": _without_bait(snapshot, common)[:COMMON_TAGS],
    }


def show_event(view: View, query: EventQuery) -> Row:
    """The event as seen from one of its posts: the first, unless `id` names another or it is `new`."""
    name, title, posts, texts, suggester = _find_event(view, query.name)

    def first(method: str, count: int) -> list[str]:
        return [tag for tag, _ in suggester.offer([], method)[:count]]

    event: Row = {
        "name": name,
        "title": title,
        "posts": len(posts),
        "tags": first("default", TAGS),
        "texts": texts,
    }
    hashtags = _without_bait(view.snapshot, first("hashtags", COUNTED_TAGS))[:COMMONEST]
    event |= {"hashtags": hashtags, "names": first("article-names", COMMONEST)}
    posts, ids = _with_added_tags(view, posts), [post["post_id"] for post in posts]
    if query.id is not None and query.id not in ids:
        raise HttpError(404, f"Post {query.id} is not among the posts of #{name}.")
    if query.new or not posts:
        return event | {"post_id": None, "place": None, "next": None, "related": _related(view, posts, set())}
    place = ids.index(query.id) if query.id else 0
    related = _related(view, posts[place + 1 :] + posts[:place], set(posts[place]["tags"]))
    following = ids[(place + 1) % len(ids)]
    return event | {"post_id": ids[place], "place": place + 1, "next": following, "related": related}


def suggest_tags(view: View, query: SuggestQuery) -> Row:
    for field in ("post_id", "user_id", "contexts", "embedding", "descriptive", "diverse"):
        if getattr(query, field):
            raise InputError(f"An event's suggestions come from its text alone, so they take no {field}.")
    ranking = _find_event(view, query.event or "").suggester.offer(
        query.tags or [], query.method, query.prefix
    )
    return {"suggestions": [{"tag": tag, "score": score} for tag, score in ranking[: query.k]]}


def _related(view: View, posts: list[Row], own: set[str]) -> list[Row]:
    """Photos first, and the most viewed first. Where views tie or are unknown, by shared tags."""

    def sort_key(post: Row) -> tuple[bool, int, float]:
        shared = len(own.intersection(post["tags"])) / max(len(own.union(post["tags"])), 1)
        return post["has_photo"], post["views"] or 0, shared

    best = sorted(posts, key=sort_key, reverse=True)[:RELATED]
    bait = _bait_among(view.snapshot, (tag for post in best for tag in post["tags"]))
    sensitive = sensitive_among(tag for post in best for tag in post["tags"]) - own
    rows = [
        {key: post[key] for key in ("post_id", "views")}
        | {"tags": [tag for tag in post["tags"] if tag not in sensitive]}
        | {"bait": sorted(bait.intersection(post["tags"]))}
        for post in best
    ]
    return as_cards(view.snapshot, rows)


def _without_bait(snapshot: Snapshot, tags: list[str]) -> list[str]:
    bait = _bait_among(snapshot, tags)
    return [tag for tag in tags if tag not in bait]


def _bait_among(snapshot: Snapshot, tags: Iterable[str]) -> set[str]:
    with snapshot.db.cursor() as db:
        db.register("asked", pa.table({"tag": pa.array(set(tags), pa.string())}))
        vocabulary, stophashtags = (
            pa.table(db.sql(f"FROM {table} SEMI JOIN asked USING (tag)"))
            for table in ("vocabulary", "stophashtags")
        )
    return set(list_bait(vocabulary, stophashtags).to_pylist())


def _with_added_tags(view: View, posts: list[Row]) -> list[Row]:
    rows, added = view.added_tags.rows, defaultdict(list)
    ids = pa.array([post["post_id"] for post in posts], pa.string())
    for row in rows.filter(pc.is_in(rows["post_id"], ids)).sort_by("added_at").to_pylist():
        added[row["post_id"]].append(row["tag"])
    return [post | {"tags": post["tags"] + added[post["post_id"]]} for post in posts]


def _find_event(view: View, typed: str) -> Event:
    name, added = normalise(typed), view.added_tags.rows
    joined = added.filter(pc.equal(added["tag"], name))["post_id"].to_pylist()
    return _read_event(view.snapshot, name, tuple(sorted(joined)))


@cached_per_snapshot(4)
def _read_event(snapshot: Snapshot, name: str, joined: tuple[str, ...]) -> Event:
    """`joined` are the posts that its tag was added to. Without outside text, its posts' own stands in."""
    subjects = [row["subject"] for row in snapshot.select("SELECT DISTINCT subject FROM post_subjects")]
    posts = snapshot.select(_POSTS, name, MOST_POSTS, subjects_of(name, subjects), list(joined))
    tags, index, summary = (
        snapshot.select(f"FROM {table} WHERE event = ?", name)
        for table in ("event_tags", "event_index", "events")
    )
    texts = snapshot.select(_TEXTS, name)
    if not tags and not texts:
        if not posts:
            raise HttpError(404, f"No event, subject or tag is called #{name}.")
        captions = Counter(post["text"] for post in posts if post["text"]).most_common(CAPTIONS)
        texts = [{"kind": "caption", "text": text} for text, _ in captions]
        tags, index = _usual_tags(snapshot, posts)
    title = summary[0]["title"] if summary else None
    return Event(name, title, posts, texts, EventSuggester(name, tags, index))


def _usual_tags(snapshot: Snapshot, posts: list[Row]) -> tuple[list[Row], list[Row]]:
    """Those that several owners put on the posts, less bait, as rows of `event_tags` and `event_index`."""
    uses, owners = defaultdict(list), defaultdict(set)
    for place, post in enumerate(posts):
        for tag in post["tags"]:
            uses[tag].append(place)
            owners[tag].add(post["user_id"] or post["post_id"])
    bait = _bait_among(snapshot, owners)
    usual = ranked((tag, len(own)) for tag, own in owners.items() if len(own) > 1 and tag not in bait)
    shared = {"event_messages": len(posts), "article_uses": 0}
    return (
        [
            {"method": "default", "tag": tag, "rank": rank, "score": score}
            for rank, (tag, score) in enumerate(usual)
        ],
        [shared | {"term": tag, "messages": uses[tag], "score": score} for tag, score in usual],
    )
