"""The evidence on every photo and *target*, which is a label that the photos are searched for."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import expit, logit, softmax

from tagmill.features.labels import weights as w
from tagmill.features.labels.pixels.calibration import Calibration
from tagmill.features.labels.pixels.neighbours import Lookalikes
from tagmill.features.labels.pixels.photos import Photos
from tagmill.features.labels.spec import ADDED, DESCRIBES, IMPLIED, KEEP_LIST
from tagmill.features.labels.verdicts import LabelRows, rounded

NONE_OF_THEM = -9.0  # the logit of a text that fits in no particular way
TEMPERATURE = 2.0  # a photo shows several things, so the best text must not take all
# Beside the tag itself, log-odds from the score that the tags gave: above the usual for a label that they
# state, and above nothing for one that they only suggest.
USUAL_SCORE, STATED, SUGGESTED = 0.75, 4.0, 2.4
IMPLIED_WEIGHT = 0.5  # of a tag's: the owner did not choose the word, and may have meant another sense
_STATING = [w.CODES[reason] for reason in (DESCRIBES, KEEP_LIST, ADDED)]


class TagEvidence(NamedTuple):
    """What the tags alone made of each post and target."""

    score: np.ndarray
    weight: np.ndarray  # 1 for a label that a tag states, less for one that it implies, else 0

    @property
    def is_tagged(self) -> np.ndarray:
        return self.weight > 0

    @staticmethod
    def of(rows: LabelRows, posts: int, target_of: np.ndarray) -> TagEvidence:
        rows = rows.take(np.flatnonzero(target_of[rows.label] >= 0))
        shape, cells = (posts, target_of.max() + 1), (rows.post, target_of[rows.label])
        score, weight = np.zeros(shape), np.zeros(shape)
        np.maximum.at(score, cells, rows.score)
        is_implied = rows.reason == w.CODES[IMPLIED]
        np.maximum.at(weight, cells, np.where(is_implied, IMPLIED_WEIGHT, np.isin(rows.reason, _STATING)))
        return TagEvidence(score, weight)


class PixelEvidence(NamedTuple):
    """Photos × targets, in the columns of `pixel_evidence`."""

    prior: np.ndarray
    image_text: np.ndarray
    lookalikes: np.ndarray
    tags: np.ndarray
    similarity: np.ndarray
    lookalike_share: np.ndarray
    tags_score: np.ndarray

    def scores(self) -> np.ndarray:
        return rounded(expit(self.prior + self.image_text + self.lookalikes + self.tags))


@dataclass(frozen=True)
class Texts:
    """The targets' words in the image-text model."""

    vectors: np.ndarray
    scale: float
    bias: float
    gives: csr_array  # targets × targets: each is itself, and a beagle is a dog

    def read(self, photos: Photos) -> tuple[np.ndarray, np.ndarray]:
        """The cosines, and the log-odds of each target's share when all compete: a tiger is then no cat."""
        cosines = photos.vectors.astype(float) @ self.vectors.T
        logits = np.pad(self.scale * cosines + self.bias, ((0, 0), (0, 1)), constant_values=NONE_OF_THEM)
        shares = softmax(logits / TEMPERATURE, axis=1)[:, :-1] @ self.gives
        return cosines, logit(shares.clip(1e-6, 1 - 1e-6))


@dataclass(frozen=True)
class PixelFeatures:
    texts: Texts
    lookalikes: Lookalikes

    def read(self, photos: Photos) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The features, in the order that `calibrate` assumes; the texts' cosines; the neighbours' shares."""
        cosines, fit = self.texts.read(photos)
        share, vote, regression = self.lookalikes.read(photos)
        return np.array([np.ones_like(fit), fit, vote, regression], np.float32), cosines, share


def weigh_evidence(
    photos: Photos,
    by_tags: TagEvidence,
    has_tags: np.ndarray,
    features: PixelFeatures,
    calibration: Calibration,
) -> PixelEvidence:
    values, cosines, share = features.read(photos)
    prior, image_text, vote, regression = values * calibration.weights[:, None]
    tags = np.where(
        by_tags.is_tagged,
        calibration.if_tagged * by_tags.weight + STATED * (by_tags.score - USUAL_SCORE),
        calibration.if_untagged * has_tags[:, None] + SUGGESTED * by_tags.score,
    )
    odds = (each.round(2) + 0 for each in (prior, image_text, vote + regression, tags))  # no -0
    return PixelEvidence(*odds, cosines.round(3), share.round(2), by_tags.score)  # type: ignore[call-arg]
