"""What goes into the network's last stage, cached so that a CPU can fine-tune that stage in minutes.

A training photo has two views, which the epochs take in turn: its middle square, and all of it, mirrored.
"""

from collections.abc import Sequence

import numpy as np

MIDDLE, MIRRORED = "activations", "mirrored_activations"  # the snapshot's columns
DROPOUT = 0.2  # the share of the channels that a training photo loses
LEVELS = 255


def pack_activations(maps: np.ndarray) -> list[bytes]:
    """Each channel's step, then its values in that many steps. After a ReLU none is negative."""
    steps = np.maximum(maps.max((1, 2), keepdims=True), 1e-6).astype(np.float32) / LEVELS
    levels = np.rint(maps / steps).astype(np.uint8)
    return [step.tobytes() + values.tobytes() for step, values in zip(steps, levels, strict=True)]


def cropped_shape(shape: tuple[int, ...], is_single: bool) -> tuple[int, ...]:
    """Of the window that is trained on. A small one shows a photo's subject, but not all its classes."""
    share = 0.6 if is_single else 0.85
    return round(share * shape[0]), round(share * shape[1]), shape[2]


def unpack_activations(cell: bytes, shape: tuple[int, ...]) -> np.ndarray:
    steps = np.frombuffer(cell, np.float32, shape[2])
    return np.frombuffer(cell, np.uint8, offset=steps.nbytes).reshape(shape) * steps


def augment_activations(whole: np.ndarray, window: tuple[int, ...], seed: Sequence[int]) -> np.ndarray:
    """A random window of the map, with some channels dropped."""
    rng, (height, width, channels) = np.random.default_rng(seed), window
    top, left = rng.integers([whole.shape[0] - height + 1, whole.shape[1] - width + 1])
    gains = (rng.random(channels) >= DROPOUT) / np.float32(1 - DROPOUT)
    return whole[top : top + height, left : left + width] * gains
