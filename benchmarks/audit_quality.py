"""Simulated audits of a finished lake, answered from a file of verdicts.

python -m benchmarks.audit_quality LAKE judged.csv [--size 300] [--precision 0.8] [--audits 100]

Only the judged posts and labels can be drawn. Each audit draws, fits and estimates with tagmill's own code,
and is scored on the judged pairs that it did not draw. The lake must have had no audit, and is not changed.
"""

import argparse
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa

from tagmill.cli.output import print_records
from tagmill.features.labels.audit.calibration import PAIR, Recalibration, count_scores, cross_validate
from tagmill.features.labels.audit.precision import estimate
from tagmill.features.labels.audit.sampling import draw_sample
from tagmill.features.labels.classes import load_naming
from tagmill.lake.publications import published
from tagmill.lake.queries import Row
from tagmill.lake.store import Lake
from tagmill.readers.answers import read_gold
from tagmill.settings import Settings, load_settings

BINS = 10


def judged_rows(lake: Lake, config: Settings, path: Path) -> tuple[pa.Table, int]:
    """The rows of `labels` that have a verdict, `is_right`, and how many of all the verdicts say yes."""
    gold, db = read_gold(path).to_pandas(), lake.connect()
    naming = load_naming(lake, config)
    gold["label"] = gold.tag.map({tag: naming.label_for(tag) for tag in set(gold.tag)})
    db.register("gold", gold)
    query = "SELECT labels.*, correct AS is_right FROM labels JOIN gold USING (post_id, label) ORDER BY ALL"
    return db.sql(query).to_arrow_table().combine_chunks(), int(gold.correct.sum())


def by_pair(rows: pa.Table, *others: str) -> list[np.ndarray]:
    """The score, tagmill's verdict and the person's for each post and label, and then the `others`."""
    wanted = [("score", "max"), ("kept", "any"), ("is_right", "any"), *((name, "max") for name in others)]
    pairs = rows.group_by(PAIR).aggregate(wanted)
    return [np.asarray(pairs[f"{name}_{how}"]) for name, how in wanted]


def calibration_error(rows: pa.Table) -> float:
    """Expected calibration error, over bins of equal width."""
    score, _, is_right = by_pair(rows)
    gaps = np.bincount(np.minimum(score * BINS, BINS - 1).astype(int), score - is_right)
    return np.abs(gaps).sum() / len(score)


def precision(rows: pa.Table) -> float:
    _, is_kept, is_right = by_pair(rows)
    return is_right[is_kept].mean() if is_kept.any() else np.nan


def covers(sampled: pa.Table, population: pa.Table) -> float:
    """1 if the sample's interval holds the population's precision, and NaN if there is no interval."""
    _, is_kept, is_right, weight = by_pair(sampled, "weight")
    found = estimate(is_right[is_kept], weight[is_kept])
    return float(found["low"] <= precision(population) <= found["high"]) if found["verdicts"] else np.nan


def simulate(
    rows: pa.Table, right: int, sample: pa.Table, wanted: float, config: Settings
) -> dict[str, float]:
    rows = rows.join(sample.select([*PAIR, "weight"]), PAIR, join_type="left outer")
    judged, rest = rows.filter(rows["weight"].is_valid()), rows.filter(rows["weight"].is_null())
    fitted = Recalibration.fit(judged, config.labels.threshold, config.labels.inferred_threshold)
    strict = fitted.at_precision(count_scores(fitted.apply(rest)), wanted)
    chosen = strict.apply(rest)
    _, is_kept, is_right = by_pair(chosen)
    by_label = [
        covers(*(part.filter(np.asarray(part["label"]) == label) for part in (judged, rows)))
        for label in rows["label"].unique().to_pylist()
    ]
    return {
        "calibration error, before": calibration_error(rest),
        "calibration error": calibration_error(fitted.apply(rest)),
        "calibration error under 0.05": calibration_error(fitted.apply(rest)) < 0.05,
        "precision": precision(chosen),
        "precision within 0.04": abs(precision(chosen) - wanted) <= 0.04,
        "recall": (is_kept & is_right).sum() / (right - by_pair(judged)[2].sum()),
        "interval covers, before": covers(judged, rows),
        "intervals by label cover, before": np.nanmean(by_label),
        "interval covers, at that precision": covers(cross_validate(judged, strict), chosen),
    }


def simulate_audits(
    rows: pa.Table, right: int, config: Settings, size: int = 300, wanted: float = 0.8, audits: int = 100
) -> list[Row]:
    """Each measure of `simulate`, over audits with different seeds."""
    db = duckdb.connect()
    db.register("judged", rows)
    db.execute(
        "CREATE TABLE labels AS FROM judged; CREATE TABLE classes AS SELECT DISTINCT label FROM labels"
    )
    results = [simulate(rows, right, draw_sample(db, size, seed), wanted, config) for seed in range(audits)]
    measures = {name: np.array([result[name] for result in results], float) for name in results[0]}
    return [
        {"measure": name, "mean": np.nanmean(values), "audits": int(np.isfinite(values).sum())}
        | dict(zip(("5%", "95%"), np.nanpercentile(values, [5, 95]), strict=True))
        for name, values in measures.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("lake", type=Path)
    parser.add_argument("verdicts", type=Path)
    parser.add_argument("--size", type=int, default=300)
    parser.add_argument("--precision", type=float, default=0.8)
    parser.add_argument("--audits", type=int, default=100)
    arguments, config = parser.parse_args(), load_settings()
    rows, right = judged_rows(published(Lake(arguments.lake, config.spark)), config, arguments.verdicts)
    records = simulate_audits(rows, right, config, arguments.size, arguments.precision, arguments.audits)
    print_records(records, "table")


if __name__ == "__main__":
    main()
