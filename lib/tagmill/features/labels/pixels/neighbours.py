"""How other owners tag the photos that look like a photo.

Two estimates from one bounded sample, so that the work grows with the photos and not with their pairs: the
vote of the nearest photos, and a ridge regression on all of them, which learns the likeness that matters
for each label. Neither uses the photos of the same owner, whose habits would only confirm themselves.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import solve

from tagmill.algorithms.word_vectors import unit_length
from tagmill.features.labels.pixels.photos import Photos
from tagmill.features.labels.pixels.weights import FITTED, Weights
from tagmill.features.labels.suggestions import on_grid

NEIGHBOURS = 40
BANDWIDTH = 0.2  # a neighbour's weight falls by a factor of e with each such step of the cosine
FOLDS = 8  # of the owners; a photo is scored by the regression that left its owner's fold out
RIDGE = 3.0
RARE = 0.02  # added to shares before they are compared, as one vote of a few dozen is chance
PHOTOS_AT_ONCE = 512


@dataclass(frozen=True)
class Lookalikes:
    centre: np.ndarray  # the known photos' mean, which is subtracted from every embedding
    known: Photos  # centred, and rounded by `on_grid`
    tag_weight: np.ndarray  # known photos × targets, from 0 to 1
    rates: np.ndarray  # by target
    regressions: np.ndarray  # folds × dimensions × targets

    @staticmethod
    def of(known: Photos, tag_weight: np.ndarray) -> Lookalikes:
        centre = known.vectors.sum(axis=0) / max(len(tag_weight), 1)
        vectors, fold = _centred(known.vectors, centre), _folds(known)
        rates = (tag_weight.sum(axis=0) + 0.5) / (len(tag_weight) + 1)
        regressions = [_regress(vectors[fold != one], tag_weight[fold != one]) for one in range(FOLDS)]
        votes = tag_weight.astype(np.float16)
        return Lookalikes(centre, known._replace(vectors=vectors), votes, rates, np.array(regressions))

    def predict(self, photos: Photos, weights: Weights = FITTED) -> tuple[np.ndarray, np.ndarray]:
        """Photos × targets: the neighbours' share, and the estimates' log-odds, 0 for the usual."""
        photos = photos._replace(vectors=_centred(photos.vectors, self.centre))
        starts = range(0, max(len(photos.vectors), 1), PHOTOS_AT_ONCE)
        share = np.vstack(
            [self._vote(Photos(*(x[at : at + PHOTOS_AT_ONCE] for x in photos))) for at in starts]
        )
        excess, fold = np.zeros(share.shape), _folds(photos)
        for one, regression in enumerate(self.regressions):
            excess[fold == one] = photos.vectors[fold == one] @ regression
        vote = np.log((share + RARE) / (self.rates + RARE))
        return share, weights.vote * vote + weights.regression * excess / np.sqrt(self.rates)

    def without(self, groups: np.ndarray) -> Lookalikes:
        stays = ~np.isin(self.known.groups, groups)
        known = Photos(*(column[stays] for column in self.known))
        return replace(self, known=known, tag_weight=self.tag_weight[stays])

    def _vote(self, photos: Photos) -> np.ndarray:
        known = self.known
        cosines = photos.vectors @ known.vectors.T
        cosines[(photos.owners[:, None] == known.owners) | (photos.groups[:, None] == known.groups)] = -np.inf
        count = min(NEIGHBOURS, len(known.owners))
        nearest = np.argpartition(-cosines, count - 1, axis=1)[:, :count]
        weight = np.exp(np.take_along_axis(cosines, nearest, axis=1).astype(float) / BANDWIDTH)
        # The usual rate has the weight of one unrelated photo, and all of it where no other owner has any.
        votes = np.einsum("pn,pnt->pt", weight, self.tag_weight[nearest]) + self.rates
        return votes / (weight.sum(axis=1, keepdims=True) + 1)


def _regress(vectors: np.ndarray, tag_weight: np.ndarray) -> np.ndarray:
    """Dimensions × targets: how far above these photos' own rate a photo's chance of a tag is."""
    vectors, excess = vectors.astype(float), tag_weight - tag_weight.sum(axis=0) / max(len(tag_weight), 1)
    return solve(vectors.T @ vectors + RIDGE * np.eye(vectors.shape[1]), vectors.T @ excess, assume_a="pos")


def _centred(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return on_grid(unit_length(vectors - centre))


def _folds(photos: Photos) -> np.ndarray:
    return photos.owners % FOLDS
