"""The verdict on each tag of each post."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import expit

from tagmill.algorithms.bags import Bags, list_values
from tagmill.features.labels import weights as w
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.spec import ADDED, DESCRIBES, HABIT, KEEP_LIST, OFF_TOPIC, OTHER_SENSE

NO_ID = -1


class LabelRows(NamedTuple):
    """Rows of `labels`, as numbers. Whether one is kept follows from its reason."""

    post: np.ndarray
    tag: np.ndarray
    label: np.ndarray
    score: np.ndarray
    reason: np.ndarray
    agreement: np.ndarray
    via: np.ndarray
    sense: np.ndarray

    @staticmethod
    def join(parts: list[LabelRows]) -> LabelRows:
        return LabelRows(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: np.ndarray) -> LabelRows:
        return LabelRows(*(column[rows] for column in self))


class Uses(NamedTuple):
    """Some posts' tags, with an entry for each reading of each."""

    tag_ids: Bags
    reading: np.ndarray
    place: np.ndarray  # in `tag_ids.ids`
    post: np.ndarray
    lemma: np.ndarray
    is_added: np.ndarray | None = None  # by a person, on the tagging pages

    @staticmethod
    def of(posts: pa.Table, catalogue: Catalogue) -> Uses:
        tag_ids = Bags.from_arrow(posts["tag_ids"])
        reading, place = catalogue.readings(tag_ids)
        is_added = list_values(posts["is_added"])[place] if "is_added" in posts.column_names else None
        return Uses(tag_ids, reading, place, tag_ids.rows[place], catalogue.of_tag.ids[reading], is_added)


@dataclass(frozen=True)
class Prior:
    """The evidence on each reading, in short."""

    odds: np.ndarray
    lowest: np.ndarray  # the lowest log-odds of any feature
    reason: np.ndarray  # of that feature


def judge(
    uses: Uses,
    shown: np.ndarray,
    prior: Prior,
    agreement: np.ndarray,
    habit: np.ndarray,
    threshold: float,
    sense: np.ndarray | float = 0,
) -> LabelRows:
    """Add the features that differ from post to post, and give the verdicts."""
    sense = np.broadcast_to(np.asarray(sense, np.float32), agreement.shape)
    odds = prior.odds[uses.reading] + agreement + habit + sense
    accepted: np.ndarray | np.int8 = w.CODES[DESCRIBES]
    if uses.is_added is not None:
        odds[uses.is_added] += w.CHOSEN
        accepted = np.where(uses.is_added, w.CODES[ADDED], accepted)
    score = rounded(expit(odds))
    lowest = prior.lowest[uses.reading]
    reason = np.select(
        [
            odds > w.LISTED / 2,
            odds < -w.LISTED / 2,
            score >= threshold,
            sense < np.minimum(lowest, np.minimum(agreement, habit)),
            lowest <= np.minimum(agreement, habit),
        ],
        [
            w.CODES[KEEP_LIST],
            prior.reason[uses.reading],
            accepted,
            w.CODES[OTHER_SENSE],
            prior.reason[uses.reading],
        ],
        np.where(agreement <= habit, w.CODES[OFF_TOPIC], w.CODES[HABIT]),
    )
    tag, nothing = uses.tag_ids.ids[uses.place], np.full(len(odds), NO_ID, np.int32)
    return LabelRows(uses.post, tag, shown[uses.reading], score, reason, agreement, nothing, sense)


def owner_habit(posts: pa.Table, uses: Uses) -> np.ndarray:
    return w.pasted(list_values(posts["owner_uses"])[uses.place], posts["owner_posts"].to_numpy()[uses.post])


def agree(*cosines: np.ndarray) -> np.ndarray:
    """Log-odds from how near each label is to its post: the mean over the embeddings that know the label."""
    odds = np.stack([w.AGREEMENT(cosine) for cosine in cosines])
    known = np.isfinite(odds).sum(axis=0, dtype=np.int8)
    return (np.nansum(odds, axis=0) / np.maximum(known, 1)).round(2) + 0  # no -0


def rounded(scores: np.ndarray) -> np.ndarray:
    """More digits would mean nothing, and few distinct values make a small file."""
    return scores.astype(np.float64).round(4)
