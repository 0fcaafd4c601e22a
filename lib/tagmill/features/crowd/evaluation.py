"""Each voting method against gold tags, by accuracy, precision, recall and ranking measures.

Only the photos that have both votes and gold are scored, and only tags with a vote count as ranked.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bootstrap import bootstrap
from tagmill.errors import InputError
from tagmill.features.crowd.cleaning import VoteWords, distinct_votes
from tagmill.features.crowd.merge import as_votes
from tagmill.features.crowd.rates import add_up, ratio
from tagmill.readers.ballots import LISTS, SCHEMA
from tagmill.text.reading import TagReader

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

TOPS = (3, 4)

_PHOTOS = """
    CREATE OR REPLACE TEMP TABLE gold AS
    SELECT post_id, tag, bool_and(correct) AS correct FROM given GROUP BY ALL;
    CREATE OR REPLACE TEMP TABLE photos AS
    SELECT post_id, count(*) FILTER (correct IS NOT false) AS golds, count(correct) > 0 AS partly_judged,
           row_number() OVER (ORDER BY post_id) - 1 AS photo
    FROM gold SEMI JOIN ballots USING (post_id) GROUP BY post_id
"""
_METHODS = """
    SELECT method, coalesce(bool_or(cleaned), false)
    FROM (SELECT DISTINCT method FROM voters) LEFT JOIN vote_scores USING (method) GROUP BY ALL ORDER BY ALL
"""
_RANKED = """
    SELECT photo, score, kept, gold.tag IS NOT NULL AND correct IS NOT false AS is_right
    FROM vote_scores JOIN photos USING (post_id) SEMI JOIN voted USING (post_id, tag)
    LEFT JOIN gold ON (gold.post_id, gold.tag) = (vote_scores.post_id, vote_scores.tag)
    WHERE method = ? AND (gold.tag IS NOT NULL OR NOT partly_judged)
    ORDER BY photo, score DESC, vote_scores.tag
"""


@dataclass(frozen=True)
class Ranked:
    """One method's tags, in order of photo and rank."""

    photo: np.ndarray
    score: np.ndarray
    kept: np.ndarray
    is_right: np.ndarray
    golds: np.ndarray  # by photo

    def intervals(self) -> dict[str, list[float]]:
        """Each measure's value, low and high."""
        means, curve = self._means(), self._curve()

        def measure(times: np.ndarray) -> dict[str, float]:
            values = {name: ratio(times @ of, times @ counted) for name, (of, counted) in means.items()}
            for kind, cut in product(("", "pooled "), ("", *(f"@{top}" for top in TOPS))):
                precision, recall = values[f"{kind}precision{cut}"], values[f"{kind}recall{cut}"]
                values[f"{kind}F{cut}"] = ratio(2 * precision * recall, precision + recall)
            return {name: float(value) for name, value in values.items()} | {"PR area": curve.area(times)}

        names = measure(np.ones(len(self.golds)))
        values = bootstrap(lambda times: list(measure(times).values()), len(self.golds))
        return dict(zip(names, values.tolist(), strict=True))

    def _means(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each measure that divides one sum over photos by another: each photo's part of both."""
        rank, found = self._places()
        has_gold, ranked_golds = self.golds > 0, self._sum(self.is_right)
        leads = self.score == self.score[np.arange(len(rank)) - rank + 1]
        # Tied leaders share the point, so that no method gains from the tags' names.
        means = {"accuracy": (ratio(self._sum(leads & self.is_right), self._sum(leads)), has_gold)}
        for cut, taken in {"": self.kept, **{f"@{top}": rank <= top for top in TOPS}}.items():
            right, count = self._sum(taken & self.is_right), self._sum(taken)
            means[f"precision{cut}"] = ratio(right, count), count > 0
            means[f"recall{cut}"] = ratio(right, self.golds), has_gold
            means[f"pooled precision{cut}"] = right, count
            means[f"pooled recall{cut}"] = right, self.golds
        for name, gains in {"mean AP": found / rank, "mean gold reciprocal rank": 1 / rank}.items():
            means[name] = ratio(self._sum(gains * self.is_right), ranked_golds), ranked_golds > 0
        return means

    def _curve(self) -> _Curve:
        rank, found = self._places()
        gained = found / rank - ratio(found - self.is_right, rank - 1)
        steps = np.stack([gained, rank == 1, ratio(self.is_right, self.golds[self.photo])])
        order = np.argsort(-self.score, kind="stable")
        ends = np.flatnonzero(np.diff(self.score[order], append=-np.inf))
        return _Curve(self.photo[order], steps[:, order], ends, self.golds > 0)

    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """Each tag's rank, from 1, and the right tags down to it."""
        first, right = np.searchsorted(self.photo, self.photo), np.cumsum(self.is_right)
        return np.arange(len(first)) - first + 1, right - (right - self.is_right)[first]

    def _sum(self, values: np.ndarray) -> np.ndarray:
        return add_up(self.photo, values, len(self.golds))


@dataclass(frozen=True)
class _Curve:
    """Mean precision against mean recall, as θ falls and lets the tags in one by one."""

    photo: np.ndarray
    steps: np.ndarray  # what each tag adds to the sum of precisions, the photos that have one, and recalls
    ends: np.ndarray  # the last tag of each score
    has_gold: np.ndarray

    def area(self, times: np.ndarray) -> float:
        precisions, photos, recalls = np.cumsum(self.steps * times[self.photo], axis=1)[:, self.ends]
        return float(ratio(np.diff(recalls, prepend=0) @ ratio(precisions, photos), times @ self.has_gold))


def evaluate_votes(db: DuckDBPyConnection, gold: pa.Table, reader: TagReader) -> list[dict[str, Any]]:
    """`gold` has post_id, tag and correct. Where `correct` is given, a photo's other tags are not scored.

    A method that cleaned its votes is scored against the gold tags' words.
    """
    db.register("given", gold)
    ballots = db.sql("FROM ballots SEMI JOIN given USING (post_id)").to_arrow_table().cast(SCHEMA)
    if not len(ballots):
        raise InputError("No post_id of the gold file has votes. Give the votes to `tagmill votes` first.")
    texts = pa.chunked_array([distinct_votes(ballots, *LISTS), *gold["tag"].chunks])
    words, rows = VoteWords.of(texts.unique(), reader), []
    for method, cleaned in db.sql(_METHODS).fetchall():
        db.register("given", _gold_words(gold, words) if cleaned else gold)
        db.register("voted", as_votes(words.every_vote(ballots, cleaned)))
        golds = db.execute(_PHOTOS).execute("SELECT golds FROM photos ORDER BY photo").fetchnumpy()["golds"]
        if not len(golds):
            continue
        ranked = Ranked(**db.execute(_RANKED, [method]).fetchnumpy(), golds=golds)
        for name, (value, low, high) in ranked.intervals().items():
            interval = {"value": value, "low": low, "high": high}
            rows.append({"method": method, "measure": name, **interval, "posts": len(golds)})
    return rows


def _gold_words(gold: pa.Table, words: VoteWords) -> pa.Table:
    """A row for each word. A wrong tag of several words does not say which is wrong, and gives none."""
    found = words.words.take(pc.index_in(gold["tag"], words.texts).to_numpy())
    found = found.keep((gold["correct"].fill_null(True).to_numpy() | (found.sizes == 1))[found.rows])
    return gold.drop_columns("tag").take(found.rows).append_column("tag", words.texts.take(found.ids))
