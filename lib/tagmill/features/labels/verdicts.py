"""The verdict on each tag of each post."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numba
import numpy as np
import pyarrow as pa
from scipy.special import expit

from tagmill.algorithms.bags import Bags, list_values
from tagmill.features.labels import weights as w
from tagmill.features.labels.model import Features
from tagmill.features.labels.spec import ADDED, DESCRIBES, KEEP_LIST, POST_ODDS, UNSURE

NO_ID = -1
_AGAINST = np.array([w.CODES[reason] for reason in POST_ODDS.values()])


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
    stored = np.full((len(uses.post), len(POST_ODDS)), np.nan, np.float32)
    for column, name in enumerate(POST_ODDS):
        if name in of_post:
            stored[:, column] = of_post[name]
    odds, lowest, reason = prior.odds[uses.reading], prior.lowest[uses.reading], prior.reason[uses.reading]
    _add_odds(stored, _AGAINST, odds, lowest, reason)
    if uses.is_added is not None:
        odds[uses.is_added] += w.CHOSEN
    score = rounded(expit(odds))
    is_scored = np.abs(odds) <= w.LISTED / 2
    is_accepted = is_scored & (score >= threshold)
    reason[is_scored & (lowest >= 0)] = w.CODES[UNSURE]
    reason[is_accepted] = w.CODES[DESCRIBES]
    if uses.is_added is not None:
        reason[is_accepted & uses.is_added] = w.CODES[ADDED]
    reason[odds > w.LISTED / 2] = w.CODES[KEEP_LIST]
    tag, nothing = uses.tag_ids.ids[uses.place], np.full(len(odds), NO_ID, np.int32)
    return LabelRows(uses.post, tag, shown[uses.reading], score, reason, nothing, stored)


@numba.njit(cache=True)
def _add_odds(
    more: np.ndarray, against: np.ndarray, odds: np.ndarray, lowest: np.ndarray, reason: np.ndarray
) -> None:
    """Add each row of `more`, but for its NaNs, and keep the lowest term with the reason that it gives."""
    for use in range(len(odds)):
        for column, value in enumerate(more[use]):
            if not np.isnan(value):
                odds[use] += value
            if value < lowest[use]:
                lowest[use], reason[use] = value, against[column]


def rounded(scores: np.ndarray) -> np.ndarray:
    """More digits would mean nothing, and few distinct values make a small file."""
    return scores.astype(np.float64).round(4)
