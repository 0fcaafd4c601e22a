"""What each rank returns, and the rows of the model's tables that are made from that."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from tagmill.features.training.metrics import ScoreCounts
from tagmill.features.training.plan import Plan


@dataclass(frozen=True)
class RankResult:
    """Only the score counts and `computed` differ between ranks."""

    digest: str  # of its weights
    device: str
    tuned_blocks: int
    is_out_of_time: bool
    epochs: list[dict[str, Any]]
    resumed: int  # how many of those came from a checkpoint
    computed: int  # photos whose features were not cached
    validation: ScoreCounts
    scored: ScoreCounts


class Results(NamedTuple):
    summary: dict[str, Any]
    epochs: list[dict[str, Any]]
    classes: list[dict[str, Any]]
    confusion: list[dict[str, Any]]


def summarise(plan: Plan, outcomes: Sequence[RankResult]) -> Results:
    if len({outcome.digest for outcome in outcomes}) > 1:
        raise RuntimeError("The ranks ended with different weights, so no model was kept.")
    names, is_single = plan.classes.names, plan.classes.is_single
    validation, scored = ScoreCounts.empty(len(names)), ScoreCounts.empty(len(names))
    for outcome in outcomes:
        validation.add(outcome.validation)
        scored.add(outcome.scored)
    thresholds = np.zeros(len(names)) if is_single else validation.thresholds()
    classes: list[dict[str, Any]] = [
        {"label": name, "threshold": float(threshold), "training_photos": plan.class_photos[name]}
        | measures
        | {"parents": list(parents)}
        for name, parents, threshold, measures in zip(
            names, plan.classes.parents, thresholds, scored.by_class(thresholds, is_single), strict=True
        )
    ]
    confusion = [
        {
            "label": names[label],
            "predicted": names[best],
            "photos": photos,
            "examples": scored.examples[label, best],
        }
        for (label, best), photos in sorted(scored.cells.items())
    ]
    summary = {
        "trained_at": datetime.now(UTC),
        "task": "single" if is_single else "multiple",
        "classes": len(names),
        "tuned_blocks": outcomes[0].tuned_blocks,
        "ranks": len(outcomes),
        "training_photos": plan.rows("train") - len(plan.teacher_photos),
        "teacher_photos": len(plan.teacher_photos),
        "scored_on": plan.scored_on,
        "scored_photos": scored.photos,
        "accuracy": scored.accuracy,
        "mean_ap": float(np.mean([row["average_precision"] for row in classes if row["photos"]] or [0])),
        "stale": False,
    }
    return Results(summary, outcomes[0].epochs, classes, confusion)
