"""Precision, as the audit's random sample estimates it."""

import numpy as np
from duckdb import DuckDBPyConnection

from tagmill.algorithms.wilson import wilson_interval
from tagmill.lake.queries import Row

ALL = "(all)"
FEWEST_VERDICTS = 5  # for a label that is no class to get an estimate of its own

# `labels` shows the person's verdict on these pairs, so tagmill's own comes from the job or from the draw.
_KEPT = """
    SELECT label, list(sample.kept), list(weight)
    FROM audit_sample sample LEFT JOIN audit_scores scores USING (post_id, label)
    WHERE sample.kept IS NOT NULL AND coalesce(scores.kept, was_kept)
    GROUP BY ROLLUP (label) HAVING count(*) > 0 ORDER BY label NULLS FIRST
"""


def measure_precision(db: DuckDBPyConnection) -> list[Row]:
    """Of all kept labels, and then by class. Empty until a sampled label has a verdict."""
    if not db.sql("FROM audit_sample WHERE kept IS NOT NULL LIMIT 1").fetchall():
        return []
    found = {label: (right, weights) for label, right, weights in db.sql(_KEPT).fetchall()}
    classes = [label for (label,) in db.sql("SELECT label FROM classes ORDER BY label").fetchall()]
    common = [label for label, (right, _) in found.items() if label and len(right) >= FEWEST_VERDICTS]
    return [
        {"label": label or ALL} | estimate(*map(np.array, found.get(label, ([], []))))
        for label in [None, *(classes or common)]
    ]


def estimate(is_right: np.ndarray, weights: np.ndarray) -> Row:
    """The weighted share, with Wilson's 95% interval for Kish's effective sample size, (Σw)² / Σw²."""
    if not len(is_right):
        return {"verdicts": 0, "precision": None, "low": None, "high": None}
    share, size = np.average(is_right, weights=weights), weights.sum() ** 2 / (weights**2).sum()
    low, high = wilson_interval(share, size)
    bounds = {"precision": share, "low": low, "high": high}
    return {"verdicts": len(is_right)} | {name: round(float(value), 4) for name, value in bounds.items()}


def describe_precision(db: DuckDBPyConnection) -> str:
    """One line for the summary of a run."""
    rows = measure_precision(db)
    if not rows or not rows[0]["verdicts"]:
        return "Precision: unmeasured. `tagmill audit --size 300` draws labels for you to check."
    line = (
        "Precision: {precision:.2f} (95% interval {low:.2f} to {high:.2f}); audited kept labels: {verdicts:,}"
    )
    return line.format(**rows[0])
