"""X's account archive: data/tweets.js and its further parts, with photos in data/tweets_media/."""

import re
from collections.abc import Iterator
from functools import partial
from html import unescape
from pathlib import Path, PurePosixPath

from msgspec import Struct, field

from tagmill.features.ingest.exports.documents import one_or_many, read_json
from tagmill.features.ingest.exports.fields import Id, photo_within
from tagmill.features.ingest.exports.listing import VIDEO, Listing
from tagmill.features.ingest.exports.part import Reading, Row
from tagmill.features.ingest.exports.text import head
from tagmill.features.ingest.exports.x_api import SITE
from tagmill.readers.photos import PHOTO
from tagmill.readers.records import RawPost, Written

_ACCOUNT_ID = re.compile(r'"accountId"\s*:\s*"(\d+)"')
_MESSAGE_MEDIA = re.compile(r"direct_messages?(?:_group)?_media")
_MEMBER = re.compile(r'"(\w+)"\s*:\s*"([^"]*)"')


class Hashtag(Struct):
    text: str


class Media(Struct):
    media_url_https: str
    type: str = "photo"


class Entities(Struct):
    hashtags: list[Hashtag] = []
    media: list[Media] = []


class Tweet(Struct):
    id_str: Id
    full_text: str
    created_at: Written = None
    favorite_count: Written = None
    entities: Entities | None = None
    extended_entities: Entities = field(default_factory=Entities)


class Entry(Struct):
    tweet: Tweet


def claim(listing: Listing) -> Iterator[Reading]:
    scripts = listing.find(r"(?:tweets?(?:-part\d+)?|account|direct-messages?(?:-group)?)\.js")
    scripts = [file for file in scripts if head(file).startswith("window.YTD.")]
    for file in listing.take([file for file in scripts if file.name.lower().startswith("tweet")]):
        yield Reading(SITE, file, read, file.stat().st_size)
    # Beside data/ lie the pictures of the archive's own viewer; inside it, those of direct messages.
    data = {file.parent for file in scripts}
    folders = [*data, *(folder.parent / "assets" for folder in data)]
    folders += [folder for folder in listing.folders if _MESSAGE_MEDIA.fullmatch(folder.name)]
    listing.take_under(folders, rf".*(?:\.js|\.txt|{PHOTO}|{VIDEO})")


def read(file: Path) -> Iterator[Row]:
    owner = _ACCOUNT_ID.search(head(file.with_name("account.js")))
    folders = [file.with_name("tweets_media"), file.with_name("tweet_media")]
    to_post = partial(_post, owner=owner[1] if owner else None, folders=folders)
    return read_json(file, one_or_many, Entry, to_post, _is_protected(file.with_name("protected-history.js")))


def _is_protected(history: Path) -> bool:
    """Whether the owner's last change, of those that X still lists, was to protect the account."""
    changes = [dict(_MEMBER.findall(change)) for change in head(history).split('"protectedHistory"')[1:]]
    return (
        bool(changes)
        and max(changes, key=lambda change: change.get("protectedAt", "")).get("action") == "Protect"
    )


def _post(entry: Entry, owner: str | None, folders: list[Path]) -> RawPost | None:
    tweet = entry.tweet
    media = tweet.extended_entities.media
    url = next((medium.media_url_https for medium in media if medium.type == "photo"), None)
    if tweet.full_text.startswith("RT @") or (media and not url):
        return None
    return RawPost(
        post_id=str(tweet.id_str),
        user_id=owner,
        text=unescape(tweet.full_text),
        tags=[hashtag.text for hashtag in tweet.entities.hashtags] if tweet.entities else None,
        uploaded_at=tweet.created_at,
        likes=tweet.favorite_count,
        image=url and (photo_within(folders, f"{tweet.id_str}-{PurePosixPath(url).name}") or url),
    )
