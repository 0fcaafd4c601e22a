"""Flickr's account export: a photo_ID.json for each photo, whose image has the id inside its name."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from msgspec import Struct

from tagmill.features.ingest.exports.documents import one_or_many, read_json
from tagmill.features.ingest.exports.fields import Id
from tagmill.features.ingest.exports.flickr_api import SITE, caption, typed_tags
from tagmill.features.ingest.exports.listing import VIDEO, Listing, any_starts_like
from tagmill.features.ingest.exports.part import Reading, Row
from tagmill.features.ingest.exports.text import head
from tagmill.readers.photos import PHOTO
from tagmill.readers.records import RawPost, Written

SIGNATURE = re.compile(r'"(?:photopage|date_imported)"\s*:')
SIDE_FILES = (
    r"(?:albums|galleries|groups|account_\w+|(?:apps|contacts|faves|followers|galleries|group|photos|sets"
    r"|received|sent)_\w*part\d+|group_discussions)\.json"
)

_OWNER = re.compile(r"/photos/([^/]+)")
_NSID = re.compile(r'"nsid"\s*:\s*"([^"]+)"')
_DOWNLOAD = re.compile(r"data-download-\d+")
_ORIGINAL = re.compile(rf"_o{PHOTO}$", re.IGNORECASE)
_NUMBER = re.compile(r"(?<![^\W_])\d+(?![^\W_])")
_VIDEO = re.compile(VIDEO, re.IGNORECASE)


class Tag(Struct):
    tag: str | int


class Geo(Struct):
    latitude: Written = None  # in millionths of a degree
    longitude: Written = None


class Photo(Struct):
    id: Id
    name: str | int | None = None
    description: str | None = None
    tags: list[Tag] | None = None
    date_taken: Written = None
    date_imported: Written = None
    geo: list[Geo] | Geo | None = None
    count_views: Written = None
    count_faves: Written = None
    count_comments: Written = None
    license: str | None = None
    photopage: str | None = None
    original: str | None = None
    privacy: str | None = None


def claim(listing: Listing) -> Iterator[Reading]:
    files = listing.find(r"photo_\d+\.json")
    profiles = [file for file in listing.find(r"account_profile\.json") if _NSID.search(head(file))]
    if not any_starts_like(files, SIGNATURE):
        files = []
    by_id = [(file.stem[len("photo_") :], file) for file in listing.take(files)]
    media = _media_by_id(listing, {photo_id for photo_id, _ in by_id}) if files else {}
    if files or profiles:  # a large account's side files can fill a zip of their own
        listing.take_under([listing.top, *listing.unpacked], SIDE_FILES)
    # Whether a photo is private is only in its JSON file.
    if (alone := _downloaded_photos(listing)) and files:
        listing.take(alone)
    elif alone:
        listing.assume_private(
            "these Flickr photos lack the account's data zip, which says which are private"
        )
    owners = {found[1] for file in profiles if (found := _NSID.search(head(file)))}
    owner = owners.pop() if len(owners) == 1 else None
    for photo_id, file in by_id:
        yield Reading(SITE, file, partial(read, media=media.get(photo_id), owner=owner))


def read(file: Path, media: Path | None, owner: str | None = None) -> Iterator[Row]:
    return read_json(file, one_or_many, Photo, partial(_post, media=media, account=owner))


def _downloaded_photos(listing: Listing) -> list[Path]:
    """Those that are left of Flickr's data-download-N.zip."""
    folders = [folder for folder in listing.folders if _DOWNLOAD.match(folder.name)]
    named = [(folder, name) for folder in folders for name in listing.folders[folder]]
    return [folder / name for folder, name in named if _ORIGINAL.search(name)]


def _media_by_id(listing: Listing, ids: set[str]) -> dict[str, Path]:
    media = {}
    for file in listing.find(f".*(?:{PHOTO}|{VIDEO})"):
        # The last number that is an id, since the title before it can hold another photo's.
        if known := [number for number in _NUMBER.findall(file.stem) if number in ids]:
            media[known[-1]] = file
            listing.take([file])
    return media


def _post(photo: Photo, media: Path | None, account: str | None) -> RawPost | None:
    if media and _VIDEO.fullmatch(media.suffix):
        return None
    geo = next(iter(one_or_many(photo.geo)), None) or Geo()
    owner = _OWNER.search(photo.photopage or "")
    return RawPost(
        post_id=str(photo.id),
        user_id=owner[1] if owner else account,
        text=caption(photo.name, photo.description),
        tags=typed_tags(str(tag.tag) for tag in photo.tags or ()),
        taken_at=photo.date_taken,
        uploaded_at=photo.date_imported,
        latitude=_degrees(geo.latitude),
        longitude=_degrees(geo.longitude),
        views=photo.count_views,
        likes=photo.count_faves,
        comments=photo.count_comments,
        licence=photo.license,
        image=str(media) if media else photo.original,
        private=(photo.privacy or "public").strip().lower() != "public",
    )


def _degrees(millionths: Written) -> Written:
    try:
        return float(millionths or 0) / 1e6
    except (ValueError, OverflowError):
        return millionths
