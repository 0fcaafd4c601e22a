"""Google Photos from Takeout: a folder for each album and year, and a JSON sidecar for each photo."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from msgspec import Struct, json

from tagmill.features.ingest.exports import photo_metadata
from tagmill.features.ingest.exports.documents import shaped
from tagmill.features.ingest.exports.listing import Listing
from tagmill.features.ingest.exports.part import Reading, Row
from tagmill.features.ingest.exports.text import head, small_text
from tagmill.readers.photos import PHOTO
from tagmill.readers.records import RawPost, Written, place

SITE = "google_photos"
SIGNATURE = re.compile(r'\A\s*\{.*"photoTakenTime"\s*:', re.DOTALL)
SIDE_FILES = r"(?:print-subscriptions|shared_album_comments|user-generated-memory-titles)\.json"
_SUFFIX = ".supplemental-metadata"
_DAY = 86_400
_LONGEST_NAME = 46  # Takeout cuts a sidecar's name to this, before it adds a number and .json
# An album's own file has a name in the account's language, so it is known by its content.
_ALBUM_FILE = re.compile(r'\s*\{\s*(?:"title"|"albumData"|\})')
_YEAR_FOLDER = re.compile(r"(?:Photos (?:from|de)|Fotos (?:von|del?)|Foto d[ae]l|Foto's uit) \d{4}")
_EDITED = re.compile(r"-(?:edited|bearbeitet|modifié|editado|modificato|bewerkt|edytowane|編集済み)")
_NUMBERED = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)  # of several photos with one name


class Time(Struct):
    timestamp: str | int | None = None


class Position(Struct):
    latitude: float | None = None
    longitude: float | None = None


class Sidecar(Struct, rename="camel"):
    photo_taken_time: Time
    creation_time: Time | None = None
    description: str | None = None
    image_views: Written = None
    geo_data: Position | None = None
    trashed: bool = False
    in_locked_folder: bool = False


def claim(listing: Listing) -> list[Reading]:
    """A photo that has no sidecar is left, and is read like any other."""
    sidecars = listing.take(listing.find(rf".*{re.escape(_SUFFIX)}(?:\(\d+\))?\.json"))
    sidecars += listing.take_starting_like(SIGNATURE)
    if not sidecars:
        return []
    albums = {file.parent.name for file in sidecars}
    others = [file for file in listing.find(r".*\.json") if file.parent.name in albums]
    listing.take([file for file in others if _ALBUM_FILE.match(head(file))] + listing.find(SIDE_FILES))

    # A large export comes as several archives, and a photo's sidecar can be in another of them.
    by_name = {
        (folder, _composed(file.stem)): file
        for file in sidecars
        for folder in (file.parent, file.parent.name)
    }
    described: dict[tuple[Path, Path], Path] = {}
    photos = [photo for photo in listing.find(f".*{PHOTO}") if photo.parent.name in albums]
    # An edited copy shares its original's sidecar, and is no second post.
    for photo in sorted(photos, key=lambda photo: bool(_EDITED.search(_composed(photo.stem)))):
        keys = ((at, name) for at in (photo.parent, photo.parent.name) for name in _sidecar_names(photo))
        if sidecar := next(filter(None, map(by_name.get, keys)), None):
            listing.take([photo])
            described.setdefault((photo.parent, sidecar), photo)
    return [Reading(SITE, photo, partial(read, sidecar=file)) for (_, file), photo in described.items()]


def read(file: Path, sidecar: Path) -> Iterator[Row]:
    facts = shaped(json.decode(small_text(sidecar)), Sidecar)
    if facts.trashed:
        return
    # The same photo lies in its year's folder and in each of its albums.
    post_id = f"{facts.photo_taken_time.timestamp}/{_EDITED.sub('', _composed(file.name))}"
    album = None if _YEAR_FOLDER.fullmatch(file.parent.name) else file.parent.name
    for row in photo_metadata.read(file, post_id, album):
        if isinstance(row, RawPost):
            _add(facts, row)
        yield row


def _add(facts: Sidecar, post: RawPost) -> None:
    """What the owner entered in Google Photos wins over what the camera wrote."""
    post.text = facts.description or post.text
    post.views = facts.image_views
    post.uploaded_at = (facts.creation_time or Time()).timestamp
    post.private = facts.in_locked_folder
    position = facts.geo_data or Position()
    if (found := place(position.latitude, position.longitude))[0] is not None:
        post.latitude, post.longitude = found
    # The sidecar's time is in UTC, so the camera's clock is better unless the date was corrected.
    stated = facts.photo_taken_time.timestamp
    if not isinstance(clock := post.taken_at, datetime):
        post.taken_at = stated
    elif re.fullmatch(r"[1-9]\d{0,11}", seconds := str(stated)):
        is_corrected = abs(clock.replace(tzinfo=UTC).timestamp() - int(seconds)) > _DAY
        post.taken_at = stated if is_corrected else clock


def _sidecar_names(photo: Path) -> Iterator[str]:
    """Without .json, the likeliest first. That of a(1).jpg is a.jpg.supplemental-metadata(1)."""
    own = _composed(photo.stem)
    for stem in dict.fromkeys((own, _EDITED.sub("", own))):
        numbered = _NUMBERED.fullmatch(stem)
        assert numbered
        for base, number in dict.fromkeys(((stem, ""), numbered.groups(""))):
            whole = f"{base}{photo.suffix}{_SUFFIX}"
            shortest = min(len(base + photo.suffix), _LONGEST_NAME)
            yield from (whole[:length] + number for length in range(len(whole), shortest - 1, -1))
            yield from (base + _SUFFIX + number, base + number)


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)
