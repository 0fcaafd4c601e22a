"""The ways in which people copy a photo, each with a seeded strength."""

import io
import string

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps


def resize(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    """To between 40% and 90%."""
    return ImageOps.scale(photo, rng.uniform(0.4, 0.9), Image.Resampling.LANCZOS)


def recompress(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    """At a JPEG quality of 15 to 60."""
    photo.save(file := io.BytesIO(), "JPEG", quality=int(rng.integers(15, 61)))
    return Image.open(file)


def crop(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Anywhere, keeping 60% to 95% of each side."""
    size = rng.uniform(0.6, 0.95, 2) * photo.size
    corner = rng.uniform(0, 1, 2) * (photo.size - size)
    return photo.crop((*corner, *(corner + size)))


def mirror(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    return ImageOps.mirror(photo)


def caption(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    """A line of outlined letters at the top, middle or bottom, 7% to 14% of the photo's height."""
    photo, letters = photo.copy(), list(string.ascii_uppercase)
    text = " ".join("".join(rng.choice(letters, rng.integers(3, 7))) for _ in range(3))
    font = ImageFont.load_default(photo.height * rng.uniform(0.07, 0.14))
    place = (photo.width / 2, photo.height * rng.choice([0.1, 0.5, 0.9]))
    ImageDraw.Draw(photo).text(place, text, "white", font, "mm", stroke_width=1, stroke_fill="black")
    return photo


def two_edits(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    for place in rng.choice(len(SINGLE_EDITS), 2, replace=False):
        photo = SINGLE_EDITS[place](photo, rng)
    return photo


SINGLE_EDITS = (resize, recompress, crop, mirror, caption)
EDITS = (*SINGLE_EDITS, two_edits)
