"""The notebooks' lakes, made from generated posts and votes on first use."""

from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tagmill.cli import main
from tagmill.features.demo.sample import Sample

FIRST_NIGHT, POSTS, EDITED = 1_200, 1_500, 20
# What the generated voters type, and the words that are left of it after cleaning.
TYPED = {"kites": ["kite"], "redkite": ["red", "kite"], "a kite": ["kite"], "ox": []}


def two_nights(folder: Path = Path("work")) -> Path:
    """A lake after two runs. The second brings new posts, and more likes on a few of the first's."""
    lake, second = folder / "lake", folder / "day-2.parquet"
    if not (folder / "lake.done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        posts = next(Sample(POSTS, seed=1).chunks())
        pq.write_table(posts[:FIRST_NIGHT], folder / "day-1.parquet")
        later = posts[FIRST_NIGHT - EDITED :]
        pq.write_table(later.drop(["likes"]).append_column("likes", pc.add(later["likes"], 1)), second)
        _tagmill("run", folder / "day-1.parquet", "--lake", lake)
        _tagmill("run", second, "--lake", lake)
        (folder / "lake.done").touch()
    return lake


def crowd(folder: Path = Path("work")) -> Path:
    """A lake of votes on 60 photos, whose right tags are in gold.csv. Of 30 voters, 12 tick at random."""
    lake = folder / "crowd"
    if not (folder / "crowd.done").exists():
        folder.mkdir(parents=True, exist_ok=True)
        rng = np.random.default_rng(0)
        tags = np.array([theme[0] for theme in Sample(POSTS).truth.topics.values()])
        ballots, gold = [], []
        for post in range(60):
            offered, right = rng.choice(tags, 8, replace=False), np.arange(8) < 3
            gold += [(post, tag) for tag in offered[right]]
            for voter in rng.choice(30, 9, replace=False):
                ticked = rng.random(8) < (0.4 if voter < 12 else np.where(right, 0.85, 0.05))
                name = f"{'guesser' if voter < 12 else 'careful'}{voter}"
                lists = "|".join(offered[ticked]), "|".join(offered)
                typed = rng.choice(list(TYPED)) if post % 10 == 0 else None
                ballots.append((post, name, *lists, typed, 0.6 if voter < 12 else 0.9))
        columns = ["post_id", "voter_id", "tags", "offered", "own_words", "trust"]
        pd.DataFrame(ballots, columns=columns).to_csv(folder / "votes.csv", index=False)
        pd.DataFrame(gold, columns=["post_id", "tag"]).to_csv(folder / "gold.csv", index=False)
        _tagmill("votes", folder / "votes.csv", "--lake", lake)
        (folder / "crowd.done").touch()
    return lake


def evaluate(*arguments: object) -> pd.DataFrame:
    """What `tagmill evaluate` prints."""
    with redirect_stdout(printed := StringIO()):
        _tagmill("evaluate", *arguments, "--format", "csv")
    return pd.read_csv(StringIO(printed.getvalue()))


def _tagmill(*arguments: object) -> None:
    if main([str(argument) for argument in arguments]):
        raise RuntimeError(f"tagmill {arguments[0]} failed; its message is above")
