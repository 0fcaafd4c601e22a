"""Statuses from Mastodon's API: an array of them, or one a line."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from tagmill.features.ingest.exports.documents import one_or_many, read_json
from tagmill.features.ingest.exports.fields import Id, link_texts, plain_text
from tagmill.features.ingest.exports.listing import Listing
from tagmill.features.ingest.exports.part import Reading, Row
from tagmill.readers.records import RawPost, Written

SITE = "mastodon"
SIGNATURE = re.compile(r'"(?:reblogs_count|spoiler_text|media_attachments)"\s*:')

# Mastodon folds these too, though Unicode gives them no decomposition.
_WITHOUT_STROKES = str.maketrans("øłđðħıŧ", "olddhit")


class Account(Struct):
    id: Id


class Tag(Struct):
    name: str


class Attachment(Struct):
    type: str
    url: str | None = None


class Status(Struct):
    id: Id
    content: str | None
    account: Account | None = None
    tags: list[Tag] | None = None
    created_at: Written = None
    favourites_count: Written = None
    replies_count: Written = None
    media_attachments: list[Attachment] | None = None
    visibility: str | None = None
    reblog: Any = None


def claim(listing: Listing) -> Iterator[Reading]:
    for file in listing.take_starting_like(SIGNATURE):
        yield Reading(SITE, file, read, file.stat().st_size)


def read(file: Path) -> Iterator[Row]:
    return read_json(file, _statuses, Status, _post)


def spelled_tags(content: str, names: Iterable[str]) -> list[str]:
    """The hashtags as their owner typed them: the list of names has lost its accents and capitals."""
    typed = [text[1:] for text in link_texts(content) if text.startswith("#")]
    seen = set(map(_bare, typed))
    return typed + [name for name in names if _bare(name) not in seen]


def _bare(tag: str) -> str:
    letters = unicodedata.normalize("NFKD", tag.lower()).translate(_WITHOUT_STROKES)
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def _statuses(document: Any) -> list[Any]:
    """Search results, and archiving tools, put the array under a key."""
    return one_or_many(document.get("statuses", document) if isinstance(document, dict) else document)


def _post(status: Status) -> RawPost | None:
    media = status.media_attachments or []
    # The type is unknown until the server has fetched another server's file.
    photos = [medium.url for medium in media if medium.type in ("image", "unknown")]
    if status.reblog or (media and not photos):
        return None
    return RawPost(
        post_id=str(status.id),
        user_id=str(status.account.id) if status.account else None,
        text=plain_text(status.content) or None,
        tags=spelled_tags(status.content or "", (tag.name for tag in status.tags or ())),
        uploaded_at=status.created_at,
        likes=status.favourites_count,
        comments=status.replies_count,
        image=photos[0] if photos else None,
        private=(status.visibility or "public").strip().lower() not in ("public", "unlisted"),
    )
