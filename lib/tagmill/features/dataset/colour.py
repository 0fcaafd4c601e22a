"""Do photos of like colours have like tags? The study of Giannoulakis (2021).

The similarity of colours and that of tags are each averaged over a subject's pairs of posts, and then
correlated over the subjects: once for the posts that show their subject, and once for those that do not.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from scipy.special import ndtr, ndtri

from tagmill.algorithms.bootstrap import CONFIDENCE
from tagmill.errors import InputError
from tagmill.text.hashtags import normalise

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

FEWEST_SUBJECTS = 4  # Fisher's z divides by their number less three
MOST_SUBJECTS, FALLBACK_TAGS = 200, 26
MOST_POSTS = 200  # of a subject's relevant posts, and of its irrelevant ones
GIANNOULAKIS = {"relevant": 0.242, "irrelevant": -0.255, "z": 1.73, "p": 0.042}  # the study's results

_OWN_SUBJECTS = "SELECT post_id, subject FROM post_subjects"
_TAGS_AS_SUBJECTS = """
    SELECT post_id, subject FROM (SELECT post_id, unnest(tags) AS subject FROM posts)
    WHERE subject IN (SELECT subject FROM showing)
"""
_SHOWING_BY_LABELS = """
    SELECT post_id, tag AS subject FROM labels WHERE kept AND tag NOT NULL
    UNION SELECT post_id, lower(label) FROM labels WHERE kept
"""
_POSTS = f"""
    WITH found AS (
        FROM ({{found}}) SEMI JOIN (FROM images WHERE error IS NULL) USING (post_id)
    ), largest AS (
        SELECT subject FROM found GROUP BY subject ORDER BY count(*) DESC, subject LIMIT {{subjects}}
    ), drawn AS (
        SELECT post_id, found.subject, showing.subject NOT NULL AS is_relevant
        FROM found SEMI JOIN largest USING (subject) LEFT JOIN showing USING (post_id, subject)
        QUALIFY row_number() OVER (PARTITION BY found.subject, is_relevant ORDER BY md5(post_id))
            <= {MOST_POSTS}
    ), words AS (
        SELECT post_id, list(DISTINCT word) AS words
        FROM (SELECT post_id, unnest(tags) AS tag FROM posts SEMI JOIN drawn USING (post_id))
        JOIN (SELECT tag, unnest(labels) AS word FROM vocabulary) USING (tag)
        SEMI JOIN word_vectors USING (word) GROUP BY post_id
    )
    SELECT is_relevant, list(histogram ORDER BY post_id), list(list_sort(words) ORDER BY post_id)
    FROM drawn JOIN words USING (post_id) JOIN images USING (post_id)
    GROUP BY subject, is_relevant HAVING count(*) > 1 ORDER BY subject
"""


def evaluate_colour(db: DuckDBPyConnection, gold: pa.Table | None = None) -> list[dict[str, Any]]:
    """A post is relevant to its subject if `gold`, of post_id and label, says so; else if `labels` does."""
    if not db.sql("FROM images WHERE error IS NULL LIMIT 1").fetchall():
        raise InputError("The lake has no measured photos. Run `tagmill images` first.")
    vectors = dict(db.sql("SELECT word, vector FROM word_vectors").fetchall())
    means: dict[bool, list[tuple[float, float]]] = {True: [], False: []}
    for is_relevant, histograms, words in db.sql(_choose_posts(db, gold)).fetchall():
        # The mean similarity of two sets' word pairs is the product of their mean vectors.
        tags = np.array([np.mean([vectors[word] for word in post], axis=0) for post in words])
        pairs = np.triu_indices(len(tags), 1)
        colours = colour_similarity(np.array(histograms))
        means[is_relevant].append((colours[pairs].mean(), (tags @ tags.T)[pairs].mean()))
    if len(means[True]) < FEWEST_SUBJECTS:
        raise InputError(
            f"The study needs {FEWEST_SUBJECTS} subjects with two tagged photos that show them, "
            f"and the lake has {len(means[True])}."
        )
    return compare(np.array(means[True]), np.array(means[False]))


def colour_similarity(histograms: np.ndarray) -> np.ndarray:
    """For each two rows, 1 / (1 + d), where d = -ln Σ √(c₁·c₂) is the Bhattacharyya distance."""
    roots = np.sqrt(histograms / histograms.sum(axis=1, keepdims=True))
    with np.errstate(divide="ignore"):
        return 1 / (1 - np.log(roots @ roots.T))


def compare(relevant: np.ndarray, irrelevant: np.ndarray) -> list[dict[str, Any]]:
    """Pearson's r of each group's two columns, and Fisher's z. What too few subjects cannot give is NaN."""
    rows, fisher, variance = [], [], 0.0
    for group, means in {"relevant": relevant, "irrelevant": irrelevant}.items():
        is_enough = len(means) >= FEWEST_SUBJECTS and means.std(axis=0).all()
        r = np.corrcoef(means.T)[0, 1] if is_enough else np.nan
        fisher.append(np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)))
        error = 1 / np.sqrt(max(len(means) - 3, 1))
        variance += error**2
        low, high = np.tanh(fisher[-1] + ndtri([(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]) * error)
        rows.append(_row(f"r, {group} posts", r, GIANNOULAKIS[group], low, high, len(means)))
    z = (fisher[0] - fisher[1]) / np.sqrt(variance)
    return [*rows, _row("Fisher's z", z, GIANNOULAKIS["z"]), _row("one-sided p", ndtr(-z), GIANNOULAKIS["p"])]


def _choose_posts(db: DuckDBPyConnection, gold: pa.Table | None) -> str:
    """Where the posts were found under too few subjects, the most used tags serve as subjects."""
    showing = _SHOWING_BY_LABELS
    if gold is not None:
        subjects = pa.array(map(normalise, gold["label"].to_pylist()), pa.string())
        db.register("gold", pa.table({"post_id": gold["post_id"], "subject": subjects}))
        showing = "SELECT DISTINCT * FROM gold"
    db.execute(f"CREATE OR REPLACE TEMP VIEW showing AS {showing}")
    some = db.sql(f"SELECT DISTINCT subject FROM post_subjects LIMIT {FEWEST_SUBJECTS}").fetchall()
    has_subjects = len(some) == FEWEST_SUBJECTS
    found = _OWN_SUBJECTS if has_subjects else _TAGS_AS_SUBJECTS
    if gold is not None:  # of a post that the gold does not mention, nothing is known
        found = f"FROM ({found}) SEMI JOIN gold USING (post_id)"
    return _POSTS.format(found=found, subjects=MOST_SUBJECTS if has_subjects else FALLBACK_TAGS)


def _row(
    measure: str,
    value: float,
    baseline: float,
    low: float = np.nan,
    high: float = np.nan,
    subjects: int | None = None,
) -> dict[str, Any]:
    numbers = {"value": value, "low": low, "high": high}
    known = {name: None if np.isnan(number) else float(number) for name, number in numbers.items()}
    return {"measure": measure} | known | {"subjects": subjects, "published": baseline}
