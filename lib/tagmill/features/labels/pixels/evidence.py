"""The evidence on every photo and target, and the scores that follow. Only arrays go in and come out."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from tagmill.features.labels import weights as w
from tagmill.features.labels.pixels.calibration import Calibration, calibrate
from tagmill.features.labels.pixels.neighbours import Lookalikes
from tagmill.features.labels.pixels.photos import Photos
from tagmill.features.labels.pixels.texts import Texts
from tagmill.features.labels.pixels.weights import FITTED, Weights
from tagmill.features.labels.spec import ADDED, DESCRIBES, IMPLIED, KEEP_LIST
from tagmill.features.labels.verdicts import LabelRows, rounded

IMPLIED_WEIGHT = 0.5  # of a tag's: the owner did not choose the word, and may have meant another sense
NO_CLASS = -2.0  # the log-odds with which "none of the classes" competes for a filed photo
_STATING = [w.CODES[reason] for reason in (DESCRIBES, KEEP_LIST, ADDED)]


class TagEvidence(NamedTuple):
    """What the tags alone made of each post and target."""

    score: np.ndarray
    weight: np.ndarray  # 1 for a label that a tag states, less for one that it implies, else 0
    tags: np.ndarray  # by post: how many it has

    @property
    def is_filed(self) -> np.ndarray:
        """By post: its only tag is a target, as in a class folder."""
        return (self.tags == 1) & (self.weight == 1).any(axis=1)

    @staticmethod
    def of(rows: LabelRows, tags: np.ndarray, target_of: np.ndarray) -> TagEvidence:
        rows = rows.take(np.flatnonzero(target_of[rows.label] >= 0))
        shape, cells = (len(tags), target_of.max() + 1), (rows.post, target_of[rows.label])
        score, weight = np.zeros(shape), np.zeros(shape)
        np.maximum.at(score, cells, rows.score)
        is_implied = rows.reason == w.CODES[IMPLIED]
        np.maximum.at(weight, cells, np.where(is_implied, IMPLIED_WEIGHT, np.isin(rows.reason, _STATING)))
        return TagEvidence(score, weight, tags)


class PixelEvidence(NamedTuple):
    """Photos × targets, in the columns of `pixel_evidence`."""

    prior: np.ndarray
    image_text: np.ndarray
    lookalikes: np.ndarray
    tags: np.ndarray
    similarity: np.ndarray
    lookalike_share: np.ndarray
    tags_score: np.ndarray
    other_classes: np.ndarray

    def log_odds(self) -> np.ndarray:
        return self.prior + self.image_text + self.lookalikes + self.tags + self.other_classes

    def scores(self) -> np.ndarray:
        return rounded(expit(self.log_odds()))


@dataclass(frozen=True)
class PixelModel:
    """All that is fitted. `weigh(...).scores()` scores any photos, in the lake or not."""

    texts: Texts
    lookalikes: Lookalikes
    calibration: Calibration
    has_one_class: bool  # most photos are filed under one class, so the classes exclude each other
    weights: Weights

    @staticmethod
    def fit(
        texts: Texts, photos: Photos, by_tags: TagEvidence, are_classes: bool, weights: Weights = FITTED
    ) -> PixelModel:
        lookalikes = Lookalikes.of(photos, by_tags.weight)
        odds = texts.predict(photos.vectors, weights)[1], lookalikes.predict(photos, weights)[1]
        calibration = calibrate(*odds, by_tags.weight)
        is_mostly_filed = bool(2 * by_tags.is_filed.sum() > len(by_tags.tags))
        return PixelModel(texts, lookalikes, calibration, are_classes and is_mostly_filed, weights)

    def weigh(self, photos: Photos, by_tags: TagEvidence) -> PixelEvidence:
        weights = self.weights
        cosines, image_text = self.texts.predict(photos.vectors, weights)
        share, lookalikes = self.lookalikes.predict(photos, weights)
        untagged = weights.untagged * self.calibration.trust * (by_tags.tags > 0)[:, None]
        tags = np.select(
            [by_tags.weight == 1, by_tags.weight > 0],
            [weights.stated, weights.implying + untagged],
            weights.suggested * by_tags.score + untagged,
        )
        prior = np.broadcast_to(weights.start - weights.levelling * self.calibration.level, tags.shape)
        odds = [_two_decimals(each) for each in (prior, image_text, lookalikes, tags)]
        others = np.zeros(tags.shape)
        if self.has_one_class:  # a softmax over the classes, as the log-odds that it adds
            filed = by_tags.is_filed
            alone = np.exp(sum(each[filed] for each in odds))
            others[filed] = -np.log(np.exp(NO_CLASS) + alone @ self.texts.are_unrelated)
        return PixelEvidence(*odds, cosines.round(3), share.round(2), by_tags.score, _two_decimals(others))  # type: ignore[call-arg]


def _two_decimals(odds: np.ndarray) -> np.ndarray:
    return odds.round(2) + 0  # no -0
