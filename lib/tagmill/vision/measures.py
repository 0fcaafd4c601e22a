"""Numbers that describe a photo's pixels: hashes, blur, sharpness and colours."""

from typing import Any

import numpy as np
from PIL import Image
from scipy.fft import dctn
from scipy.ndimage import uniform_filter

# Every photo is measured at this many pixels, so that figures compare between sizes.
MEASURED_PIXELS = 480 * 360
EDGE = 35  # Tong et al.'s threshold, in grey levels
FOCUS_WINDOW = 24  # pixels: an eighth of a thumbnail
FOCUS_NOISE = 50  # squared grey levels, so that noise in a flat part does not count as detail
COLOUR_BINS = 4  # for each of red, green and blue


def measure(picture: Image.Image, small: Image.Image, pixels: int) -> dict[str, Any]:
    """`picture` is the photo reduced, `small` its thumbnail, and `pixels` the area of the original."""
    grey = picture.convert("L")
    resized = np.asarray(to_area(grey, MEASURED_PIXELS))
    colours = np.asarray(small).reshape(-1, 3)
    phash, mirrored_phash = perceptual_hashes(grey)
    return {
        "phash": phash,
        "mirrored_phash": mirrored_phash,
        # Enlarging would blur a small photo that is sharp at its own size.
        "blur": blur_extent(resized if grey.width * grey.height > MEASURED_PIXELS else np.asarray(grey)),
        "sharpness": sharpness(resized, pixels),
        "flatness": flatness(resized),
        "mean_colour": [round(colours[:, channel].mean()) for channel in range(3)],
        "histogram": colour_histogram(colours),
    }


def to_area(picture: Image.Image, pixels: int) -> Image.Image:
    scale = (pixels / (picture.width * picture.height)) ** 0.5
    width, height = (max(1, round(side * scale)) for side in picture.size)
    return picture.resize((width, height), Image.Resampling.BICUBIC)


def perceptual_hashes(grey: Image.Image) -> tuple[int, int]:
    """pHash, and that of the mirror image: which of the 8 x 8 lowest frequencies exceed their median."""
    levels = np.asarray(grey.resize((32, 32), Image.Resampling.LANCZOS, reducing_gap=3), np.float64)
    low = dctn(levels)[:8, :8].round(3)  # rounding errors must not decide the bits of a flat picture
    mirrored = low * (-1) ** np.arange(8)  # mirroring changes the sign of the odd frequencies
    plain_bits, mirrored_bits = (np.packbits(dct > np.median(dct)).tobytes() for dct in (low, mirrored))
    return int.from_bytes(plain_bits, signed=True), int.from_bytes(mirrored_bits, signed=True)


def blur_extent(grey: np.ndarray) -> float:
    """Tong et al. 2004: the share of the gradual edges that have lost their finest detail.

    E₁ to E₃ are the strongest Haar detail in each block of 16 x 16 pixels, from fine to coarse. An edge,
    where any exceeds the threshold, is gradual if E₁ < E₂ < E₃ or E₂ is the greatest. It is blurred if E₁
    is under the threshold. A picture without any edge scores 1.
    """
    rows, columns = grey.shape[0] // 16, grey.shape[1] // 16
    low = grey[: rows * 16, : columns * 16].astype(np.float32)
    strongest = []
    for window in (8, 4, 2):
        sums, differences = low[::2] + low[1::2], low[::2] - low[1::2]
        left, right = differences[:, ::2], differences[:, 1::2]
        energy = (sums[:, ::2] - sums[:, 1::2]) ** 2 + (left + right) ** 2 + (left - right) ** 2
        low = (sums[:, ::2] + sums[:, 1::2]) / 2
        by_rows = energy.reshape(rows, window, columns * window).max(axis=1)
        strongest.append(np.sqrt(by_rows.reshape(rows, columns, window).max(axis=2)) / 2)
    fine, middle, coarse = strongest
    edges = np.maximum.reduce(strongest) > EDGE
    gradual = edges & (fine < middle) & (middle != coarse)
    if not gradual.any():
        return float(not edges.any())
    return float((fine[gradual] < EDGE).mean())


def local_focus(grey: np.ndarray) -> np.ndarray:
    """For the window around each pixel, its RMS second difference over its RMS first difference.

    Contrast cancels out. A step from one pixel to the next scores 1, and a wider edge less. The worse of the
    two directions counts, as a moving camera leaves the edges along its path sharp.
    """

    def down_columns(levels: np.ndarray) -> np.ndarray:
        padded = np.pad(levels, ((1, 1), (0, 0)), "reflect", reflect_type="odd")
        above, below = padded[:-2], padded[2:]
        second, first = (
            uniform_filter(difference**2, FOCUS_WINDOW, mode="constant")
            for difference in (above - 2 * levels + below, below - above)
        )
        return second / (first + FOCUS_NOISE)

    levels = grey.astype(np.float32)
    return np.sqrt(np.minimum(down_columns(levels), down_columns(levels.T).T).clip(0))


def sharpness(grey: np.ndarray, pixels: int) -> float:
    """The mean absolute Laplacian, with some credit for the pixels that were lost in reducing the photo."""
    levels = grey.astype(np.int16)
    around = levels[:-2, 1:-1] + levels[2:, 1:-1] + levels[1:-1, :-2] + levels[1:-1, 2:]
    detail = np.abs(around - 4 * levels[1:-1, 1:-1]).sum(dtype=np.int64) / max(around.size, 1)
    return float(detail * max(pixels / MEASURED_PIXELS, 1) ** 0.125)


def flatness(grey: np.ndarray) -> float:
    """The share of the pixels that equal their neighbours to the right and below: few, from a sensor."""
    same = (grey[:-1, :-1] == grey[:-1, 1:]) & (grey[:-1, :-1] == grey[1:, :-1])
    return np.count_nonzero(same) / max(same.size, 1)


def colour_histogram(colours: np.ndarray) -> np.ndarray:
    """The share of the RGB rows in each bin. Blue varies fastest."""
    red, green, blue = (colours // (256 // COLOUR_BINS)).T
    bins = (red * COLOUR_BINS + green) * COLOUR_BINS + blue
    return (np.bincount(bins, minlength=COLOUR_BINS**3) / len(colours)).astype(np.float32)
