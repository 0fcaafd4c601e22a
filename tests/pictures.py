"""Generated pictures for the tests of photos."""

import io

import numpy as np
from PIL import Image


def scene(seed, size=(320, 240)):
    """Blobs of colour with grain, unlike those of any other seed."""
    rng = np.random.default_rng(seed)
    blobs = Image.fromarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8))
    levels = np.asarray(blobs.resize(size, Image.Resampling.BICUBIC)) + rng.normal(0, 8, (*size[::-1], 1))
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def saved(picture, form="JPEG", **options):
    picture.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def difference(one, other):
    """The mean difference in levels."""
    return np.abs(np.asarray(one, float) - np.asarray(other, float)).mean()


def portraits(count):
    """Matplotlib's sample photo of Grace Hopper, that many times in a row."""
    from matplotlib.cbook import get_sample_data

    portrait = Image.open(get_sample_data("grace_hopper.jpg", asfileobj=False)).resize((256, 300))
    row = Image.new("RGB", (256 * count, 300))
    for place in range(count):
        row.paste(portrait, (256 * place, 0))
    return row
