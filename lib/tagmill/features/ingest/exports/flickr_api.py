"""Pages from Flickr's API: photos.search, and the other methods that list photos with extras."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct, field

from tagmill.features.ingest.exports.documents import one_or_many, read_json, shaped
from tagmill.features.ingest.exports.fields import Id, id_text, plain_text
from tagmill.features.ingest.exports.listing import Listing
from tagmill.features.ingest.exports.part import Reading, Row
from tagmill.readers.records import RawPost, Written
from tagmill.readers.tag_cells import MACHINE_TAG

SITE = "flickr"
SIGNATURE = re.compile(r'"photo(?:s|set)"\s*:\s*\{[^{\[]*"photo"\s*:\s*\[|\A[^{]*\{[^{]*"stat"\s*:\s*"fail"')
LICENCES = {
    0: "All Rights Reserved",
    1: "Attribution-NonCommercial-ShareAlike License",
    2: "Attribution-NonCommercial License",
    3: "Attribution-NonCommercial-NoDerivs License",
    4: "Attribution License",
    5: "Attribution-ShareAlike License",
    6: "Attribution-NoDerivs License",
    7: "No known copyright restrictions",
    8: "United States Government Work",
    9: "Public Domain Dedication (CC0)",
    10: "Public Domain Mark",
    11: "CC BY 4.0",
    12: "CC BY-SA 4.0",
    13: "CC BY-ND 4.0",
    14: "CC BY-NC 4.0",
    15: "CC BY-NC-SA 4.0",
    16: "CC BY-NC-ND 4.0",
}


class Description(Struct):
    content: str | None = field(default=None, name="_content")


class Photo(Struct):
    id: Id
    owner: Id | None = None
    title: str | int | None = None
    description: Description | None = None
    tags: str | None = None
    datetaken: Written = None
    datetakenunknown: bool | None = None
    datetakengranularity: int | None = None
    dateupload: Written = None
    latitude: Written = None
    longitude: Written = None
    views: Written = None
    count_faves: Written = None
    count_comments: Written = None
    license: int | None = None
    ispublic: bool | None = None
    media: str | None = None
    url_m: str | None = None
    url_z: str | None = None
    url_c: str | None = None
    url_l: str | None = None
    url_o: str | None = None
    server: Id | None = None
    secret: Id | None = None


class Photos(Struct):
    photo: list[dict[str, Any]]
    owner: Any = None  # an album names its owner once


class Page(Struct):
    photos: Photos | None = None
    photoset: Photos | None = None
    message: str = "no list of photos"


def claim(listing: Listing) -> Iterator[Reading]:
    for file in listing.take_starting_like(SIGNATURE):
        yield Reading(SITE, file, read, file.stat().st_size)


def read(file: Path) -> Iterator[Row]:
    return read_json(file, _photos, Photo, _post)


def caption(title: str | int | None, description: str | None) -> str | None:
    return "\n".join(filter(None, (str(title or "").strip(), plain_text(description)))) or None


def typed_tags(tags: Iterable[str]) -> list[str]:
    """The tags without those that programs add, such as geo:lat=58.97."""
    return [tag for tag in tags if not re.match(MACHINE_TAG, tag)]


def _photos(document: Any) -> Iterator[dict[str, Any]]:
    for page in shaped(one_or_many(document), list[Page]):
        photos = page.photos or page.photoset
        if not photos:
            raise ValueError(f"Flickr answered with an error: {page.message}")
        yield from ({"owner": photos.owner} | photo for photo in photos.photo)


def _post(photo: Photo) -> RawPost | None:
    if photo.media == "video":
        return None
    # Flickr fills in the upload time for an unknown date, and the first day for a month or a year.
    exact = not (photo.datetakenunknown or photo.datetakengranularity)
    return RawPost(
        post_id=str(photo.id),
        user_id=id_text(photo.owner),
        text=caption(photo.title, photo.description.content if photo.description else None),
        tags=None if photo.tags is None else typed_tags(photo.tags.split()),
        taken_at=photo.datetaken if exact else None,
        uploaded_at=photo.dateupload,
        latitude=photo.latitude,
        longitude=photo.longitude,
        views=photo.views,
        likes=photo.count_faves,
        comments=photo.count_comments,
        licence=None
        if photo.license is None
        else LICENCES.get(photo.license, f"Flickr licence {photo.license}"),
        image=photo.url_m or photo.url_z or photo.url_c or photo.url_l or photo.url_o or _default_url(photo),
        private=photo.ispublic is False,
    )


def _default_url(photo: Photo) -> str | None:
    if not (photo.server and photo.secret):
        return None
    return f"https://live.staticflickr.com/{photo.server}/{photo.id}_{photo.secret}.jpg"
