"""Everything that is computed from a photo, which is decoded only once."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from PIL import Image

from tagmill.errors import InputError
from tagmill.vision.camera import read_camera
from tagmill.vision.contexts import ZeroShotClassifier
from tagmill.vision.decoder import BrokenPhoto, decode, open_photo
from tagmill.vision.measures import MEASURED_PIXELS, measure, to_area
from tagmill.vision.prefetch import prefetch_map
from tagmill.vision.siglip import identify, load_siglip, require_vision

VERSION = 1  # raising it has every lake's photos analysed again
DECODED_SIDE = 360  # an eighth of a photo of 12 megapixels has this
THUMBNAIL_SIDE = 192
PHOTOS_AT_ONCE = 64


@dataclass(frozen=True)
class Analysis:
    model: str  # empty to compute only what needs no model
    classifier: ZeroShotClassifier | None
    face_model: str  # empty to leave faces uncounted

    @classmethod
    def of(cls, model: str, face_model: str = "") -> "Analysis":
        return cls(model, ZeroShotClassifier.of(load_siglip(model)) if model else None, face_model)

    @property
    def name(self) -> str:
        """Results are reused only under the same name."""
        return f"{VERSION} {identify(self.model)}".strip()

    def analyse(
        self, files: Iterable[tuple[dict[str, Any], bytes]], threads: int = 1
    ) -> Iterator[dict[str, Any]]:
        """Each file's row, with what its bytes show or with an `error`."""
        ahead = PHOTOS_AT_ONCE if threads > 1 else 0  # spare cores decode the next batch meanwhile
        opened = prefetch_map(lambda file: _decode_and_measure(*file), files, threads, ahead)
        while batch := list(islice(opened, PHOTOS_AT_ONCE)):
            readable = [(row, picture) for row, picture in batch if picture]
            if self.classifier and readable:
                embeddings = load_siglip(self.model).embed_photos([picture for _, picture in readable])
                has_people = self.classifier.may_show_people(embeddings)
                for (row, picture), embedding, search in zip(readable, embeddings, has_people, strict=True):
                    row.update(embedding=embedding, model=self.model, faces=self._faces(picture, search))
            yield from (row for row, _ in batch)

    def _faces(self, picture: Image.Image, may_show_people: bool) -> int | None:
        if not self.face_model:
            return None
        if not may_show_people:  # the detector takes as long as the embedding
            return 0
        from tagmill.vision.faces import load_face_detector

        return load_face_detector(self.face_model).count(picture)


def embed_photo(model: str, data: bytes) -> np.ndarray:
    """The embedding that `Analysis` would give this file."""
    require_vision()
    row, picture = _decode_and_measure({}, data)
    if picture is None:
        raise InputError(f"This file cannot be read as a photo: {row['error']}.")
    return load_siglip(model).embed_photos([picture])[0]


def _decode_and_measure(row: dict[str, Any], data: bytes) -> tuple[dict[str, Any], Image.Image | None]:
    try:
        with open_photo(data) as file:
            camera = read_camera(file)
            picture, width, height = decode(file, DECODED_SIDE)
    except BrokenPhoto as error:
        return row | {"error": str(error)}, None
    if picture.width * picture.height > 8 * MEASURED_PIXELS:  # a panorama, of which a batch would fill memory
        picture = to_area(picture, 4 * MEASURED_PIXELS)
    small = _thumbnail(picture)
    small.save(thumbnail := io.BytesIO(), "JPEG", quality=85)
    shown = {"width": width, "height": height, "thumbnail": thumbnail.getvalue()}
    return row | camera | shown | measure(picture, small, width * height), picture


def _thumbnail(picture: Image.Image) -> Image.Image:
    scale = min(1, THUMBNAIL_SIDE / max(picture.size))
    width, height = (max(1, round(side * scale)) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2)
