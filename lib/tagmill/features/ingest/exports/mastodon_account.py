"""Mastodon's account archive: outbox.json in ActivityPub's terms, with photos in media_attachments/."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from tagmill.features.ingest.exports.documents import read_json, shaped
from tagmill.features.ingest.exports.fields import photo_within, plain_text
from tagmill.features.ingest.exports.listing import Listing
from tagmill.features.ingest.exports.mastodon_api import SITE, spelled_tags
from tagmill.features.ingest.exports.part import Reading, Row
from tagmill.features.ingest.exports.text import head
from tagmill.readers.photos import PHOTO
from tagmill.readers.records import RawPost, Written

PUBLIC = "https://www.w3.org/ns/activitystreams#Public"

# A server that keeps its media in a bucket writes the bucket's path before the archive's own.
_BUCKET = re.compile(r"^.*/(?=media_attachments/)")


class Tag(Struct):
    type: str
    name: str | None = None


class Attachment(Struct, rename="camel"):
    url: str
    media_type: str | None = None


class Collection(Struct, rename="camel"):
    total_items: Written = None


class Note(Struct, rename="camel"):
    id: str
    attributed_to: str | None = None
    content: str | None = None
    published: Written = None
    to: list[str] = []
    cc: list[str] = []
    tag: list[Tag] = []
    attachment: list[Attachment] = []
    likes: Collection | None = None


class Activity(Struct):
    type: str
    object: Note | str  # a boost names only the address of another's post
    actor: str | None = None


class Outbox(Struct, rename="camel"):
    ordered_items: list[Any]


def claim(listing: Listing) -> Iterator[Reading]:
    files = listing.take(listing.find(r"outbox\.json"))
    actors = [file for file in listing.find(r"actor\.json") if "activitystreams" in head(file)]
    # Only the outbox tells a public post's photo from that of a direct message.
    folders = {file.parent for file in files + actors}
    listing.take_under(folders, rf"(?:actor|likes|bookmarks)\.json|(?:avatar|header){PHOTO}")
    listing.take_under([folder / "media_attachments" for folder in folders], ".*")
    return (Reading(SITE, file, read, file.stat().st_size) for file in files)


def read(file: Path) -> Iterator[Row]:
    return read_json(file, _activities, Activity, partial(_post, folder=file.parent))


def _activities(document: Any) -> list[Any]:
    return shaped(document, Outbox).ordered_items


def _post(activity: Activity, folder: Path) -> RawPost | None:
    note = activity.object
    if activity.type == "Announce" or isinstance(note, str):
        return None
    photos = [medium.url for medium in note.attachment if (medium.media_type or "image").startswith("image")]
    if note.attachment and not photos:
        return None
    return RawPost(
        post_id=note.id.rpartition("/")[2] or None,  # the id that the server's API gives it
        user_id=note.attributed_to or activity.actor,
        text=plain_text(note.content) or None,
        tags=spelled_tags(
            note.content or "",
            (tag.name.lstrip("#") for tag in note.tag if tag.type == "Hashtag" and tag.name),
        ),
        uploaded_at=note.published,
        likes=note.likes.total_items if note.likes else None,
        image=photo_within([folder], _BUCKET.sub("", photos[0])) if photos else None,
        private=PUBLIC not in note.to + note.cc,
    )
