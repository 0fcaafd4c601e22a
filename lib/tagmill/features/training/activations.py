"""What goes into the network's last stage, cached so that a CPU can fine-tune that stage in minutes.

A training photo has two views, which the epochs take in turn: its middle square, and all of it, mirrored.
"""

from collections.abc import Sequence

import numpy as np

MIDDLE, MIRRORED = "activations", "mirrored_activations"  # the snapshot's columns
CROP = 0.85  # of the map's side, for the random window that is trained on
DROPOUT = 0.2  # the share of the channels that are then 0
LEVELS = 255


def pack_activations(maps: np.ndarray) -> list[bytes]:
    """Each channel's step, then its values in that many steps. After a ReLU none is negative."""
    steps = np.maximum(maps.max((1, 2), keepdims=True), 1e-6).astype(np.float32) / LEVELS
    levels = np.rint(maps / steps).astype(np.uint8)
    return [step.tobytes() + values.tobytes() for step, values in zip(steps, levels, strict=True)]


def cropped_shape(shape: tuple[int, ...]) -> tuple[int, ...]:
    return round(CROP * shape[0]), round(CROP * shape[1]), shape[2]


def unpack_activations(cell: bytes, shape: tuple[int, ...], seed: Sequence[int] | None = None) -> np.ndarray:
    """The whole map; or given a seed, a random window with some channels dropped."""
    steps = np.frombuffer(cell, np.float32, shape[2])
    levels = np.frombuffer(cell, np.uint8, offset=steps.nbytes).reshape(shape)
    if seed is not None:
        height, width, _ = cropped_shape(shape)
        rng = np.random.default_rng(seed)
        top, left = rng.integers([shape[0] - height + 1, shape[1] - width + 1])
        levels = levels[top : top + height, left : left + width]
        steps = steps * (rng.random(len(steps)) >= DROPOUT) / np.float32(1 - DROPOUT)
    return levels * steps
