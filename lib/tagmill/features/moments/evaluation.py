"""Key photos against known scenes or people's verdicts: every method, beside the two random baselines."""

from collections import defaultdict
from typing import get_args

import numpy as np
import pandas as pd
import pyarrow as pa
from duckdb import DuckDBPyConnection
from msgspec.structs import replace
from scipy.stats import hypergeom

from tagmill.algorithms.ranking_metrics import compare_to_baseline
from tagmill.errors import InputError
from tagmill.features.moments.blur import mark_blurred
from tagmill.features.moments.days import pack_appearances
from tagmill.features.moments.key_photos import BLURRED, UNREADABLE, rank_photos
from tagmill.features.moments.spec import MomentMethod, MomentSettings
from tagmill.lake.queries import Row

RANDOM, FILTERED = "random", "random after filtering"

_JUDGED_DAYS = """
    SELECT dense_rank() OVER (ORDER BY user_id, folder, day) AS owner, m.*,
           error, kind, blur, thumbnail, width, height, sharpness, camera, duplicate_group,
           embedding, histogram
    FROM moments m JOIN images USING (post_id)
    WHERE (user_id, folder, day) IN (
        SELECT (user_id, folder, day) FROM moments SEMI JOIN gold USING (post_id)
    )
    ORDER BY owner, m.taken_at, post_id
"""
_LARGEST_DAYS = """
    SELECT min(post_id) AS post_id FROM moments GROUP BY user_id, folder, day
    ORDER BY count(*) DESC, post_id LIMIT ?
"""


def evaluate_moments(db: DuckDBPyConnection, gold: pa.Table, settings: MomentSettings) -> list[Row]:
    """Each measure's mean over the days that have judged photos, and its gain over the filtered baseline.

    `gold` has post_id, and `subject` (the scene) or `relevant`. Without the columns `blurred` and `original`,
    the lake's own findings say what is blurred and what is a copy.
    """
    table = _rank_by_every_method(db, gold, settings)
    truth = gold.to_pandas().dropna(axis="columns", how="all").drop_duplicates("post_id")
    if not {"subject", "relevant"} & set(truth):
        raise InputError(
            "The gold file names no scenes. Call that column subject, or give a column relevant."
        )
    table = table.drop(columns=list({"blurred", "original"} & set(truth))).merge(truth, "left", "post_id")

    scores: dict[str, dict[str, dict[object, float]]] = defaultdict(lambda: defaultdict(dict))
    for number, day in table.groupby("owner"):
        for method, pool in _pools(day, settings.top).items():
            for measure, value in expected_measures(pool, settings.top).items():
                scores[f"{measure}@{settings.top}"][method][number] = value
    return [
        {"measure": measure, "method": method}
        | compare_to_baseline(values, methods[FILTERED])
        | {"days": len(values)}
        for measure, methods in scores.items()
        for method, values in methods.items()
    ]


def list_rankings(db: DuckDBPyConnection, days: int, settings: MomentSettings) -> list[Row]:
    """Every method's key photos of the largest days, with one draw of each random baseline.

    A day goes by its first post id, so that a crowd's files need name no owner.
    """
    table = _rank_by_every_method(db, db.sql(_LARGEST_DAYS, params=[days]).to_arrow_table(), settings)
    rows, rng = [], np.random.default_rng(0)
    for _, day in table.groupby("owner"):
        # A voter can rate only a photo that can be shown.
        for method, pool in _pools(day[day["reason"] != UNREADABLE], settings.top).items():
            is_drawn = method in (RANDOM, FILTERED)
            chosen = pool.sample(frac=1, random_state=rng) if is_drawn else pool.sort_values(method)
            rows += [
                {"method": method, "group": day["post_id"].min(), "post_id": post_id, "rank": rank}
                for rank, post_id in enumerate(chosen["post_id"].head(settings.top), 1)
            ]
    return rows


def _rank_by_every_method(db: DuckDBPyConnection, posts: pa.Table, settings: MomentSettings) -> pd.DataFrame:
    """The photos of the days that have these posts, with a column of ranks for each method."""
    if not db.sql("FROM moments LIMIT 1").fetchall():
        raise InputError("There are no key photos to score. Run `tagmill moments` first.")
    db.register("gold", posts)
    if not len(photos := pack_appearances(db.sql(_JUDGED_DAYS).to_arrow_table())):
        raise InputError("No post in the gold file is among the lake's photos. Check its post_id column.")
    table = photos.select(["owner", "post_id", "reason"]).to_pandas()
    table = table.assign(blurred=table["reason"] == BLURRED, original=photos["duplicate_group"].to_pandas())
    for method in get_args(MomentMethod):
        own = replace(settings, method=method)
        table[method] = rank_photos(mark_blurred(photos, own), own)["rank"].to_numpy()
    return table


def _pools(day: pd.DataFrame, top: int) -> dict[str, pd.DataFrame]:
    """Each method's choice, and the photos that each random baseline draws from."""
    pools = {method: day[day[method] <= top] for method in get_args(MomentMethod)}
    # The filtered baseline draws from what the blur limit leaves, which is what `both` ranks.
    return pools | {RANDOM: day, FILTERED: day[day["both"].notna()]}


def expected_measures(pool: pd.DataFrame, top: int) -> dict[str, float]:
    """The exact means over all ways to draw `top` photos from the pool. A method's pool is its choice."""
    drawn = min(top, len(pool))

    def distinct(names: pd.Series) -> float:
        return float((1 - hypergeom.pmf(0, len(pool), names.value_counts().to_numpy(), drawn)).sum())

    def count(marks: pd.Series) -> float:
        return float(marks.eq(True).sum() * drawn / max(len(pool), 1))

    measures = {"scenes": distinct(pool["subject"])} if "subject" in pool else {}
    if "relevant" in pool:
        measures["P"] = count(pool["relevant"]) / top
    copies = drawn - distinct(pool["original"].fillna(pool["post_id"]))
    return measures | {"blurred": count(pool["blurred"]), "copies": round(copies, 9) + 0.0}
