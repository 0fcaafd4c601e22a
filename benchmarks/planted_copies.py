"""Generated rows for `group_copies`, with copies planted in them, made by the tasks that read them."""

import io
from functools import cache

import numpy as np
import pyarrow as pa
from PIL import Image

DIMENSIONS = 768
SUBJECTS = 1_000
ROWS_A_BATCH = 5_000
COPIES_A_BATCH = 40
CROPPED = 10  # of those; only their embeddings give them away
THUMBNAILS = 500  # photos share them, or making them would take longer than the grouping
COSINES = (0.6, 0.98)  # between a copy's embedding and its original's


def texture(seed: int, size: tuple[int, int] = (192, 144)) -> Image.Image:
    """Clouds, with detail at every scale."""
    rng = np.random.default_rng(seed)
    layers = (Image.fromarray(rng.integers(0, 256, (side, side), np.uint8)) for side in (4, 12, 32, 64))
    levels = np.mean([np.asarray(layer.resize(size, Image.Resampling.BICUBIC)) for layer in layers], axis=0)
    return Image.fromarray(np.clip(2 * levels - 128, 0, 255).astype(np.uint8)).convert("RGB")


def as_jpeg(picture: Image.Image, quality: int = 85) -> bytes:
    picture.save(file := io.BytesIO(), "JPEG", quality=quality)
    return file.getvalue()


def batch(number: int, batches: int) -> pa.Table:
    """Post `B-R` is row R of batch B, and `B-R-copy`, which comes in the batch before, is its copy."""
    source, rows = (number + 1) % batches, ROWS_A_BATCH - COPIES_A_BATCH
    embeddings, hashes, pictures = _originals(number, ROWS_A_BATCH)
    copied, copy_hashes, copy_pictures = _originals(source, COPIES_A_BATCH)

    rng = np.random.default_rng([number, 4])
    cosines = rng.uniform(*COSINES, (COPIES_A_BATCH, 1)).astype(np.float32)
    copied = _unit(cosines * copied + np.sqrt(1 - cosines**2) * _noise(rng, COPIES_A_BATCH))
    copy_hashes ^= np.bitwise_or.reduce(1 << rng.integers(64, size=(4, COPIES_A_BATCH, 2)))
    copy_hashes[:CROPPED] = _hashes(rng, CROPPED)
    thumbnails = [_thumbnail(picture, "original") for picture in pictures[:rows]]
    thumbnails += [
        _thumbnail(at, "crop" if row < CROPPED else "coarse") for row, at in enumerate(copy_pictures)
    ]

    names = [f"{number}-{row}" for row in range(rows)] + [
        f"{source}-{row}-copy" for row in range(len(copied))
    ]
    hashes[rows:], embeddings[rows:] = copy_hashes, copied
    columns = {"post_id": names, "content": names, "phash": hashes[:, 0], "mirrored_phash": hashes[:, 1]}
    columns |= {"sharpness": np.repeat(np.float32([2, 1]), [rows, len(copied)]), "thumbnail": thumbnails}
    columns["embedding"] = pa.ListArray.from_arrays(
        np.arange(len(names) + 1) * DIMENSIONS, embeddings.ravel()
    )
    colours = np.concatenate([_histograms(number, rows), _histograms(source, COPIES_A_BATCH)])
    columns["histogram"] = pa.ListArray.from_arrays(np.arange(len(names) + 1) * 64, colours.ravel())
    same = {"width": 640, "height": 480, "kind": "photo"}
    return pa.table(columns | {name: pa.repeat(value, len(names)) for name, value in same.items()})


def _originals(number: int, rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Any two embeddings have a cosine near 0.15, and two of one subject near 0.35."""
    subject, own, hashes, pictures = (np.random.default_rng([number, stream]) for stream in range(4))
    embeddings = _noise(own, rows, 0.65)
    embeddings += _subjects()[subject.integers(SUBJECTS, size=rows)]
    return _unit(embeddings), _hashes(hashes, rows), pictures.integers(THUMBNAILS, size=rows)


def _histograms(number: int, rows: int) -> np.ndarray:
    """About a third of the 64 colours are in a photo."""
    shares = np.maximum(np.random.default_rng([number, 5]).random((rows, 64), np.float32) - 0.65, 0)
    return shares / shares.sum(axis=1, keepdims=True)


@cache
def _subjects() -> np.ndarray:
    rng = np.random.default_rng(2**40)
    return _noise(rng, 1, 0.15) + _noise(rng, SUBJECTS, 0.2)


@cache
def _thumbnail(number: int, edit: str) -> bytes:
    picture = texture(number)
    if edit == "crop":
        picture = picture.resize(picture.size, box=(30, 10, 180, 122))
    return as_jpeg(picture, 40 if edit == "coarse" else 85)


def _hashes(rng: np.random.Generator, rows: int) -> np.ndarray:
    return rng.integers(-(2**63), 2**63, (rows, 2))


def _noise(rng: np.random.Generator, rows: int, squared_length: float = 1) -> np.ndarray:
    levels = rng.bit_generator.random_raw((rows, DIMENSIONS // 4)).view(np.int16)
    return np.multiply(levels, (12 * squared_length / DIMENSIONS) ** 0.5 / 2**16, dtype=np.float32)


def _unit(vectors: np.ndarray) -> np.ndarray:
    return np.divide(vectors, np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None], out=vectors)
