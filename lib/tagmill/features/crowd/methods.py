"""Every method, fitted to all the votes, and the rows that it gives to `vote_scores` and `voters`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import ceil
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from tagmill.algorithms.folkrank import FolkRank, most_bytes
from tagmill.features.crowd import baselines
from tagmill.features.crowd.ballot_batch import BallotBatch
from tagmill.features.crowd.counts import Names, Total, VoterCounts
from tagmill.features.crowd.default_method import Fit, fit_default
from tagmill.features.crowd.spec import CrowdSettings
from tagmill.features.crowd.voter_keys import split_keys

GRAPH_METHODS = ("hits-plain", "hits", "folkrank", "trust")


class Fitted(NamedTuple):
    # Each option's score, and whether it is kept.
    predict: Callable[[BallotBatch], tuple[np.ndarray, np.ndarray]]
    reliability: np.ndarray


@dataclass(frozen=True)
class Methods:
    names: Names
    counts: VoterCounts
    default: Fit
    fitted: dict[str, Fitted]
    folkrank_needs_mb: int | None = None  # where it was left out for that reason

    def scores(self, batch: BallotBatch, cleaned: bool = False) -> Iterator[pa.Table]:
        options = {
            "post_id": batch.post_ids.take(batch.option_post),
            "tag": self.names.tags.take(batch.option_tag),
            "cleaned": pa.repeat(cleaned, len(batch.option_tag)),
        }
        for method, fitted in self.fitted.items():
            scores, kept = fitted.predict(batch)
            yield pa.table(
                {"method": pa.repeat(method, len(scores)), **options, "score": scores, "kept": kept}
            )

    def voters(self) -> pa.Table:
        counts, spammers = self.counts, pa.array(self.default.spammers())
        columns = {name: getattr(counts, name) for name in ("ballots", "ticks", "checks", "checks_passed")}
        return pa.concat_tables(
            pa.table(
                {
                    "method": pa.repeat(method, counts.voters),
                    **split_keys(self.names.voters),
                    "reliability": fitted.reliability,
                    **columns,
                    "spammer": spammers if method == "default" else pa.nulls(counts.voters, pa.bool_()),
                }
            )
            for method, fitted in self.fitted.items()
        )


def fit_methods(total: Total, names: Names, settings: CrowdSettings) -> Methods:
    """The default and, if it is wanted, the majority: the methods that know what each voter was offered."""
    counts = VoterCounts.of(total, names)
    default = fit_default(total, counts, settings)
    fitted = {"default": Fitted(default.predict, default.model.reliability)}
    if "majority" in settings.methods:
        majority = partial(baselines.majority, single=default.single)
        fitted = {"majority": Fitted(majority, np.ones(counts.voters))} | fitted
    return Methods(names, counts, default, fitted)


def fit_graph_methods(
    first: Methods,
    total: Total,
    names: Names,
    settings: CrowdSettings,
    hubs: Callable[[csr_array], np.ndarray],
) -> Methods:
    """Giannoulakis's methods, on the same voters as the `first`, whose votes may now have been cleaned.

    `hubs` solves HITS on the graph of voters and tags.
    """
    voters, tags = len(names.voters), len(names.tags)
    shape = tags, tags + voters

    def ranking(score: Callable[..., np.ndarray], model: object, reliability: np.ndarray) -> Fitted:
        return Fitted(
            lambda batch: baselines.keep_by_threshold(batch, score(batch, model), settings), reliability
        )

    def fit(method: str) -> Fitted:
        match method:
            case "hits-plain":
                return ranking(baselines.hits, np.ones(voters), np.ones(voters))
            case "hits":
                ticks = total(baselines.count_ticks, (voters, tags))
                reliability = hubs(ticks.sign())  # an edge weighs 1, however often the tag was ticked
                return ranking(baselines.hits, reliability, reliability)
            case "folkrank":
                solved = FolkRank.solve(total(baselines.fold, shape), tags)
                return ranking(baselines.folkrank, solved, solved.baseline[tags:])
        return ranking(baselines.trust, first.counts.trust, first.counts.trust)

    wanted = [method for method in GRAPH_METHODS if method in settings.methods]
    too_large = None
    if "folkrank" in wanted:
        megabytes = ceil(most_bytes(total(baselines.folded_pairs, shape), *shape) / 1e6)
        if megabytes > settings.folkrank_mb:
            too_large = megabytes
            wanted.remove("folkrank")
    return Methods(names, first.counts, first.default, {method: fit(method) for method in wanted}, too_large)
