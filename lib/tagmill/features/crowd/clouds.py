"""The questions of Giannoulakis's word-cloud test: which subject do these words go with?"""

from __future__ import annotations

import html
import math
from typing import TYPE_CHECKING

import pyarrow as pa

from tagmill.errors import InputError
from tagmill.features.crowd.questions import Task, shuffled

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

CLOUD_WORDS = 30
CLOUD_SUBJECTS = 30  # offered with a cloud, at most
CLOUD_POINTS = (12, 44)
FEWEST_POSTS = 5  # of each sort, for a subject's two clouds

# The top words of each cloud in `weighted`, less those that would give its subject away.
_CLOUDS = f"""
    SELECT subject, cloud, min_by((word, weight), (-weight, word), {CLOUD_WORDS}) AS words
    FROM weighted LEFT JOIN (SELECT tag, labels FROM vocabulary) ON tag = lower(subject)
    WHERE NOT list_contains(coalesce(labels, []), word)
      AND NOT contains(replace(word, ' ', ''), replace(lower(subject), ' ', ''))
    GROUP BY ALL
"""
_OF_TOPICS = f"""
    WITH weighted AS (SELECT subject, topic_id AS cloud, word, weight FROM topics WHERE subject NOT NULL)
    {_CLOUDS} ORDER BY cloud, subject LIMIT $count
"""
_BY_LABELS = """
    SELECT post_id, subject, showing.subject NOT NULL AS is_relevant FROM post_subjects LEFT JOIN (
        SELECT post_id, tag AS subject FROM labels WHERE kept
        UNION SELECT post_id, lower(label) FROM labels WHERE kept
    ) showing USING (post_id, subject)
"""
# Of a post that the gold does not mention, nothing is known.
_BY_GOLD = """
    SELECT post_id, subject, bool_or(tag = subject AND correct IS NOT false) AS is_relevant
    FROM post_subjects JOIN gold USING (post_id) GROUP BY ALL
"""
_OF_POSTS = f"""
    WITH judged AS ({{judged}}), largest AS (
        SELECT subject FROM judged GROUP BY subject
        HAVING least(count_if(is_relevant), count_if(NOT is_relevant)) >= {FEWEST_POSTS}
        ORDER BY count(*) DESC, subject LIMIT $count
    ), words AS (
        SELECT tag, unnest(labels) AS word FROM vocabulary
        ANTI JOIN (FROM stophashtags WHERE is_stop) USING (tag) WHERE kind IS NULL OR kind = 'place'
    ), weighted AS (
        SELECT subject, if(is_relevant, 'relevant', 'irrelevant') AS cloud, word,
               count(DISTINCT post_id) AS weight
        FROM judged SEMI JOIN largest USING (subject)
        JOIN (SELECT post_id, unnest(tags) AS tag FROM posts) USING (post_id) JOIN words USING (tag)
        GROUP BY ALL
    )
    FROM ({_CLOUDS}) QUALIFY count(*) OVER (PARTITION BY subject) = 2
"""


def cloud_tasks(db: DuckDBPyConnection, count: int, seed: str) -> list[Task]:
    """The subjects' topics, the largest first."""
    clouds = db.execute(_OF_TOPICS, {"count": count}).fetchall()
    if not clouds:
        raise InputError("No subject has topics. They need posts with a `subject`, and `tagmill run`.")
    subjects = [name for (name,) in db.sql("SELECT DISTINCT subject FROM topics").fetchall() if name]
    tasks = [
        {"subject": subject, "topic_id": topic} | _question(subject, words, subjects, f"{seed}{topic}")
        for subject, topic, words in clouds
    ]
    return shuffled(tasks, seed)


def paired_cloud_tasks(db: DuckDBPyConnection, gold: pa.Table | None, count: int, seed: str) -> list[Task]:
    """For each large subject, a cloud of the posts that show it and one of those that do not.

    `gold` says which do; without it, `labels`. A word weighs the posts that have it.
    """
    if gold is not None:
        db.register("gold", gold)
    query = _OF_POSTS.format(judged=_BY_LABELS if gold is None else _BY_GOLD)
    clouds = db.execute(query, {"count": math.ceil(count / 2)}).fetchall()
    if not clouds:
        raise InputError(
            f"No subject has {FEWEST_POSTS} tagged posts that show it and {FEWEST_POSTS} that do not. They "
            "need a `subject` and `tagmill run`; --gold FILE can say which posts show theirs."
        )
    subjects = [name for (name,) in db.sql("SELECT DISTINCT subject FROM post_subjects").fetchall()]
    # Both of a subject's clouds offer the same list, so that only the words differ.
    tasks = [
        {"subject": subject, "made_from": posts} | _question(subject, words, subjects, seed)
        for subject, posts, words in clouds
    ]
    return shuffled(tasks, seed)


def _question(subject: str, words: list[tuple[str, float]], subjects: list[str], seed: str) -> Task:
    decoys = shuffled([other for other in subjects if other != subject], seed + subject)
    return {
        "words": [word for word, _ in words],
        "cloud": _cloud(words),
        "offered": sorted([subject, *decoys[: CLOUD_SUBJECTS - 1]]),
    }


def _cloud(words: list[tuple[str, float]]) -> str:
    """HTML in which a word's area follows its weight."""
    (least, most), heaviest = CLOUD_POINTS, words[0][1]
    return " ".join(
        f'<span style="font-size:{max(least, most * math.sqrt(weight / heaviest)):.0f}px;margin:0 8px">'
        f"{html.escape(word)}</span>"
        for word, weight in sorted(words)
    )
