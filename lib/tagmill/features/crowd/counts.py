"""Who voted, for which tags, and how much: all that the driver holds besides the models."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.crowd.ballot_batch import BallotBatch
from tagmill.features.crowd.rates import add_up, ratio, summable
from tagmill.features.crowd.voter_keys import voter_keys

# `total(kernel, model)` is the sum of `kernel(batch, model)` over all the batches, in threads or in Spark.
Total: TypeAlias = Callable[[Callable[[BallotBatch, Any], Any], Any], Any]


class Names(NamedTuple):
    """Each sorted, so that an id is the same however the votes arrived."""

    voters: pa.Array  # as `voter_keys` gives them
    tags: pa.Array

    @staticmethod
    def of(ballots: pa.Table) -> Names:
        lists = (pc.list_flatten(ballots[name]) for name in ("ticked", "offered", "expected"))
        return Names(voter_keys(ballots).unique(), _sorted([tags.unique() for tags in lists]))

    @staticmethod
    def union(parts: list[Names]) -> Names:
        return Names(_sorted([part.voters for part in parts]), _sorted([part.tags for part in parts]))


def _sorted(names: list[pa.Array]) -> pa.Array:
    return pa.chunked_array(names, pa.string()).unique().sort()


@dataclass(frozen=True)
class VoterCounts:
    """Counts for each voter."""

    tags: int
    ballots: np.ndarray
    ticks: np.ndarray
    single_ticks: np.ndarray  # ballots with exactly one
    listed: np.ndarray  # ballots that say what was offered
    offers: np.ndarray
    checks: np.ndarray
    checks_passed: np.ndarray
    trusted: np.ndarray  # ballots with the platform's trust
    trust_sum: np.ndarray

    @staticmethod
    def of(total: Total, names: Names) -> VoterCounts:
        return VoterCounts(len(names.tags), *total(_count, len(names.voters)))

    @property
    def voters(self) -> int:
        return len(self.ballots)

    @property
    def choices(self) -> float:
        """How many tags the average ballot offers. One that does not say offers them all."""
        unlisted = (self.ballots - self.listed).sum()
        return float((self.offers.sum() + unlisted * self.tags) / self.ballots.sum())

    @property
    def trust(self) -> np.ndarray:
        """The platform's mean trust; without one the share of checks passed, and without those 1."""
        passed = ratio(self.checks_passed, self.checks, 1.0)
        return np.where(self.trusted > 0, ratio(self.trust_sum, self.trusted), passed)


def _count(batch: BallotBatch, voters: int) -> np.ndarray:
    def on_ballot(of_ticks: np.ndarray | None) -> np.ndarray:
        return add_up(batch.tick_ballot, of_ticks, len(batch.ballot_post))

    def by_voter(ballots: np.ndarray) -> np.ndarray:
        return add_up(batch.ballot_voter[ballots], None, voters)

    ticks, log_odds = on_ballot(None), batch.check_log_odds[batch.tick_option]
    checks = batch.by_post(batch.check_log_odds > 0)[batch.ballot_post] > 0
    trusted = ~np.isnan(batch.ballot_trust)
    return np.stack(
        [
            add_up(batch.ballot_voter, None, voters),
            add_up(batch.tick_voter, None, voters),
            by_voter(ticks == 1),
            by_voter(~batch.unlisted()),
            by_voter(batch.offer_ballot),
            by_voter(checks),
            by_voter(checks & (ticks > 0) & (on_ballot(log_odds < 0) == 0)),
            by_voter(trusted),
            add_up(batch.ballot_voter[trusted], summable(batch.ballot_trust[trusted], bits=30), voters),
        ]
    )
