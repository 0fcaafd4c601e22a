"""Choose the single-choice model by leaving out one set at a time, and put it beside its peers.

    python -m benchmarks.vote_selection DATA [CODE]

DATA is as for `vote_quality`. CODE is the folder `code` of github.com/yuan-li/truth-inference-at-scale, with
the authors' bwa.py and ibcc.py. Dawid–Skene is crowd-kit's. Every peer has its authors' settings.
"""

import importlib
import sys
from itertools import product
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.crowds import as_ballots, fit, scores
from benchmarks.vote_quality import accuracy, read_sets
from tagmill.features.crowd import single_choice

SUBTYPES, PRIOR_BALLOTS = (1, 2, 3, 4), (2, 3, 5, 10)
SHARES = {"0.6": lambda _: 0.6, "1": lambda _: 1.0, "1/2 + 1/K": lambda tags: 1 / 2 + 1 / tags}


def candidates(votes: pd.DataFrame, gold: pd.DataFrame) -> pd.Series:
    ballots, found = as_ballots(votes), {}
    for subtypes, prior, share in product(SUBTYPES, PRIOR_BALLOTS, SHARES):
        changes = {"SUBTYPES": subtypes, "PRIOR_BALLOTS": prior, "detailed_share": SHARES[share]}
        with patch.multiple(single_choice, **changes):
            rows = scores(*fit([ballots], methods=[], choice="single"))
        found[f"{subtypes} subtypes, {prior} ballots, share {share}"] = accuracy(rows, gold)["default"]
    return pd.Series(found)


def peers(votes: pd.DataFrame, gold: pd.DataFrame, code: Path | None) -> pd.Series:
    from crowdkit.aggregation import DawidSkene

    votes = votes[["post_id", "voter_id", "tag"]].drop_duplicates()
    found = {
        "Dawid–Skene": DawidSkene().fit_predict_proba(votes.set_axis(["task", "worker", "label"], axis=1))
    }
    (post, posts), (voter, _), (tag, tags) = (pd.factorize(votes[name], sort=True) for name in votes)
    for name in ("ibcc", "bwa") if code else ():
        with (
            patch.object(sys, "path", [str(code), *sys.path]),
            patch.dict(vars(np), bool=bool),
        ):  # NumPy of 2019
            solve = getattr(importlib.import_module(name), name)
            found[name.upper()] = pd.DataFrame(solve(np.stack([post, voter, tag], 1)), posts, tags)
    rows = pd.concat(
        {name: table.stack() for name, table in found.items()}, names=["method", "post_id", "tag"]
    )
    return accuracy(rows.rename("score").reset_index(), gold)


def left_out(accuracies: pd.DataFrame) -> pd.Series:
    """For each set, the accuracy of the candidate that is best on the others."""
    best = {name: accuracies.drop(columns=name).mean(axis=1).idxmax() for name in accuracies}
    return pd.Series({name: accuracies.at[candidate, name] for name, candidate in best.items()})


def main(data: Path, code: Path | None = None) -> None:
    pd.set_option("display.float_format", "{:.4f}".format, "display.width", 200, "display.max_columns", None)
    sets = read_sets(data)
    ours = pd.DataFrame({name: candidates(*both) for name, both in sets.items()})
    print(ours.assign(mean=ours.mean(axis=1)).sort_values("mean", ascending=False).to_string(), flush=True)
    table = pd.DataFrame({name: peers(*both, code) for name, both in sets.items()}).T
    table["chosen on all"] = ours.loc[ours.mean(axis=1).idxmax()]
    table["left out"] = left_out(ours)
    table["left out, share fixed"] = left_out(ours.filter(like="1/2 + 1/K", axis=0))
    print(pd.concat([table, table.mean().to_frame("mean").T]))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
