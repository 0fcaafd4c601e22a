"""Models of voters' errors where a post has one right tag.

*One-coin*: a voter is right with probability a, and otherwise ticks any of the K - 1 wrong tags. Their tick
then adds ln(a (K - 1) / (1 - a)) to its tag's log odds, or nothing if they do no better than chance.

*Dawid–Skene with subtypes*: a voter has a confusion matrix. Voters err together, so each tag's posts fall
into subtypes, from contested to clear, and the matrix has a row for each (Li, Rubinstein and Cohn's EBCC,
2019). A subtype's row has a Dirichlet prior around the tag's row, and that has one around the one-coin model.
With many tags a matrix explains a habit that voters share as a class of posts, so its log odds are pooled
with the one-coin model's. A guesser's matrix is noise, so each counts by the chance that its voter attends.

A ballot with n ticks counts 1/n for each.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from scipy.special import comb, expit, gammaln

from tagmill.features.crowd.ballot_batch import BallotBatch
from tagmill.features.crowd.counts import VoterCounts
from tagmill.features.crowd.rates import add_up, ratio, shrunk_rate, summable

# `python -m benchmarks.vote_selection` chooses these two and `detailed_share`, leaving out one set at a time.
PRIOR_BALLOTS = 5  # each estimate starts as if so many ballots had gone as the coarser model expects
SUBTYPES = 3
ATTENTIVE_ODDS = 9  # before their ballots are seen, one voter in ten is taken to guess
MAX_MATRIX_CELLS = 2_000_000  # voters × tags × tags, which every task holds
MAX_MATRIX_TAGS = 32  # a task holds a score for each of its posts and each of these


@dataclass(frozen=True)
class OneCoin:
    weights: np.ndarray
    choices: float
    reliability: np.ndarray
    name = "skill"  # as the table `runs` has it

    @staticmethod
    def start(counts: VoterCounts) -> OneCoin:
        ones = np.ones(counts.voters)
        return OneCoin(ones * np.log(2 * max(counts.choices, 2)), max(counts.choices, 2), ones)

    def probabilities(self, batch: BallotBatch) -> np.ndarray:
        evidence = batch.by_option(batch.tick_share * self.weights[batch.tick_voter]) + batch.check_log_odds
        highest = np.zeros(len(batch.post_ids))
        np.maximum.at(highest, batch.option_post, evidence)
        odds = np.exp(evidence - highest[batch.option_post])
        unnamed = np.maximum(self.choices - batch.by_post(np.ones(len(odds))), 0) * np.exp(-highest)
        return odds / (batch.by_post(odds) + unnamed)[batch.option_post]

    def e_step(self, batch: BallotBatch) -> np.ndarray:
        """For each voter, the expected number of right ticks, and the number of all."""
        right = batch.tick_share * summable(self.probabilities(batch))[batch.tick_option]
        return np.stack([add_up(batch.tick_voter, x, len(self.weights)) for x in (right, batch.tick_share)])

    def m_step(self, expected: np.ndarray) -> OneCoin:
        right, ballots = expected
        weights = _weights(shrunk_rate(right, ballots, PRIOR_BALLOTS), self.choices)
        return OneCoin(weights, self.choices, _kappa(right, ballots / self.choices, ballots))


@dataclass(frozen=True)
class DawidSkene:
    evidence: np.ndarray  # by voter, ticked tag, right tag and subtype
    prior: np.ndarray | None  # by right tag and subtype; the first pass has none, and counts the votes
    reliability: np.ndarray
    name = "skill and confusions"

    @staticmethod
    def applies(counts: VoterCounts) -> bool:
        """Whether every ballot has the same few tags."""
        small = counts.tags <= MAX_MATRIX_TAGS and counts.voters * counts.tags**2 <= MAX_MATRIX_CELLS
        return small and counts.choices == counts.tags > 1

    @staticmethod
    def start(counts: VoterCounts) -> DawidSkene:
        counting = np.tile(np.eye(counts.tags)[..., None], (counts.voters, 1, 1, SUBTYPES))
        return DawidSkene(counting, None, np.ones(counts.voters))

    def probabilities(self, batch: BallotBatch) -> np.ndarray:
        return self._posterior(batch, self._ticks(batch)).sum(1)[batch.option_tag, batch.option_post]

    def e_step(self, batch: BallotBatch) -> np.ndarray:
        """The expected number of ticks, by voter, ticked tag, right tag and subtype."""
        ticks = self._ticks(batch)
        posterior = summable(self._posterior(batch, ticks)).reshape(-1, len(batch.post_ids))
        return (ticks.T @ posterior.T).reshape(self.evidence.shape)

    def m_step(self, expected: np.ndarray) -> DawidSkene:
        by_tag, tags = expected.sum(3), expected.shape[1]
        right, ticked, true = np.einsum("vtt->v", by_tag), by_tag.sum(2), by_tag.sum(1)
        ballots, same, share = true.sum(1), np.eye(tags), detailed_share(tags)
        accuracy = shrunk_rate(right, ballots, PRIOR_BALLOTS)[:, None, None]
        one_coin = accuracy * same + (1 - accuracy) * (1 - same) / (tags - 1)
        matrices = _smoothed(expected, _smoothed(by_tag, one_coin)[..., None])
        evidence = share * np.log(matrices) + (1 - share) * (_weights(accuracy, tags) * same)[..., None]
        evidence *= _chance_attentive(by_tag, PRIOR_BALLOTS * one_coin)[:, None, None, None]
        sizes = expected.sum((0, 1)) + 1
        tag_sizes = sizes.sum(1, keepdims=True)
        prior = share * np.log(tag_sizes) + np.log(sizes / tag_sizes)
        return DawidSkene(evidence, prior, _kappa(right, ratio((ticked * true).sum(1), ballots), ballots))

    def _ticks(self, batch: BallotBatch) -> csr_array:
        voters, tags, *_ = self.evidence.shape
        cells = batch.tick_voter * np.int32(tags) + batch.tick_tag
        starts = batch.tick_starts.astype(np.int32)
        return csr_array((batch.tick_share, cells, starts), shape=(len(batch.post_ids), voters * tags))

    def _posterior(self, batch: BallotBatch, ticks: csr_array) -> np.ndarray:
        """By right tag, subtype and post: NumPy reduces long rows many times faster than short ones."""
        *_, tags, subtypes = self.evidence.shape
        odds = np.ascontiguousarray((ticks @ self.evidence.reshape(-1, tags * subtypes)).T)
        odds = odds.reshape(tags, subtypes, -1)
        if self.prior is None:  # the more votes a tag has, the clearer its subtype: a binomial distribution
            shares, clearness = ratio(odds, odds.sum(0)), np.arange(subtypes)[:, None]
            return comb(subtypes - 1, clearness) * shares ** (clearness + 1) * (1 - shares) ** clearness[::-1]
        answers = np.flatnonzero(batch.check_log_odds > 0)
        odds[batch.option_tag[answers], :, batch.option_post[answers]] += batch.check_log_odds[answers, None]
        odds += self.prior[..., None]
        odds -= odds.max((0, 1))
        np.exp(odds, out=odds)
        odds /= odds.sum((0, 1))
        return odds


def detailed_share(tags: int) -> float:
    """Of the log odds, what comes from the matrices: all with two tags, and half with very many."""
    return 1 / 2 + 1 / tags


def _smoothed(expected: np.ndarray, prior_mean: np.ndarray) -> np.ndarray:
    """The chance of each ticked tag, which is the second axis."""
    return (expected + PRIOR_BALLOTS * prior_mean) / (expected.sum(1, keepdims=True) + PRIOR_BALLOTS)


def _chance_attentive(expected: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """For each voter, the posterior chance that their ticks depend on the right tag at all."""
    ticked = expected.sum(2)
    log_factor = _log_marginal(expected, prior).sum(1) - _log_marginal(ticked, np.ones_like(ticked))
    return expit(np.log(ATTENTIVE_ODDS) + log_factor)


def _log_marginal(counts: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """Of the counts along the second axis, under a Dirichlet prior."""
    cells = gammaln(counts + prior) - gammaln(prior)
    return cells.sum(1) + gammaln(prior.sum(1)) - gammaln((counts + prior).sum(1))


def _weights(accuracy: np.ndarray, choices: float) -> np.ndarray:
    return np.maximum(np.log(accuracy * (choices - 1) / (1 - accuracy)), 0)


def _kappa(right: np.ndarray, by_chance: np.ndarray, ballots: np.ndarray) -> np.ndarray:
    """Cohen's kappa between a voter and the truth."""
    return np.clip(ratio(right - by_chance, ballots - by_chance), 0, 1)
