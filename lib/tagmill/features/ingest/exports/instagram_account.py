"""Instagram's account export: posts_N.json or posts.json, whose photos lie under media/."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from msgspec import Struct, field

from tagmill.errors import InputError
from tagmill.features.ingest.exports.documents import one_or_many, read_json
from tagmill.features.ingest.exports.fields import photo_within
from tagmill.features.ingest.exports.instagram_profile import EXPORT_NAME, PROFILES, find_account, unescaped
from tagmill.features.ingest.exports.listing import VIDEO, Listing, any_starts_like
from tagmill.features.ingest.exports.part import Reading, Row
from tagmill.features.ingest.exports.text import head
from tagmill.readers.photos import PHOTO
from tagmill.readers.records import RawPost, Written, place

SITE = "instagram"
SIGNATURE = re.compile(r'"creation_timestamp"\s*:')
ACTIVITY = "your_instagram_activity"
ARCHIVED = "ig_archived_post_media"

_ENGLISH_LABEL = re.compile(r'"label"\s*:\s*"(?:Caption|Published|Draft)"')
_UNPUBLISHED = {("Published", "False"), ("Draft", "True")}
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
    creation_timestamp: Written = None
    media_metadata: Metadata | None = None


class Labelled(Struct):
    """A field of a post in posts.json. Further photos lie in groups of fields."""

    label: str = ""
    value: Any = None
    media: list[Media] = []
    group: list["Labelled"] = field(default_factory=list, name="dict")

    def all_media(self) -> list[Media]:
        return [*self.media, *(media for member in self.group for media in member.all_media())]


class Post(Struct):
    media: list[Media] = []
    title: str | None = None
    creation_timestamp: Written = None
    timestamp: Written = None
    label_values: list[Labelled] = []


def claim(listing: Listing) -> Iterator[Reading]:
    files = listing.take(_find_posts(listing))
    roots = _find_roots(listing) | {_root(file) for file in files if _root(file) != file.parent}
    if not files and not roots:
        return
    # A large export comes as several zips, and a post's photo can be in any of them.
    tops = [top.parent if top.name in ("media", ACTIVITY) else top for top in listing.unpacked]
    others = sorted(roots.union(top for top in tops if (top / "media").is_dir()))
    for file in files:
        owner, private = find_account(_root(file), others)
        if private is None:
            private = listing.assume_private(
                "personal_information.json does not say in English whether the Instagram account is private"
            )
        elif not private and '"label_values"' in head(file) and not _ENGLISH_LABEL.search(head(file)):
            private = listing.assume_private(f"{file.name} does not say in English which posts are drafts")
        reader = partial(read, roots=[_root(file), *others], owner=owner, private=private)
        yield Reading(SITE, file, reader, file.stat().st_size)
    _take_side_files(listing, set(others))


def read(file: Path, roots: list[Path], owner: str | None = None, private: bool = False) -> Iterator[Row]:
    archived = file.name.lower().startswith("archived")  # the owner hid those from their profile
    return read_json(file, _posts, Post, partial(_post, roots=roots, owner=owner), private or archived)


def _find_posts(listing: Listing) -> list[Path]:
    files = listing.find(r"(?:posts_\d+|archived_posts)\.json")
    if not any_starts_like(files, SIGNATURE):
        files = [file for file in files if ACTIVITY in file.parts]
    # Where an export has both layouts, they hold the same posts.
    numbered = {file.parent for file in files if file.name.lower().startswith("posts")}
    files += [
        file
        for file in listing.find(r"posts\.json")
        if file.parent not in numbered and (file.parent.parent.name == ACTIVITY or _is_labelled(file))
    ]
    pages = [file for file in listing.find(r"posts(?:_\d+)?\.html") if ACTIVITY in file.parts]
    if pages and not files:
        raise InputError(
            f"{pages[0]}: this Instagram export is HTML. Ask Instagram for it in the format JSON."
        )
    for file in listing.find(r"media\.json"):
        if {"messages.json", "connections.json"} <= listing.folders[file.parent].keys():
            raise InputError(f"{file}: this Instagram export has the layout of 2018. Ask for a new one.")
    return files


def _is_labelled(file: Path) -> bool:
    return '"label_values"' in (start := head(file)) and bool(SIGNATURE.search(start))


def _find_roots(listing: Listing) -> set[Path]:
    """The top folders of exports, whether or not they hold any posts."""
    roots = set()
    for folder in {above for held in listing.folders for above in (held, *held.parents)}:
        if folder.name == ACTIVITY or (folder.name == "media" and EXPORT_NAME.match(folder.parent.name)):
            roots.add(folder.parent)
    for file in listing.find(r"personal_information\.json"):
        if name := next((name for name in PROFILES if str(file).endswith(f"/{name}")), None):
            roots.add(file.parents[name.count("/")])
    # A folder that the user picked out of media/ is a folder of photos.
    return {root for root in roots if root / "media" not in (listing.top, *listing.top.parents)}


def _take_side_files(listing: Listing, roots: set[Path]) -> None:
    """Messages, stories and followers are not posts, and nor is any file that was sent in a message."""
    inside = [folder for folder in listing.folders if not roots.isdisjoint(folder.parents)]
    listing.take_under(inside, rf".*(?:\.json|\.txt|\.srt|{PHOTO}|{VIDEO})")
    sent = [top for top, place in listing.unpacked.items() if {"messages", "inbox"} <= {*place.parts}]
    listing.take_under([*sent, *(root / name for root in roots for name in (ACTIVITY, "messages"))], ".*")


def _root(file: Path) -> Path:
    if file.parent.parent.name == ACTIVITY:
        return file.parents[2]
    return file.parents[1] if file.parent.name == "content" else file.parent


def _posts(document: Any) -> list[Any]:
    return one_or_many(document.get(ARCHIVED, document) if isinstance(document, dict) else document)


def _post(post: Post, roots: list[Path], owner: str | None) -> RawPost | None:
    labelled = {field.label: str(field.value or "") for field in post.label_values}
    all_media = post.media or [media for field in post.label_values for media in field.all_media()]
    if not all_media:
        raise ValueError("the post names no photo, so it has no id")
    first = all_media[0]
    photo = next(
        (media for media in all_media if not _VIDEO.fullmatch(PurePosixPath(media.uri).suffix)), None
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
        user_id=owner,
        text=unescaped(post.title or labelled.get("Caption") or first.title or "") or None,
        uploaded_at=post.creation_timestamp or post.timestamp or first.creation_timestamp,
        latitude=latitude,
        longitude=longitude,
        image=photo.uri if photo.uri.startswith("https://") else photo_within(roots, photo.uri),
        private=not _UNPUBLISHED.isdisjoint(labelled.items()),
    )
