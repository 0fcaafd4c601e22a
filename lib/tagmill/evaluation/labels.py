"""Labels against gold labels, beside the raw tags. Only the posts that the gold mentions are scored."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tagmill.errors import InputError
from tagmill.evaluation.intervals import bootstrap
from tagmill.sources.crowd.answers import read_gold
from tagmill.text.hashtags import normalise

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

MEASURES = ("mean AP", "mean precision", "mean recall", "pooled precision", "pooled recall")

_SCORED = """
    CREATE OR REPLACE TEMP TABLE scored AS
    SELECT post_id, tags, row_number() OVER (ORDER BY post_id) - 1 AS post
    FROM posts SEMI JOIN gold USING (post_id)
"""
# A concept goes by the label that is spelled like it, or else by the first label that its tag gives.
_CONCEPTS = """
    CREATE OR REPLACE TEMP TABLE concepts AS
    SELECT concept,
        arg_min(label, (lower(label) <> concept, coalesce(list_position(labels, label), 0), label)) AS label
    FROM (SELECT DISTINCT concept FROM gold SEMI JOIN scored USING (post_id))
    JOIN vocabulary ON tag = concept JOIN tag_labels USING (tag) GROUP BY concept
"""
_SHOWING = "SELECT concept, list(DISTINCT post) FROM gold JOIN scored USING (post_id) GROUP BY concept"
_ANSWERS = {
    "raw tags": """
        SELECT concept, post, 1.0 AS score, true AS kept
        FROM (SELECT post, unnest(tags) AS concept FROM scored) SEMI JOIN concepts USING (concept)
    """,
    "tagmill": """
        SELECT concept, post, max(score) AS score, bool_or(kept) AS kept
        FROM labels JOIN concepts USING (label) JOIN scored USING (post_id) GROUP BY ALL
    """,
}


@dataclass(frozen=True)
class Ranking:
    """One concept's answers, the highest score first. Every other post ties for last."""

    posts: np.ndarray
    ends: np.ndarray  # the last place of each run of equal scores
    is_right: np.ndarray
    is_kept: np.ndarray
    showing: np.ndarray  # all the posts that show the concept

    @staticmethod
    def of(posts: np.ndarray, scores: np.ndarray, is_kept: np.ndarray, showing: np.ndarray) -> Ranking:
        order = np.argsort(-scores, kind="stable")[: np.count_nonzero(scores)]
        ends = np.flatnonzero(np.diff(scores[order], append=-1))
        return Ranking(posts[order], ends, np.isin(posts[order], showing), is_kept[order], showing)

    def tally(self, times: np.ndarray, total: int) -> tuple[float, int, int, int]:
        """Average precision; and posts kept rightly, kept, and showing it. Post i counts `times[i]` times."""
        weights, showing = times[self.posts], times[self.showing].sum()
        found = np.append(np.cumsum(weights * self.is_right)[self.ends], showing)
        ranked = np.append(np.cumsum(weights)[self.ends], total)
        precision = np.diff(found, prepend=0) @ (found / np.maximum(ranked, 1)) / max(showing, 1)
        return precision, weights @ (self.is_kept & self.is_right), weights @ self.is_kept, showing


def read_right_labels(path: Path) -> pa.Table:
    """A gold file's post_id and label, without the rows that it marks wrong."""
    gold = read_gold(path)
    gold = gold.filter(gold["correct"].fill_null(True))
    return pa.table({"post_id": gold["post_id"], "label": gold["tag"]})


def evaluate_labels(connection: DuckDBPyConnection, gold: pa.Table) -> list[dict[str, Any]]:
    """Each method's measures over the gold concepts that occur as tags. `gold` has post_id and label."""
    concepts = pa.array(map(normalise, gold["label"].to_pylist()), pa.string())
    connection.register("gold", pa.table({"post_id": gold["post_id"], "concept": concepts}))
    connection.execute(_SCORED).execute(_CONCEPTS)
    post_count = connection.sql("SELECT count(*) FROM scored").fetchall()[0][0]
    names = [name for (name,) in connection.sql("SELECT concept FROM concepts ORDER BY 1").fetchall()]
    if not post_count:
        raise InputError("No post_id of the gold file is in the lake.")
    if not names:
        raise InputError("No gold label is a tag that the lake has labelled. Has `tagmill run` finished?")

    showing = dict(connection.sql(_SHOWING).fetchall())
    rows = []
    for method, query in _ANSWERS.items():
        lists = f"SELECT concept, list(post), list(score::DOUBLE), list(kept) FROM ({query}) GROUP BY concept"
        answers = {name: answer for name, *answer in connection.sql(lists).fetchall()}
        rankings = [_rank(answers.get(name, [[], [], []]), showing[name]) for name in names]
        intervals = bootstrap(partial(measure, rankings), post_count).tolist()
        for name, (value, low, high) in zip(MEASURES, intervals, strict=True):
            rows.append({"method": method, "measure": name, "value": value, "low": low, "high": high})
    return [row | {"concepts": len(names), "posts": post_count} for row in rows]


def measure(rankings: Sequence[Ranking], times: np.ndarray) -> list[float]:
    """MEASURES: means are over concepts, and one with nothing kept has no precision."""
    total = times.sum()
    average_precision, right, kept, showing = np.array(
        [ranking.tally(times, total) for ranking in rankings]
    ).T

    def mean(values: np.ndarray, is_counted: np.ndarray) -> float:
        return values @ is_counted / max(is_counted.sum(), 1)

    return [
        mean(average_precision, showing > 0),
        mean(right / np.maximum(kept, 1), kept > 0),
        mean(right / np.maximum(showing, 1), showing > 0),
        right.sum() / max(kept.sum(), 1),
        right.sum() / max(showing.sum(), 1),
    ]


def _rank(answer: list[list[Any]], showing: list[int]) -> Ranking:
    posts, scores, is_kept = answer
    return Ranking.of(np.array(posts, int), np.array(scores), np.array(is_kept, bool), np.array(showing))
