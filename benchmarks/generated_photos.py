"""Folders of generated JPEG files that cost a decoder what photos do."""

import io
import struct
from pathlib import Path

import numpy as np
from PIL import Image

PICTURES = 16  # encoding takes longer than what is being timed, so files repeat these


def write_photos(folder: Path, count: int, size: tuple[int, int]) -> list[Path]:
    """Each file has a comment of its own, so none is a byte-for-byte copy whose work could be saved."""
    folder.mkdir(parents=True)
    pictures = [_encode(seed, size) for seed in range(min(count, PICTURES))]
    files = [folder / f"{number:06}.jpg" for number in range(count)]
    for number, file in enumerate(files):
        data = pictures[number % len(pictures)]
        file.write_bytes(data[:2] + b"\xff\xfe" + struct.pack(">HQ", 10, number) + data[2:])
    return files


def _encode(seed: int, size: tuple[int, int]) -> bytes:
    """Noise at every scale, stronger at the coarse ones, as in nature."""
    rng = np.random.default_rng(seed)
    picture = Image.fromarray(rng.integers(256, size=(6, 8, 3), dtype=np.uint8))
    for shrink, strength in [(32, 0.25), (8, 0.15), (2, 0.06), (1, 0.03)]:
        step = (size[0] // shrink, size[1] // shrink)
        grain = Image.fromarray(rng.integers(256, size=step[::-1], dtype=np.uint8)).convert("RGB")
        picture = Image.blend(picture.resize(step, Image.Resampling.BILINEAR), grain, strength)
    picture.save(file := io.BytesIO(), "JPEG", quality=88)
    return file.getvalue()
