"""Fits the recalibration within the `labels` job.

The lake stores verdicts and no coefficients. Each run scores the sampled posts anew and fits to those scores,
so the calibration follows whatever changes them: new posts, photos, settings or code.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.labels.audit.calibration import (
    PAIR,
    STEPS,
    Recalibration,
    count_scores,
    cross_validate,
    pixel_odds,
)
from tagmill.features.labels.classes import Naming
from tagmill.features.labels.labeller import Labeller, label_posts
from tagmill.features.labels.spec import AUDIT_SAMPLE, AUDIT_SCORES, LABELS, LabelSettings
from tagmill.lake.store import Lake, select_schema
from tagmill.spark.batches import Batches, map_with, sum_with

_SCHEMA = select_schema(LABELS, None)


def recalibrate(
    lake: Lake, posts: Batches, labeller: Labeller, naming: Naming, settings: LabelSettings
) -> Labeller:
    """The labeller with the audit's calibration, if there are verdicts. Writes `audit_scores`."""
    sample = lake.load(AUDIT_SAMPLE)
    if not len(sample):
        if lake.rows(AUDIT_SCORES):
            lake.replace(AUDIT_SCORES, AUDIT_SCORES.arrow.empty_table())
        return labeller
    # The verdicts are corrections too, and must not change the scores that they judge.
    uncorrected = replace(labeller, corrections=replace(labeller.corrections, verdicts={}))
    parts = map_with(posts, _label_sampled, (uncorrected, pc.unique(sample["post_id"]))).collect()
    judged = join_verdicts(pa.concat_tables([_judged(_SCHEMA.empty_table()), *parts]), sample, naming)
    judged = judged.append_column("raw_score", judged["score"])
    if judged["is_right"].null_count < len(judged):
        fitted = Recalibration.fit(judged, settings.threshold, settings.inferred_threshold)
        if settings.precision:
            counting = replace(labeller, recalibration=fitted)
            counts = sum_with(posts, _count_scores, counting, lambda: np.zeros(STEPS + 1, int))
            fitted = fitted.at_precision(counts, settings.precision)
        labeller, judged = replace(labeller, recalibration=fitted), cross_validate(judged, fitted)
    lake.replace(AUDIT_SCORES, tabulate_scores(judged, sample))
    return labeller


def join_verdicts(rows: pa.Table, sample: pa.Table, naming: Naming) -> pa.Table:
    """The sampled rows, with `is_right` and with `sampled`, the name that their label had when drawn."""
    present = {tuple(pair.values()) for pair in rows.select(PAIR).to_pylist()}
    drawn = (pair.values() for pair in sample.select(PAIR).to_pylist())
    labels = [label if (post, label) in present else naming.label_for(label) for post, label in drawn]
    verdicts = pa.table(
        {
            "post_id": sample["post_id"],
            "label": labels,
            "sampled": sample["label"],
            "is_right": sample["kept"],
        }
    )
    return rows.join(verdicts, PAIR, join_type="inner")


def tabulate_scores(judged: pa.Table, sample: pa.Table) -> pa.Table:
    """The rows of `audit_scores`. A label that its post no longer has is not kept."""
    best = judged.group_by(["post_id", "sampled"]).aggregate(
        [("raw_score", "max"), ("score", "max"), ("kept", "any")]
    )
    rows = sample.select(PAIR).join(best, PAIR, ["post_id", "sampled"], join_type="left outer")
    columns = [rows[name] for name in (*PAIR, "raw_score_max", "score_max")]
    scores = pa.table([*columns, rows["kept_any"].fill_null(False)], AUDIT_SCORES.names)
    return scores.sort_by([(name, "ascending") for name in PAIR])


def _label_sampled(posts: pa.Table, model: tuple[Labeller, pa.Array]) -> pa.Table:
    labeller, sampled = model
    batches = label_posts(posts.filter(pc.is_in(posts["post_id"], sampled)), labeller)
    return pa.concat_tables(map(_judged, [_SCHEMA.empty_table(), *batches]))


def _judged(rows: pa.Table) -> pa.Table:
    """The columns that the recalibration reads and writes."""
    judged = rows.select(LABELS.names).cast(_SCHEMA)
    for name, odds in pixel_odds(rows).items():
        judged = judged.append_column(name, pa.array(odds))
    return judged


def _count_scores(posts: pa.Table, labeller: Labeller) -> np.ndarray:
    return sum(map(count_scores, label_posts(posts, labeller)), np.zeros(STEPS + 1, int))
