"""McParlane's study of key photos: voters rate each for sharpness and interest, and each pair for likeness.

A ranking says which photos each method chose for each group, usually a day.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import combinations
from statistics import fmean
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tagmill.algorithms.ranking_metrics import compare_to_baseline
from tagmill.errors import InputError
from tagmill.features.crowd.questions import Task, shuffled
from tagmill.readers.answers import RATINGS

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

BASELINE = "random"
PHOTOS_SHOWN = {"sharpness": 1, "interest": 1, "likeness": 2}


def rating_tasks(db: DuckDBPyConnection, ranking: pa.Table, depth: int, shown: int, seed: str) -> list[Task]:
    """Each top photo or, if two are `shown`, each pair in a top: once, however many methods chose it."""
    db.register("ranking", ranking)
    images = dict(db.sql("SELECT post_id, image FROM ranking LEFT JOIN posts USING (post_id)").fetchall())
    asked = {photos for top in _tops(ranking, depth).values() for photos in combinations(top, shown)}
    if not asked:
        raise InputError("No group of the ranking has two photos to compare.")
    tasks = [
        dict(zip(("post_id", "other_id"), photos, strict=False))
        | dict(zip(("image", "other_image"), map(images.get, photos), strict=False))
        for photos in asked
    ]
    return shuffled(tasks, seed)


def evaluate_ratings(answers: pa.Table, ranking: pa.Table, depth: int) -> list[dict[str, Any]]:
    """Each method's mean ratings: over a question's voters, then a group's top, then the groups.

    Gains are over the method called random, if there is one. `rated` is the share of questions answered.
    """
    rows, tops = [], _tops(ranking, depth)
    for measure in RATINGS:
        ratings = _mean_ratings(answers, measure)
        means: dict[str, dict[str, float]] = defaultdict(dict)
        is_rated: dict[str, list[bool]] = defaultdict(list)
        for (method, group), top in tops.items():
            asked = list(combinations(top, PHOTOS_SHOWN[measure]))
            is_rated[method] += [photos in ratings for photos in asked]
            if given := [ratings[photos] for photos in asked if photos in ratings]:
                means[method][group] = fmean(given)
        rows += [
            {"measure": measure, "method": method}
            | compare_to_baseline(by_group, means.get(BASELINE, {}))
            | {"groups": len(by_group), "rated": fmean(is_rated[method])}
            for method, by_group in means.items()
        ]
    if not rows:
        raise InputError(
            f"The answers rate no photo of the ranking. They need a column {', '.join(RATINGS[:-1])} or "
            f"{RATINGS[-1]}, and the ranking that the tasks were made from."
        )
    return rows


def _tops(ranking: pa.Table, depth: int) -> dict[tuple[str, str], list[str]]:
    """By method and group. The photos are in order of id, so that a pair has one form."""
    tops = defaultdict(list)
    for row in ranking.sort_by([(name, "ascending") for name in ("method", "post_id")]).to_pylist():
        if row["rank"] <= depth:
            tops[row["method"], row["group"]].append(row["post_id"])
    return tops


def _mean_ratings(answers: pa.Table, measure: str) -> dict[tuple[str, ...], float]:
    """By photo or pair. Where a voter answered twice, the later answer counts."""
    by_voter: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    for row in answers.filter(answers[measure].is_valid()).to_pylist():
        photos = [row["post_id"], row["other_id"] or ""][: PHOTOS_SHOWN[measure]]
        by_voter[tuple(sorted(photos))][row["voter_id"]] = row[measure]
    return {photos: fmean(given.values()) for photos, given in by_voter.items()}
