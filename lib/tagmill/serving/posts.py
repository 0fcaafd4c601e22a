"""Posts as the API shows them: never with their coordinates, nor with the paths of their photos."""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from tagmill.lake.queries import Row
from tagmill.serving.errors import HttpError, not_in_lake
from tagmill.serving.snapshot import Snapshot, cached_per_snapshot
from tagmill.serving.view import View

RANDOM_IDS_AT_ONCE = 2_000

_CARDS = """
    SELECT post_id, user_id, coalesce(tags, []) AS tags, left(text, 300) AS text, has_photo, split
    FROM cards WHERE post_id IN ?
"""


class Post(NamedTuple):
    card: Row
    photo: Row  # its row of `images`, or nothing


@cached_per_snapshot(1)
def count_posts(snapshot: Snapshot) -> Row:
    return snapshot.select("SELECT count(*) AS posts, count(*) FILTER (has_photo) AS photos FROM cards")[0]


def random_post(snapshot: Snapshot) -> str:
    """The id of a random post, with a photo if any has one. None repeats within a sample."""
    drawn = _random_ids(snapshot)
    with suppress(IndexError):
        return drawn.pop()
    query = "SELECT post_id FROM cards ORDER BY random() LIMIT ?"
    if count_posts(snapshot)["photos"]:
        query = query.replace("ORDER", "WHERE has_photo ORDER")
    if not (rows := snapshot.select(query, RANDOM_IDS_AT_ONCE)):
        raise HttpError(404, "The lake has no posts.")
    drawn.extend(row["post_id"] for row in rows[1:])
    return rows[0]["post_id"]


@cached_per_snapshot(1)
def _random_ids(snapshot: Snapshot) -> list[str]:
    return []


@cached_per_snapshot(512)
def find_post(snapshot: Snapshot, post_id: str) -> Post:
    if not (cards := snapshot.select("FROM cards WHERE post_id = ?", post_id)):
        raise not_in_lake(post_id)
    photos = snapshot.select("SELECT * EXCLUDE (thumbnail) FROM images WHERE post_id = ?", post_id)
    return Post(cards[0], photos[0] if photos else {})


def owners_tags(snapshot: Snapshot, post_ids: Iterable[str]) -> dict[str, list[str]]:
    """Of each of the posts that is in the lake."""
    found = snapshot.select("SELECT post_id, tags FROM posts WHERE post_id IN ?", sorted(post_ids))
    return {post["post_id"]: post["tags"] or [] for post in found}


def added_tags(view: View, post_id: str) -> list[str]:
    return [row["tag"] for row in sorted(view.added_tags.of_post(post_id), key=lambda row: row["added_at"])]


def given_contexts(view: View, post_id: str) -> dict[str, str]:
    return {row["context"]: row["class"] for row in view.given_contexts.of_post(post_id)}


def as_cards(snapshot: Snapshot, rows: list[Row]) -> list[Row]:
    """Rows that have a post_id, each with what a grid shows of the post. One that has left the lake goes."""
    found = snapshot.select(_CARDS, [row["post_id"] for row in rows]) if rows else []
    cards = {card["post_id"]: card for card in found}
    return [cards[row["post_id"]] | row for row in rows if row["post_id"] in cards]
