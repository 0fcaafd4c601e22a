"""How well owners' tags describe their photos, by what voters tick among them and the decoys.

With O the owner's offered tags and T the ticked ones, recall = |O ∩ T| / |O| and precision = |O ∩ T| / |T|,
each summed over a person's or a photo's ballots before dividing. Similarity is the share of the offered
tags on which voter and owner agree. Check questions are left out: their tags were picked for being right.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from tagmill.algorithms.bootstrap import bootstrap, mean_interval
from tagmill.algorithms.otsu import otsu_threshold
from tagmill.errors import InputError
from tagmill.features.crowd.rates import ratio
from tagmill.lake.queries import query_rows

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

LEAST_OFFERS = 5  # with fewer, one tick decides
MEASURES = ("recall", "precision", "F", "similarity")

# Where a ballot does not say what was offered, it is the owner's tags and whatever anyone ticked.
_OFFERS = """
    CREATE OR REPLACE TEMP TABLE offered_tags AS
    WITH ticks AS (SELECT post_id, list(DISTINCT tag) AS anyones FROM votes GROUP BY post_id),
    offers AS (
        SELECT post_id, voter_id, coalesce(ballots.source, 'table') AS source, ticked, tags,
               unnest(coalesce(offered, list_distinct(tags || coalesce(anyones, [])))) AS tag
        FROM ballots JOIN posts USING (post_id) LEFT JOIN ticks USING (post_id) WHERE expected IS NULL
    )
    SELECT post_id, voter_id, source, tag, list_contains(tags, tag) AS own,
           list_contains(ticked, tag) AS ticked
    FROM offers
"""
_AGREEMENT = """
    SELECT {key}, ballots, shared / nullif(owned, 0) AS recall, shared / nullif(ticks, 0) AS precision,
           2 * shared / nullif(owned + ticks, 0) AS F, similarity
    FROM (
        SELECT {key}, count(DISTINCT (post_id, voter_id, source)) AS ballots,
               count_if(own AND ticked) AS shared,
               count_if(own) AS owned, count_if(ticked) AS ticks, avg((own = ticked)::INT) AS similarity
        FROM offered_tags GROUP BY {key}
    ) ORDER BY {key}
"""
_SHARES = f"""
    SELECT count_if(ticked) / count(*) AS share FROM offered_tags WHERE own
    GROUP BY tag HAVING count(*) >= {LEAST_OFFERS}
"""
_TAGS = f"""
    CREATE OR REPLACE TEMP TABLE judged_tags AS
    SELECT tag, count(*) AS offered, count_if(ticked)::BIGINT AS chosen, chosen / offered AS descriptiveness,
           CASE WHEN offered >= {LEAST_OFFERS} THEN descriptiveness <= $threshold END AS is_stop
    FROM offered_tags WHERE own GROUP BY tag
"""
_STOP_LISTS = """
    SELECT people.is_stop AS people, ours.is_stop AS "stophashtags",
           published_stop AS "published stophashtags"
    FROM judged_tags people JOIN stophashtags ours USING (tag) WHERE people.is_stop IS NOT NULL ORDER BY tag
"""
_DETAILS = {
    "person": f"SELECT * EXCLUDE (source), source FROM ({_AGREEMENT.format(key='voter_id, source')})",
    "photo": _AGREEMENT.format(key="post_id"),
    "tag": "FROM judged_tags ORDER BY descriptiveness, offered DESC, tag",
}


def evaluate_descriptiveness(db: DuckDBPyConnection, by: str | None = None) -> list[dict[str, Any]]:
    """A row for each person, photo or tag; without `by`, their means and how the stop lists compare."""
    if not db.execute(_OFFERS).execute("FROM offered_tags LIMIT 1").fetchall():
        raise InputError("No post in the lake has votes. It needs both `tagmill run` and `tagmill votes`.")
    db.execute(_TAGS, {"threshold": _stop_threshold(db)})
    if by:
        return query_rows(db, _DETAILS[by])
    rows = []
    for unit in ("person", "photo"):
        details = query_rows(db, _DETAILS[unit])
        for name in MEASURES:
            if values := [row[name] for row in details if row[name] is not None]:
                rows.append(_row(f"per {unit}", name, mean_interval(values), len(values)))
    verdicts = db.sql(_STOP_LISTS).fetchnumpy()
    if len(people := verdicts.pop("people")):
        for name, listed in verdicts.items():
            intervals = zip(("precision", "recall", "F"), _against(people, listed), strict=True)
            rows += [_row(name, measure, interval, len(people)) for measure, interval in intervals]
    return rows


def _stop_threshold(db: DuckDBPyConnection) -> float:
    """Otsu's threshold over how often the tags are chosen. Where all are chosen alike, none is set apart."""
    shares = db.sql(_SHARES).fetchnumpy()["share"]
    return otsu_threshold(shares) if len(np.unique(shares)) > 1 else 0.0


def _against(people: np.ndarray, listed: np.ndarray) -> list[list[float]]:
    def measure(times: np.ndarray) -> np.ndarray:
        sizes = times @ listed, times @ people
        return ratio(np.full(3, times @ (people & listed)), np.array([*sizes, np.mean(sizes)]))

    return bootstrap(measure, len(people)).tolist()


def _row(of: str, measure: str, interval: Any, count: int) -> dict[str, Any]:
    return {
        "of": of,
        "measure": measure,
        **dict(zip(("value", "low", "high"), interval, strict=True)),
        "count": count,
    }
