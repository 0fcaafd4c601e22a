"""The verdict on each tag of each post."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import expit

from tagmill.algorithms.bags import Bags, list_values
from tagmill.features.labels import weights as w
from tagmill.features.labels.model import Features
from tagmill.features.labels.spec import ADDED, DESCRIBES, KEEP_LIST, POST_ODDS, UNSURE

NO_ID = -1


class LabelRows(NamedTuple):
    """Rows of `labels`, as numbers. Whether one is kept follows from its reason."""

    post: np.ndarray
    tag: np.ndarray
    label: np.ndarray
    score: np.ndarray
    reason: np.ndarray
    via: np.ndarray
    odds: np.ndarray  # rows × POST_ODDS; NaN where one played no part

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
    def of(posts: pa.Table, of_tag: Bags) -> Uses:
        """`of_tag` is the catalogue's."""
        tag_ids = Bags.from_arrow(posts["tag_ids"])
        place, reading = of_tag.spread_out(tag_ids.ids)
        is_added = list_values(posts["is_added"])[place] if "is_added" in posts.column_names else None
        return Uses(tag_ids, reading, place, tag_ids.rows[place], of_tag.ids[reading], is_added)

    def take(self, rows: np.ndarray) -> Uses:
        return Uses(self.tag_ids, *(None if column is None else column[rows] for column in self[1:]))  # type: ignore


@dataclass(frozen=True)
class Prior:
    """The evidence on each reading, in short."""

    odds: np.ndarray
    lowest: np.ndarray  # the lowest log-odds of any feature
    reason: np.ndarray  # of that feature


def judge(uses: Uses, shown: np.ndarray, prior: Prior, of_post: Features, threshold: float) -> LabelRows:
    """Add the log-odds that differ from post to post, which are some of POST_ODDS, and give the verdicts."""
    odds, lowest, reason = (each[uses.reading] for each in (prior.odds, prior.lowest, prior.reason))
    stored = np.full((len(odds), len(POST_ODDS)), np.nan, np.float32)
    for column, (name, against) in enumerate(POST_ODDS.items()):
        if name in of_post:
            stored[:, column] = values = of_post[name]
            odds += np.where(np.isnan(values), 0, values)
            reason[values < lowest] = w.CODES[against]
            lowest = np.fmin(lowest, values)
    accepted: np.ndarray | np.int8 = w.CODES[DESCRIBES]
    if uses.is_added is not None:
        odds[uses.is_added] += w.CHOSEN
        accepted = np.where(uses.is_added, w.CODES[ADDED], accepted)
    score = rounded(expit(odds))
    reason = np.select(
        [odds > w.LISTED / 2, odds < -w.LISTED / 2, score >= threshold, lowest >= 0],
        [w.CODES[KEEP_LIST], reason, accepted, w.CODES[UNSURE]],
        reason,
    )
    tag, nothing = uses.tag_ids.ids[uses.place], np.full(len(odds), NO_ID, np.int32)
    return LabelRows(uses.post, tag, shown[uses.reading], score, reason, nothing, stored)


def rounded(scores: np.ndarray) -> np.ndarray:
    """More digits would mean nothing, and few distinct values make a small file."""
    return scores.astype(np.float64).round(4)
