"""Each target's level, from which its log-odds are counted.

The image-text model has a level of its own for each word: it scores "sky" low on photos that show sky, and
it cannot read a name such as "type B" at all. So each target is set against the best of the photos that are
tagged with it. Those are right even where most are wrong, as when tigers are tagged cat.
"""

from typing import NamedTuple

import numpy as np

BEST = 0.75  # the quantile of the tagged photos that stands for the right ones
USUAL_TEXT = 1.25  # what the texts alone give there, for the median target
ASSUMED_PHOTOS = 2  # the weight of that assumption


class Calibration(NamedTuple):
    """By target."""

    level: np.ndarray  # the log-odds that the pixels give a photo that shows it well
    trust: np.ndarray  # from 0, where nobody uses the word and its absence says nothing, to 1


def calibrate(image_text: np.ndarray, lookalikes: np.ndarray, tag_weight: np.ndarray) -> Calibration:
    """The arguments are photos × targets. A `tag_weight` of 1 states the target, and less implies it."""
    is_stated = tag_weight == 1
    trust = is_stated.sum(axis=0) / (is_stated.sum(axis=0) + ASSUMED_PHOTOS)
    assumed = USUAL_TEXT + _best(lookalikes, tag_weight > 0)
    level = trust * _best(image_text + lookalikes, is_stated) + (1 - trust) * assumed
    return Calibration(level, trust)


def _best(odds: np.ndarray, is_tagged: np.ndarray) -> np.ndarray:
    columns = zip(odds.T, is_tagged.T, strict=True)
    return np.array([np.quantile(each[rows], BEST) if rows.any() else 0.0 for each, rows in columns])
