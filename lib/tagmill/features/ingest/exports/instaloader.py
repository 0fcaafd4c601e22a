"""instaloader's downloads: a JSON file for each post, beside its photos."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import Struct

from tagmill.features.ingest.exports.documents import read_json, shaped
from tagmill.features.ingest.exports.fields import Id, first_file, id_text
from tagmill.features.ingest.exports.instagram_account import SITE
from tagmill.features.ingest.exports.listing import Listing
from tagmill.features.ingest.exports.part import Reading, Row
from tagmill.readers.records import RawPost, Written, place

SIGNATURE = re.compile(r'"instaloader"\s*:\s*\{|\A\{"node":\{.*"(?:shortcode|username|query_hash)":')
NOT_POSTS = ("Profile", "StoryItem", "Hashtag", "FrozenNodeIterator")
SIDE_FILES = r".*_comments\.json|.*\.txt|id"


class Counted(Struct):
    count: Written = None


class Caption(Struct):
    text: str | None = None


class Edge(Struct):
    node: Caption


class Captions(Struct):
    edges: list[Edge]


class Owner(Struct):
    id: Id | None = None
    is_private: bool | None = None


class Location(Struct):
    lat: float | None = None
    lng: float | None = None


class Media(Struct):
    """A post as Instagram's app gets it. A logged-in download has this inside its node, or merged into it."""

    user: Owner | None = None
    location: Location | None = None
    comment_count: Written = None


class Node(Media, kw_only=True):
    id: Id
    iphone_struct: Media | None = None
    owner: Owner | None = None
    edge_media_to_caption: Captions | None = None
    caption: str | Caption | None = None
    taken_at_timestamp: Written = None  # despite its name, the time of the upload
    date: Written = None
    edge_media_preview_like: Counted | None = None
    edge_liked_by: Counted | None = None
    edge_media_to_comment: Counted | None = None
    edge_media_to_parent_comment: Counted | None = None
    is_video: bool | None = None
    display_url: str | None = None


class Kind(Struct):
    node_type: str


class Saved(Struct):
    node: Any
    instaloader: Kind


def claim(listing: Listing) -> Iterator[Reading]:
    named = listing.take(listing.find(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d_UTC\.json(?:\.xz)?"))
    files = named + listing.take_starting_like(SIGNATURE)
    listing.take_under({file.parent for file in files}, SIDE_FILES)
    return (Reading(SITE, file, read) for file in files)


def read(file: Path) -> Iterator[Row]:
    return read_json(file, _nodes, Node, partial(_post, file=file))


def _nodes(document: Any) -> list[Any]:
    saved = shaped(document, Saved)
    return [] if saved.instaloader.node_type in NOT_POSTS else [saved.node]


def _post(node: Node, file: Path) -> RawPost | None:
    if node.is_video:
        return None
    captions = node.edge_media_to_caption.edges if node.edge_media_to_caption else []
    caption = captions[0].node if captions else node.caption
    media, owner = node.iphone_struct or Media(), node.owner or Owner()
    owner.is_private = any(user.is_private for user in (owner, node.user, media.user) if user)
    places = (place(at.lat, at.lng) for at in (node.location, media.location) if at)
    latitude, longitude = next((found for found in places if found[0] is not None), (None, None))
    edges = (node.edge_media_to_comment, node.edge_media_to_parent_comment)
    comments = (*(edge.count for edge in edges if edge), node.comment_count, media.comment_count)
    stem = file.name.removesuffix(".xz").removesuffix(".json")
    photos = (
        file.with_name(stem + slide + ending) for slide in ("", "_1") for ending in (".jpg", ".webp", ".heic")
    )
    return RawPost(
        post_id=str(node.id),
        user_id=id_text(owner.id),
        subject=file.parent.name[1:] if file.parent.name.startswith("#") else None,  # a searched hashtag
        text=caption.text if isinstance(caption, Caption) else caption,
        uploaded_at=node.taken_at_timestamp or node.date,
        latitude=latitude,
        longitude=longitude,
        likes=(node.edge_media_preview_like or node.edge_liked_by or Counted()).count,
        comments=next((number for number in comments if number is not None), None),
        image=first_file(photos) or node.display_url,
        private=bool(owner.is_private),
        private_owner=owner.is_private or None,
    )
