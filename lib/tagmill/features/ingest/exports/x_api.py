"""X's API v2: pages of results, or posts that twarc has flattened."""

import re
from collections.abc import Iterator
from html import unescape
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from tagmill.features.ingest.exports.documents import one_or_many, read_json, shaped
from tagmill.features.ingest.exports.fields import Id, id_text
from tagmill.features.ingest.exports.listing import Listing
from tagmill.features.ingest.exports.part import Reading, Row
from tagmill.readers.records import RawPost, Written, place

SITE = "x"
SIGNATURE = re.compile(
    r'"(?:edit_history_tweet_ids|public_metrics|referenced_tweets|media_keys|newest_id|__twarc)"\s*:'
    r'|"resource_type"\s*:\s*"tweet"|\A\s*\{\s*"data"\s*:[\s\[]*\{[^{]*"author_id"\s*:'
)


class Hashtag(Struct):
    tag: str


class Entities(Struct):
    hashtags: list[Hashtag] = []


class Note(Struct):
    text: str | None = None
    entities: Entities | None = None


class Reference(Struct):
    type: str


class Point(Struct):
    coordinates: tuple[float | None, float | None]  # longitude first


class Geo(Struct):
    coordinates: Point | None = None


class Metrics(Struct):
    impression_count: Written = None
    like_count: Written = None
    reply_count: Written = None


class Media(Struct):
    media_key: str | None = None
    type: str = "photo"
    url: str | None = None


class Attachments(Struct):
    media_keys: list[str] = []
    media: list[Media] = []


class User(Struct):
    id: Id | None = None
    protected: bool | None = None


class Includes(Struct):
    media: list[Media] = []
    users: list[User] = []


class Page(Struct):
    data: list[dict[str, Any]] | dict[str, Any] = []
    includes: Includes = field(default_factory=Includes)


class Tweet(Struct):
    id: Id
    text: str | None = None
    author_id: Id | None = None
    author: User | None = None
    created_at: Written = None
    entities: Entities | None = None
    note_tweet: Note | None = None  # the whole of a long post, which `text` cuts
    referenced_tweets: list[Reference] | None = None
    geo: Geo | None = None
    public_metrics: Metrics | None = None
    attachments: Attachments | None = None
    includes: Includes | None = None


def claim(listing: Listing) -> Iterator[Reading]:
    for file in listing.take_starting_like(SIGNATURE):
        yield Reading(SITE, file, read, file.stat().st_size)


def read(file: Path) -> Iterator[Row]:
    return read_json(file, _tweets, Tweet, _post)


def _tweets(document: Any) -> Iterator[Any]:
    for item in one_or_many(document):
        if not isinstance(item, dict) or "id" in item or item.keys().isdisjoint(("data", "meta", "errors")):
            yield item
            continue
        page = shaped(item, Page)
        yield from (tweet | {"includes": page.includes} for tweet in one_or_many(page.data))


def _post(tweet: Tweet) -> RawPost | None:
    includes, attached = tweet.includes or Includes(), tweet.attachments or Attachments()
    media = attached.media or [m for key in attached.media_keys for m in includes.media if m.media_key == key]
    photos = [medium.url for medium in media if medium.type == "photo"]
    if any(reference.type == "retweeted" for reference in tweet.referenced_tweets or ()) or (
        media and not photos
    ):
        return None
    whole = tweet.note_tweet or tweet
    author = tweet.author or next((user for user in includes.users if user.id == tweet.author_id), User())
    metrics = tweet.public_metrics or Metrics()
    point = tweet.geo.coordinates if tweet.geo else None
    latitude, longitude = place(*point.coordinates[::-1]) if point else (None, None)
    return RawPost(
        post_id=str(tweet.id),
        user_id=id_text(tweet.author_id or author.id),
        text=unescape(whole.text or tweet.text or "") or None,
        tags=[hashtag.tag for hashtag in whole.entities.hashtags] if whole.entities else None,
        uploaded_at=tweet.created_at,
        latitude=latitude,
        longitude=longitude,
        views=metrics.impression_count,
        likes=metrics.like_count,
        comments=metrics.reply_count,
        image=photos[0] if photos else None,
        private=bool(author.protected),
        private_owner=author.protected or None,
    )
