"""Votes as data frames: generated ones, spammers to add to any, and the methods run without a lake."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.sparse import csr_array

from tagmill.features.crowd.ballot_batch import BallotBatch, number_ballots
from tagmill.features.crowd.counts import Names
from tagmill.features.crowd.merge import merge_ballots
from tagmill.features.crowd.methods import Methods, fit_graph_methods, fit_methods
from tagmill.readers.ballots import SCHEMA
from tagmill.settings import load_settings

VOTERS_A_POST = 5
SPAM = ("one at random", "each box at random", "everything")


def single_choice(posts: int, voters: int, tags: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Generated votes, and each post's right tag. Voters differ in accuracy and in their usual mistake."""
    rng = np.random.default_rng(0)
    truth, accuracy = rng.integers(tags, size=posts), rng.uniform(0.2, 0.9, voters)
    post, voter = _ballots(rng, posts, voters)
    mistake = np.where(rng.random(len(post)) < 0.5, voter % tags, rng.integers(tags, size=len(post)))
    tag = np.where(rng.random(len(post)) < accuracy[voter], truth[post], mistake)
    return pd.DataFrame({"post_id": post, "voter_id": voter, "tag": tag}), truth


def multiple_choice(posts: int, voters: int, tags: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Generated votes, and which of each post's tags are right."""
    rng = np.random.default_rng(0)
    truth = rng.random((posts, tags)) < 0.3
    sensitivity, false_rate = rng.uniform(0.5, 0.95, voters), rng.uniform(0.01, 0.3, voters)
    post, voter = _ballots(rng, posts, voters)
    chances = np.where(truth[post], sensitivity[voter, None], false_rate[voter, None])
    ballot, tag = np.nonzero(rng.random(chances.shape) < chances)
    return pd.DataFrame({"post_id": post[ballot], "voter_id": voter[ballot], "tag": tag}), truth


def _ballots(rng: np.random.Generator, posts: int, voters: int) -> tuple[np.ndarray, np.ndarray]:
    steps = rng.integers(1, voters // VOTERS_A_POST + 1, (posts, VOTERS_A_POST))  # so no voter comes twice
    chosen = (rng.integers(voters, size=(posts, 1)) + steps.cumsum(1)) % voters
    return np.repeat(np.arange(posts), VOTERS_A_POST), chosen.ravel()


def with_spammers(votes: pd.DataFrame, spam: str, seed: int = 0) -> pd.DataFrame:
    """Two thirds as many voters again, each as busy as a real one, on posts picked at random."""
    rng = np.random.default_rng(seed)
    posts, tags = votes["post_id"].unique(), votes["tag"].unique()
    busy = votes.groupby("voter_id")["post_id"].nunique().to_numpy()
    sizes = rng.choice(busy, len(busy) * 2 // 3, replace=False)
    added = pd.DataFrame(
        {
            "post_id": np.concatenate([rng.choice(posts, size, replace=False) for size in sizes]),
            "voter_id": np.repeat([f"spammer {number}" for number in range(len(sizes))], sizes),
        }
    )
    if spam == "one at random":
        return pd.concat([votes, added.assign(tag=rng.choice(tags, len(added)))])
    added = added.merge(pd.DataFrame({"tag": tags}), how="cross")
    return pd.concat([votes, added if spam == "everything" else added[rng.random(len(added)) < 0.5]])


def as_ballots(votes: pd.DataFrame) -> pa.Table:
    rows = pa.Table.from_pandas(votes[["post_id", "voter_id", "tag"]].astype(str), preserve_index=False)
    ticked = pa.ListArray.from_arrays(np.arange(len(rows) + 1, dtype=np.int32), rows["tag"].combine_chunks())
    unknown = [pa.nulls(len(rows), SCHEMA.field(name).type) for name in SCHEMA.names[3:]]
    return merge_ballots(pa.table([rows["post_id"], rows["voter_id"], ticked, *unknown], schema=SCHEMA))


def fit(parts: list[pa.Table], **changes: object) -> tuple[Methods, list[BallotBatch]]:
    """As the job does, but with plain iteration in place of GraphFrames. `changes` are crowd settings."""
    settings = load_settings(None, {f"crowd.{key}": value for key, value in changes.items()}).crowd
    names = Names.union([Names.of(part) for part in parts])
    batches = [BallotBatch.of(number_ballots(part, *names)) for part in parts]

    def total(kernel, model):
        first, *rest = (kernel(part, model) for part in batches)
        return sum(rest, first)

    methods = fit_methods(total, names, settings)
    graphs = fit_graph_methods(methods, total, names, settings, _hubs)
    return replace(graphs, fitted=graphs.fitted | methods.fitted), batches


def scores(methods: Methods, batches: list[BallotBatch]) -> pd.DataFrame:
    return pa.concat_tables(table for part in batches for table in methods.scores(part)).to_pandas()


def _hubs(ticks: csr_array) -> np.ndarray:
    hubs = np.ones(ticks.shape[0])
    for _ in range(1_000):
        hubs = ticks @ (ticks.T @ hubs)
        hubs /= hubs.sum() or 1
    return hubs
