"""MIRFLICKR-25000: imN.jpg, with its tags in meta/tags/tagsN.txt."""

from collections.abc import Iterator
from pathlib import Path

from tagmill.features.ingest.exports.fields import first_file
from tagmill.features.ingest.exports.listing import Listing
from tagmill.features.ingest.exports.part import Reading, Row
from tagmill.features.ingest.exports.text import small_text
from tagmill.readers.records import RawPost

SITE = "mirflickr"  # its ids are its own, not Flickr's


def claim(listing: Listing) -> Iterator[Reading]:
    files = listing.take(
        [file for file in listing.find(r"tags\d+\.txt") if file.parent.name in ("tags", "tags_raw")]
    )
    folders = {file.parent for file in files}
    # Both folders describe the same photos, so the tags as typed are read only where they are alone.
    chosen = {
        folder for folder in folders if folder.name == "tags" or folder.with_name("tags") not in folders
    }
    roots = [folder.parent.parent for folder in chosen if folder.parent.name == "meta"]
    listing.take_under(roots, r"im\d+\.jpg|(?:exif|license|camera)\d+\.txt")
    return (Reading(SITE, file, read) for file in files if file.parent in chosen)


def read(file: Path) -> Iterator[Row]:
    number = file.stem[len("tags") :]
    lines = small_text(file).splitlines()
    tags = [line.strip() for line in lines if line.strip()]
    yield RawPost(
        row=1, post_id=number, tags=tags, image=first_file([file.parent.parent.parent / f"im{number}.jpg"])
    )
