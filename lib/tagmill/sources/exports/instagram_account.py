"""Instagram's account export: posts_N.json, whose photos lie under media/."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import Struct

from tagmill.errors import InputError
from tagmill.sources.exports.documents import one_or_many, read_json
from tagmill.sources.exports.fields import photo_within, place, upload_time
from tagmill.sources.exports.listing import PHOTO, VIDEO, Listing, any_starts_like
from tagmill.sources.exports.part import Reading, Row
from tagmill.sources.exports.text import head
from tagmill.sources.records import RawPost

SITE = "instagram"
SIGNATURE = re.compile(r'"creation_timestamp"\s*:')
ACTIVITY = "your_instagram_activity"
ARCHIVED = "ig_archived_post_media"
PROFILES = [  # the newest layout first
    f"{folder}/personal_information.json"
    for folder in ("personal_information/personal_information", "personal_information", "account_information")
]

_PRIVATE_ACCOUNT = re.compile(r'"Private Account"\s*:\s*\{[^}]*"value"\s*:\s*"True"', re.IGNORECASE)
_BYTES_OF_A_LETTER = re.compile(r"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xf4][\x80-\xbf]{2,3}")
_VIDEO = re.compile(VIDEO, re.IGNORECASE)


class Exif(Struct):
    latitude: float | None = None
    longitude: float | None = None


class PhotoMetadata(Struct):
    exif_data: list[Exif] = []


class Metadata(Struct):
    photo_metadata: PhotoMetadata | None = None


class Media(Struct):
    uri: str
    title: str | None = None
    creation_timestamp: float | None = None
    media_metadata: Metadata | None = None


class Post(Struct):
    media: list[Media]
    title: str | None = None
    creation_timestamp: float | None = None


def claim(listing: Listing) -> Iterator[Reading]:
    files = listing.find(r"(?:posts_\d+|archived_posts)\.json")
    if not any_starts_like(files, SIGNATURE):
        files = [file for file in files if ACTIVITY in file.parts]
    pages = [file for file in listing.find(r"posts_\d+\.html") if ACTIVITY in file.parts]
    if pages and not files:
        raise InputError(
            f"{pages[0]}: this Instagram export is HTML. Ask Instagram for it in the format JSON."
        )
    if not files:
        return
    # A large export comes as several zips, and a post's photo can be in any of them.
    tops = [top.parent if top.name in ("media", ACTIVITY) else top for top in listing.unpacked]
    others = [top for top in tops if (top / "media").is_dir() or (top / ACTIVITY).is_dir()]
    for file in listing.take(files):
        yield Reading(SITE, file, partial(read, roots=[_root(file), *others]), file.stat().st_size)
    # Messages, stories and followers are not posts. A posts file on its own vouches for no folder.
    roots = {*others, *(_root(file) for file in files if _root(file) != file.parent)}
    inside = [folder for folder in listing.folders if not roots.isdisjoint(folder.parents)]
    listing.take_under(inside, rf".*(?:\.json|\.txt|\.srt|{PHOTO}|{VIDEO})")


def read(file: Path, roots: list[Path]) -> Iterator[Row]:
    profile = next(filter(None, (head(root / name) for root in roots for name in PROFILES)), "")
    # The owner hid archived posts from their profile.
    private = file.name.lower().startswith("archived") or bool(_PRIVATE_ACCOUNT.search(profile))
    return read_json(file, _posts, Post, partial(_post, roots=roots), private)


def _root(file: Path) -> Path:
    if file.parent.parent.name == ACTIVITY:
        return file.parents[2]
    return file.parents[1] if file.parent.name == "content" else file.parent


def _posts(document: Any) -> list[Any]:
    return one_or_many(document.get(ARCHIVED, document) if isinstance(document, dict) else document)


def _post(post: Post, roots: list[Path]) -> RawPost | None:
    if not post.media:
        raise ValueError("the post names no photo, so it has no id")
    first = post.media[0]
    photo = next(
        (media for media in post.media if not _VIDEO.fullmatch(PurePosixPath(media.uri).suffix)), None
    )
    if not photo:
        return None
    metadata = photo.media_metadata.photo_metadata if photo.media_metadata else None
    exif = (
        next((exif for exif in metadata.exif_data if exif.latitude is not None), Exif())
        if metadata
        else Exif()
    )
    latitude, longitude = place(exif.latitude, exif.longitude)
    return RawPost(
        post_id=PurePosixPath(first.uri.partition("?")[0]).stem or None,
        text=_unescaped(post.title or first.title or "") or None,
        uploaded_at=upload_time(post.creation_timestamp or first.creation_timestamp),
        latitude=latitude,
        longitude=longitude,
        image=photo.uri if photo.uri.startswith("https://") else photo_within(roots, photo.uri),
    )


def _unescaped(text: str) -> str:
    """Instagram writes each byte of UTF-8 as a character of its own."""
    return _BYTES_OF_A_LETTER.sub(lambda found: found[0].encode("latin-1").decode(errors="replace"), text)
