import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.special import softmax

from benchmarks.crowds import SPAM
from benchmarks.vote_quality import multiple_choice, single_choice


@pytest.fixture(scope="module")
def accuracy(real_data):
    return single_choice(real_data, methods=["majority", "hits"])


def dawid_skene(votes, passes=100):
    """Each post's likeliest tag by plain EM, from the shares of its votes (Dawid and Skene, 1979)."""
    (post, posts), (voter, voters), (tag, tags) = (
        pd.factorize(votes[name], sort=True) for name in ("post_id", "voter_id", "tag")
    )
    shape = len(voters), len(tags), len(tags)  # by voter, ticked tag and right tag
    ticks = csr_array(
        (np.ones(len(post)), (post, voter * len(tags) + tag)), (len(posts), shape[0] * shape[1])
    )
    truth = pd.crosstab(post, tag, normalize="index").to_numpy()
    for _ in range(passes):
        counts = (ticks.T @ truth).reshape(shape) + 1e-10
        log_confusion = np.log(counts / counts.sum(1, keepdims=True)).reshape(-1, len(tags))
        truth = softmax(ticks @ log_confusion + np.log(truth.mean(0)), axis=1)
    return pd.Series(tags[truth.argmax(1)], posts)


def test_the_default_beats_dawid_skene_on_average_and_is_never_far_under_it(real_data, accuracy):
    votes, gold = (
        pd.read_csv(real_data / f"crowd-benchmarks/{name}.csv.gz", dtype=str, keep_default_na=False)
        for name in ("votes", "gold")
    )
    answers = pd.concat({name: dawid_skene(rows) for name, rows in votes.groupby("set")})
    gold = gold.set_index(["set", "post_id"])["tag"]
    reference = (answers.reindex(gold.index) == gold).groupby("set").mean()
    assert accuracy["default"].mean() > reference.mean() > accuracy["majority"].mean()
    assert (accuracy["default"] >= reference - 0.02).all()


def test_the_default_is_never_far_under_the_majority(accuracy):
    assert accuracy["default"].mean() >= 0.83  # crowd-kit's Dawid–Skene has 0.818
    assert (accuracy["default"] >= accuracy["majority"] - 0.02).all()


def test_the_baselines_score_what_another_implementation_did(accuracy):
    assert accuracy.mean()[["majority", "hits"]].round(3).tolist() == [0.789, 0.792]


def test_the_default_leads_on_multiple_choice(real_data):
    assert multiple_choice(real_data)["F"].idxmax() == "default"


@pytest.mark.stress
@pytest.mark.parametrize("spam", SPAM)
def test_spammers_cost_two_points_at_most(real_data, accuracy, spam):
    draws = pd.concat(
        [single_choice(real_data, spam, seed, methods=[])["default"] for seed in range(3)], axis=1
    )
    assert (draws.mean(axis=1) >= accuracy["default"] - 0.02).all()  # one draw can cost zencrowd-all more
    plain, spammed = (multiple_choice(real_data, kind, methods=[])["accuracy"] for kind in (None, spam))
    assert spammed["default"] >= plain["default"] - 0.02
