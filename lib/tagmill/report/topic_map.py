"""Topic models as maps, after LDAvis (Sievert and Shirley, 2014): alike topics lie close together."""

from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

MOST_MODELS = 101  # the corpus-wide one and the largest subjects'; more would make a page of megabytes
WORDS = 40  # of each topic
COVERAGE = 0.3  # the share of the map that the circles cover
GAP = 0.006  # between circles, on a map whose side is 1
SCALING_ROUNDS, SEPARATION_ROUNDS = 30, 150


def topic_maps(db: DuckDBPyConnection) -> list[dict[str, Any]]:
    """A map of each model, the corpus-wide one first and then by subject."""
    models = db.sql(f"""
        WITH sizes AS (
            SELECT subject, topic_id, round(sum(weight), 3) AS size FROM post_topics GROUP BY ALL),
        words AS (
            SELECT subject, topic_id, min_by((word, weight), (-weight, word), {WORDS}) AS words
            FROM topics WHERE weight > 0 GROUP BY ALL),
        models AS (
            SELECT w.subject, list((w.topic_id, coalesce(size, 0), words) ORDER BY w.topic_id)
            FROM words w LEFT JOIN sizes s
                ON w.subject IS NOT DISTINCT FROM s.subject AND w.topic_id = s.topic_id
            GROUP BY w.subject ORDER BY w.subject IS NOT NULL, sum(size) DESC, w.subject LIMIT {MOST_MODELS})
        FROM models ORDER BY subject NULLS FIRST
    """).fetchall()
    return [{"subject": subject, "topics": _describe(topics)} for subject, topics in models]


def _describe(topics: list[tuple[int, float, list[tuple[str, float]]]]) -> list[dict[str, Any]]:
    """Each topic's circle, and its words as (word, p(word | topic), p(word))."""
    columns: dict[str, int] = {}
    cells = [[columns.setdefault(word, len(columns)) for word, _ in words] for _, _, words in topics]
    weights = np.zeros((len(topics), len(columns)))
    for row, (_, _, words) in enumerate(topics):
        weights[row, cells[row]] = [weight for _, weight in words]
    sizes = np.array([size for _, size, _ in topics]) + 1e-3  # a topic that no post is about still shows
    shares = sizes / sizes.sum()
    overall = (shares @ weights).tolist()
    circles = lay_out(weights, shares).round(4).tolist()
    return [
        {
            "id": topic_id,
            "share": _rounded(share),
            "circle": circle,
            "words": [(word, _rounded(weight), _rounded(overall[columns[word]])) for word, weight in words],
        }
        for (topic_id, _, words), share, circle in zip(topics, shares, circles, strict=True)
    ]


def lay_out(weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Rows of x, y and radius in the unit square. Area goes by share, and no circle hides another."""
    roots = np.sqrt(weights / weights.sum(axis=1, keepdims=True))
    # Bhattacharyya distance, capped: most pairs of topics share no word at all.
    distances = -np.log(np.clip(roots @ roots.T, 0.01, 1))
    places = _smacof(distances)
    places /= 2 * max(np.abs(places).max(), 1e-9)
    # Small topics are drawn larger than their share, so that they can be clicked.
    radii = np.sqrt(COVERAGE * np.maximum(shares, 0.15 / len(shares)) / np.pi)
    places = _separate(0.8 * places, radii)
    corners = places[:, None] + radii[:, None, None] * np.array([[-1.0], [1.0]])
    low, high = corners.min(axis=(0, 1)), corners.max(axis=(0, 1))
    side = max((high - low).max() + 4 * GAP, 1)
    return np.column_stack([0.5 + (places - (low + high) / 2) / side, radii / side])


def _smacof(distances: np.ndarray) -> np.ndarray:
    """Metric scaling by SMACOF. A spiral start, unlike eigenvectors, is the same on every machine."""
    steps = np.arange(len(distances))
    places = np.sqrt(steps + 0.5)[:, None] * np.column_stack([np.cos(2.4 * steps), np.sin(2.4 * steps)])
    for _ in range(SCALING_ROUNDS):
        directions, _ = _directions(places)
        places = (directions * distances[:, :, None]).mean(axis=1)
    if len(steps) > 1:  # topics with the same words end on one spot, from which they could not be separated
        places += 1e-4 * np.column_stack([np.cos(steps), np.sin(steps)])
    return places


def _separate(places: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Push overlapping circles apart."""
    needed = (radii[:, None] + radii + GAP) * (1 - np.eye(len(radii)))
    for _ in range(SEPARATION_ROUNDS):
        directions, lengths = _directions(places)
        overlaps = np.maximum(needed - lengths, 0)
        if overlaps.max() < GAP / 2:
            break
        places = places + 0.6 * (directions * overlaps[:, :, None]).sum(axis=1)
    return places


def _directions(places: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of places, the unit vector from the second to the first, and how far apart they are."""
    offsets = places[:, None] - places
    lengths = np.hypot(offsets[..., 0], offsets[..., 1])
    return offsets / np.maximum(lengths, 1e-12)[:, :, None], lengths


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")
