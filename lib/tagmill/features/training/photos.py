"""From a photo's file to the network's input. Training keeps each photo as a small JPEG."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageOps

from tagmill.errors import InputError
from tagmill.locations import locate
from tagmill.vision.decoder import BrokenPhoto, decode_photo

Photo: TypeAlias = str | Path | bytes | Image.Image

QUALITY = 92
REDUCING_GAP = 3  # decoded to this many times the side, a photo scales as it would from its full size
MOST_ASPECT = 1.5
LEAST_AREA = 0.4  # of a random crop; a smaller one too often loses what the labels name
MOST_STRETCH = 4 / 3
MOST_LIGHT_CHANGE = 0.2


@cache
def _opencv() -> ModuleType:
    """Imported on use: `forget` must work without the extra."""
    import cv2

    cv2.setNumThreads(1)  # the parallelism is across photos
    return cv2


def read_photo(photo: Photo, side: int) -> Image.Image:
    if isinstance(photo, Image.Image):
        return ImageOps.exif_transpose(photo).convert("RGB")
    name = "This file" if isinstance(photo, bytes) else f"{photo}:"
    try:
        return decode_photo(photo if isinstance(photo, bytes) else locate(photo).read_bytes(), side)
    except BrokenPhoto as error:
        raise InputError(f"{name} cannot be read as a photo: {error}.") from None
    except OSError as error:
        raise InputError(f"{name} {error.strerror or type(error).__name__}.") from None


def read_square(photo: Photo, side: int) -> np.ndarray:
    """The middle square, as an exported model's card tells its users to make it with Pillow alone."""
    picture = read_photo(photo, REDUCING_GAP * side)
    return np.asarray(ImageOps.fit(picture, (side, side), Image.Resampling.BICUBIC))


def pack_photo(picture: Image.Image, side: int) -> bytes:
    """The picture with its shorter side scaled to `side`, and a panorama cut down to its middle."""
    short = min(picture.size)
    kept = [min(length, short * MOST_ASPECT) for length in picture.size]
    left, top = ((length - part) / 2 for length, part in zip(picture.size, kept, strict=True))
    width, height = (round(side * part / short) for part in kept)
    scaled = picture.resize(
        (width, height), Image.Resampling.BICUBIC, (left, top, left + kept[0], top + kept[1])
    )
    cv2 = _opencv()
    _, jpeg = cv2.imencode(".jpg", np.asarray(scaled)[:, :, ::-1], [cv2.IMWRITE_JPEG_QUALITY, QUALITY])
    return jpeg.tobytes()


def unpack_photos(
    photos: Sequence[bytes], side: int, seeds: Sequence[Sequence[int]] | None = None
) -> np.ndarray:
    """The middle square of each, as RGB bytes; or given a seed for each, an augmented one."""
    cv2, batch = _opencv(), np.empty((len(photos), side, side, 3), np.uint8)
    for place, photo in enumerate(photos):
        pixels = cv2.imdecode(np.frombuffer(photo, np.uint8), cv2.IMREAD_COLOR_RGB)
        if seeds is None:
            top, left = ((length - side) // 2 for length in pixels.shape[:2])
            batch[place] = pixels[top : top + side, left : left + side]
        else:
            batch[place] = augment(pixels, side, np.random.default_rng(seeds[place]))
    return batch


def mirror_whole(photo: bytes, side: int) -> np.ndarray:
    """All of the photo, squeezed into the square."""
    cv2 = _opencv()
    pixels = cv2.imdecode(np.frombuffer(photo, np.uint8), cv2.IMREAD_COLOR_RGB)
    return cv2.flip(cv2.resize(pixels, (side, side), interpolation=cv2.INTER_AREA), 1)


def augment(pixels: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    """A random crop, mirrored half of the time, and lighter or darker."""
    cv2, (rows, columns, _) = _opencv(), pixels.shape
    area, stretch, top, left, mirror, light = rng.random(6).tolist()
    area, stretch = rows * columns * (LEAST_AREA + (1 - LEAST_AREA) * area), MOST_STRETCH ** (2 * stretch - 1)
    height, width = min(rows, round((area * stretch) ** 0.5)), min(columns, round((area / stretch) ** 0.5))
    row, column = round(top * (rows - height)), round(left * (columns - width))
    crop = cv2.resize(pixels[row : row + height, column : column + width], (side, side))
    crop = cv2.flip(crop, 1) if mirror < 0.5 else crop
    return cv2.convertScaleAbs(crop, alpha=1 + MOST_LIGHT_CHANGE * (2 * light - 1))
