"""How right each voting method is on public sets, with and without spammers added.

    python -m benchmarks.vote_quality DATA

DATA holds crowd-benchmarks/ and crowdtruth-multilabel/, which docs/quality.md describes.
"""

import sys
from pathlib import Path

import pandas as pd

from benchmarks.crowds import SPAM, as_ballots, fit, scores, with_spammers

# The medical set's gold has two relations, each of which covers several of the voters' choices.
BROADER = {"symptom": "causes", "manifestation": "causes", "side_effect": "causes", "prevents": "treats"}


def read_sets(data: Path) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    """The votes and the gold of each single-choice set."""
    votes, gold = (_read(data / f"crowd-benchmarks/{name}.csv.gz") for name in ("votes", "gold"))
    return {name: (rows, gold[gold["set"] == name]) for name, rows in votes.groupby("set")}


def accuracy(rows: pd.DataFrame, gold: pd.DataFrame) -> pd.Series:
    """By method. Tied leaders share the point."""
    rows = rows[rows["post_id"].isin(gold["post_id"])]
    leaders = rows[rows["score"] == rows.groupby(["method", "post_id"])["score"].transform("max")]
    leaders = leaders.assign(point=1 / leaders.groupby(["method", "post_id"])["tag"].transform("size"))
    return leaders.merge(gold, on=["post_id", "tag"]).groupby("method")["point"].sum() / len(gold)


def single_choice(data: Path, spam: str | None = None, seed: int = 0, **settings: object) -> pd.DataFrame:
    """Accuracy by set and method."""
    sets = read_sets(data).items()
    found = {name: accuracy(_scores(votes, spam, seed, settings), gold) for name, (votes, gold) in sets}
    return pd.DataFrame(found).T


def multiple_choice(data: Path, spam: str | None = None, seed: int = 0, **settings: object) -> pd.DataFrame:
    """By method, the kept tags against the judged pairs of the medical set."""
    votes = _read(data / "crowdtruth-multilabel/votes.csv.gz").query("set == 'medical-relations'")
    judged = _read(data / "crowdtruth-multilabel/judged.csv.gz")
    right = judged["correct"].str.lower().isin(["1", "true"]).to_numpy()
    measures = {}
    for method, rows in _scores(votes.replace({"tag": BROADER}), spam, seed, settings).groupby("method"):
        kept = judged.merge(rows, "left", on=["post_id", "tag"])["kept"].eq(True).to_numpy()
        found = (kept & right).sum()
        measures[method] = {
            "accuracy": (kept == right).mean(),
            "precision": found / max(kept.sum(), 1),
            "recall": found / right.sum(),
            "F": 2 * found / (kept.sum() + right.sum()),
        }
    return pd.DataFrame(measures).T


def _scores(votes: pd.DataFrame, spam: str | None, seed: int, settings: dict[str, object]) -> pd.DataFrame:
    return scores(*fit([as_ballots(with_spammers(votes, spam, seed) if spam else votes)], **settings))


def _read(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def main(data: Path, seeds: int = 3) -> None:
    pd.set_option("display.float_format", "{:.3f}".format, "display.width", 160, "display.max_columns", None)
    plain = single_choice(data)
    print(pd.concat([plain, plain.mean().to_frame("mean").T]), multiple_choice(data), sep="\n\n")
    for spam in SPAM:
        single, multiple = (
            sum(measure(data, spam, seed, methods=["majority"]) for seed in range(seeds)) / seeds
            for measure in (single_choice, multiple_choice)
        )
        change = single - plain[single.columns]
        print(f"\nWith spammers who tick {spam}, the mean of {seeds} draws. Change in accuracy:")
        print(change.T.assign(mean=change.mean()), multiple, sep="\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
