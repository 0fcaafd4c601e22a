"""The default voting method against crowd-kit's Dawid–Skene, and per-photo HITS against NetworkX."""

import time
from collections.abc import Iterator

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks.bench import Bench, run_peer
from benchmarks.crowds import VOTERS_A_POST, as_ballots, multiple_choice, single_choice
from benchmarks.measure import TAGMILL, Result, measure
from tagmill.features.crowd.ballot_batch import BallotBatch, number_ballots
from tagmill.features.crowd.baselines import hits
from tagmill.features.crowd.counts import Names
from tagmill.features.crowd.voter_keys import split_keys
from tagmill.lake.store import Lake
from tagmill.settings import load_settings

VOTES_A_POST = 10  # of the corpus, so that the full size is 10,000,000 votes
VOTERS, CLASSES, CHOICES = 2_000, 5, 8
TICKS_A_PHOTO = 13  # about what `multiple_choice` gives
LOOPED_PHOTOS = 2_000


def run(bench: Bench) -> Iterator[Result]:
    yield _default(bench, bench.posts * VOTES_A_POST)
    yield _per_photo_hits(bench.posts * VOTES_A_POST)


def _default(bench: Bench, count: int) -> Result:
    votes, truth = single_choice(count // VOTERS_A_POST, VOTERS, CLASSES)
    file, lake, answers = bench.work / "votes.csv", bench.empty("votes-lake"), bench.work / "crowdkit.parquet"
    votes.to_csv(file, index=False)
    ours = measure([TAGMILL, "votes", file, "--lake", lake, "--set", "crowd.methods=[]"])
    peer = run_peer("crowdkit_votes", file, answers)

    db = Lake(lake, load_settings().spark).connect()
    tables = db.sql("FROM vote_scores WHERE kept"), db.read_parquet(str(answers))
    found = (table.select("post_id::INT AS post, tag::INT AS tag").fetchnumpy() for table in tables)
    our_accuracy, peer_accuracy = ((truth[rows["post"]] == rows["tag"]).sum() / len(truth) for rows in found)
    notes = (
        f"{count:,} generated votes of {VOTERS:,} voters on {CLASSES} classes, start to exit, without the "
        f"baselines. Accuracy {our_accuracy:.3f}, and the peer's {peer_accuracy:.3f} after "
        f"{peer.output.strip()} rounds. The peer stores neither the votes nor the scores."
    )
    return Result("votes, default", ours.seconds, "crowd-kit Dawid–Skene", peer.seconds, 5, notes)


def _per_photo_hits(count: int) -> Result:
    votes, _ = multiple_choice(count // TICKS_A_PHOTO, VOTERS, CHOICES)
    ballots = as_ballots(votes)
    names = Names.union([Names.of(ballots)])
    batch = BallotBatch.of(number_ballots(ballots, *names))
    reliability = np.random.default_rng(0).uniform(0.1, 1, VOTERS)
    started = time.process_time()
    ours = hits(
        batch, reliability[split_keys(names.voters)["voter_id"].to_numpy(zero_copy_only=False).astype(int)]
    )
    seconds = time.process_time() - started

    sample = votes[votes["post_id"] < LOOPED_PHOTOS].assign(weight=lambda rows: reliability[rows["voter_id"]])
    graphs = {
        post: [(voter, str(tag), weight) for _, voter, tag, weight in rows.itertuples(index=False)]
        for post, rows in sample.groupby("post_id")
    }
    started = time.process_time()
    theirs = {post: _networkx_authorities(edges) for post, edges in graphs.items()}
    peer_seconds = (time.process_time() - started) * len(batch.post_ids) / len(graphs)

    options = pd.DataFrame({"post": batch.option_post, "tag": batch.option_tag, "score": ours})
    error = max(
        abs(score - theirs[int(batch.post_ids[post].as_py())][names.tags[tag].as_py()])
        for post, tag, score in options[options["post"] < len(graphs)].itertuples(index=False)
    )
    notes = (
        f"{len(votes):,} generated votes on {len(batch.post_ids):,} photos; processor time, in memory. The "
        f"peer's is extrapolated from the first {len(graphs):,}, which differ by {error:.0e} at most."
    )
    return Result("per-photo HITS", seconds, "NetworkX loop", peer_seconds, 50, notes)


def _networkx_authorities(edges: list[tuple[int, str, float]]) -> dict[object, float]:
    graph = nx.DiGraph()
    graph.add_weighted_edges_from(edges)
    return nx.hits(graph)[1]
