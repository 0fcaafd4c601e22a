"""What to ask a crowd, from a lake's tables. The same lake and seed give the same questions."""

from __future__ import annotations

import math
from hashlib import sha256
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from tagmill.errors import InputError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


Task = dict[str, Any]

OWN_SHARE = 0.75  # of a photo's choices, at most, so that there is always a decoy
DECOY_POOL = 500  # the most used of the tags that are mostly kept
SURE = 0.8  # the least score of a tag that a check question takes as right
ASPECT_TAGS = (4, 12)  # fewer need no grouping, and more tire the voter

_TAG_SCORES = """
    CREATE OR REPLACE TEMP VIEW tag_scores AS
    SELECT post_id, tag, max(score) AS score, bool_or(kept) AS kept
    FROM labels WHERE tag IS NOT NULL GROUP BY ALL
"""
# A score of p means min(p, 1 - p) wrong verdicts to expect, which is what a vote can save.
_DOUBTFUL = """
    WITH doubts AS (
        SELECT post_id, tag, round(least(score, 1 - score) * 1e4)::INT AS doubt FROM tag_scores
        ANTI JOIN ballots USING (post_id) WHERE score > 0 AND score < 1
    ), photos AS (
        SELECT post_id, image, doubt FROM posts
        JOIN (SELECT post_id, list_sum(max(doubt, {own})) AS doubt FROM doubts GROUP BY ALL) USING (post_id)
        ORDER BY image IS NULL, doubt DESC, post_id LIMIT $count
    )
    SELECT post_id, image, min_by(tag, (-doubts.doubt, tag), {own}) FROM photos JOIN doubts USING (post_id)
    GROUP BY post_id, image, photos.doubt ORDER BY image IS NULL, photos.doubt DESC, post_id
"""
# As above, the photos are chosen before their tags are, which costs far more.
_SURE = """
    WITH sure AS NOT MATERIALIZED (
        SELECT post_id, tag, score FROM labels WHERE tag IS NOT NULL AND kept AND score >= $sure
    ), photos AS (
        SELECT post_id, image, best, md5($seed || post_id) AS draw FROM posts
        JOIN (SELECT post_id, max(score) AS best FROM sure GROUP BY post_id) USING (post_id)
        WHERE post_id NOT IN (SELECT unnest($taken)) ORDER BY image IS NULL, best DESC, draw LIMIT $count
    )
    SELECT post_id, image, min_by(tag, (-score, tag), {own})
    FROM (SELECT photos.*, tag, max(score) AS score FROM photos JOIN sure USING (post_id) GROUP BY ALL)
    GROUP BY post_id, image, best, draw ORDER BY image IS NULL, best DESC, draw
"""
# A decoy must be wrong, so it shares no label with the post and goes with none of its tags, if possible.
_DECOYS = f"""
    WITH pool AS (
        SELECT tag, list(DISTINCT label) AS names FROM labels WHERE tag IS NOT NULL
        GROUP BY tag HAVING avg(kept::INT) > 0.5 ORDER BY count(*) DESC, tag LIMIT {DECOY_POOL}
    ), given AS (
        SELECT post_id, list(label) AS names, list(tag) AS tags FROM labels SEMI JOIN asked USING (post_id)
        GROUP BY post_id
    ), near AS (
        SELECT post_id, other AS tag, max(weight) AS weight
        FROM (SELECT post_id, unnest(tags) AS tag FROM given) JOIN cooccurrence USING (tag) GROUP BY ALL
    )
    SELECT post_id, min_by(tag, (coalesce(weight, 0), md5($seed || post_id || tag)), $choices)
    FROM given CROSS JOIN pool LEFT JOIN near USING (post_id, tag)
    WHERE NOT list_has_any(given.names, pool.names) AND NOT list_contains(tags, tag) GROUP BY post_id
"""
_ASPECTS = f"""
    SELECT post_id, image, min_by(tag, (-score, tag), {ASPECT_TAGS[1]})
    FROM tag_scores JOIN posts USING (post_id) WHERE kept
    GROUP BY post_id, image HAVING count(*) >= {ASPECT_TAGS[0]}
    ORDER BY image IS NULL, md5($seed || post_id) LIMIT $count
"""
_RANKED = """
    SELECT DISTINCT "group", post_id, image FROM ranking LEFT JOIN posts USING (post_id) WHERE rank <= $depth
"""


def label_tasks(db: DuckDBPyConnection, count: int, choices: int, checks: float, seed: str) -> list[Task]:
    """The photos whose tags are most in doubt, and `checks` as many again whose answer is known."""
    db.execute(_TAG_SCORES)
    doubtful = db.execute(_DOUBTFUL.format(own=int(OWN_SHARE * choices)), {"count": count}).fetchall()
    if not doubtful:
        raise InputError("No photo has a doubtful tag and no votes yet. Has `tagmill run` made the labels?")
    terms = {"sure": SURE, "taken": [row[0] for row in doubtful], "seed": seed}
    sure = db.execute(
        _SURE.format(own=choices // 2), terms | {"count": math.ceil(checks * len(doubtful))}
    ).fetchall()
    db.register("asked", pa.table({"post_id": [row[0] for row in doubtful + sure]}))
    decoys = dict(db.execute(_DECOYS, {"seed": seed, "choices": choices}).fetchall())
    tasks = [
        {
            "post_id": post_id,
            "image": image,
            "offered": shuffled([*own, *decoys.get(post_id, [])][:choices], seed + post_id),
            "expected": sorted(own) if rows is sure else None,
        }
        for rows in (doubtful, sure)
        for post_id, image, own in rows
    ]
    return shuffled(tasks, seed)


def aspect_tasks(db: DuckDBPyConnection, count: int, seed: str) -> list[Task]:
    """Random photos with their kept tags, to be sorted into groups."""
    photos = db.execute(_TAG_SCORES).execute(_ASPECTS, {"count": count, "seed": seed}).fetchall()
    if not photos:
        raise InputError(f"No photo has {ASPECT_TAGS[0]} kept tags. Has `tagmill run` made the labels?")
    return [
        {"post_id": post_id, "image": image, "offered": shuffled(tags, seed + post_id)}
        for post_id, image, tags in photos
    ]


def relevance_tasks(db: DuckDBPyConnection, ranking: pa.Table, depth: int, seed: str) -> list[Task]:
    """The top photos of each group, once however many methods rank them, and with no sign of their rank."""
    db.register("ranking", ranking)
    photos = db.execute(_RANKED, {"depth": depth}).fetchall()
    return shuffled(
        [{"group": group, "post_id": post, "image": image} for group, post, image in photos], seed
    )


def complete_ranking(rows: pa.Table, name: str) -> pa.Table:
    """method, group, post_id and rank, from 1 and without gaps.

    Only post_id is needed: the rows' order stands in for the rank, and `name` for the group.
    """
    if "post_id" not in rows.column_names or not len(rows) or rows["post_id"].null_count:
        raise InputError(
            "A ranking needs rows that each have a post_id; group, rank and method are optional."
        )
    lists: dict[tuple[str, str], dict[str, None]] = {}
    for row in sorted(rows.to_pylist(), key=lambda row: (row.get("rank") is None, row.get("rank") or 0)):
        group = name if row.get("group") is None else str(row["group"])
        lists.setdefault((str(row.get("method") or "ranking"), group), {})[str(row["post_id"])] = None
    return pa.Table.from_pylist(
        [
            {"method": method, "group": group, "post_id": post_id, "rank": rank}
            for (method, group), posts in sorted(lists.items())
            for rank, post_id in enumerate(posts, 1)
        ]
    )


def shuffled(items: list[Any], seed: str) -> list[Any]:
    return sorted(items, key=lambda item: sha256(f"{seed}{item}".encode()).digest())
