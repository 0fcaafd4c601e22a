"""The ballots on some posts, as the flat arrays that every method reads.

An *option* is a post and a tag that was ticked or offered for it. Nothing here has a place for a voter
and a post that they did not judge, nor for a tag that nobody named.
"""

from __future__ import annotations

from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, pair_keys
from tagmill.features.crowd.rates import add_up, ratio, summable
from tagmill.features.crowd.voter_keys import voter_keys

CHECK_LOG_ODDS = 2.0  # a check question's answer is itself an estimate, so a few voters can overturn it


@dataclass(frozen=True)
class BallotBatch:
    """Ballots are in order of post and voter, options of post and tag, and ticks of ballot and tag."""

    post_ids: pa.Array
    ballot_post: np.ndarray
    ballot_voter: np.ndarray
    ballot_trust: np.ndarray  # NaN where the platform gives none
    option_post: np.ndarray
    option_tag: np.ndarray
    check_log_odds: np.ndarray  # what a check question's answer adds to the option's log odds
    tick_ballot: np.ndarray
    tick_option: np.ndarray
    offer_ballot: np.ndarray
    offer_option: np.ndarray
    # These follow from the above, and are kept because every pass over the votes needs them.
    tick_voter: np.ndarray
    tick_tag: np.ndarray
    tick_share: np.ndarray  # 1 / the ticks on its ballot
    tick_starts: np.ndarray  # where each post's ticks start

    @staticmethod
    def of(numbered: pa.Table) -> BallotBatch:
        """From `number_ballots`' rows, which must be all those of their posts."""
        coded = numbered["post_id"].combine_chunks().dictionary_encode()
        posts, voters = coded.indices.to_numpy(), numbered["voter"].to_numpy()
        order = np.argsort(pair_keys(posts, voters), kind="stable")
        posts, voters = posts[order], voters[order]
        lists = [Bags.from_arrow(numbered[name].take(order)) for name in ("ticked", "offered", "expected")]
        ticked, offered, _ = lists
        keys = [pair_keys(posts[bags.rows], bags.ids) for bags in lists]
        options, places = np.unique(np.concatenate(keys), return_inverse=True)
        ticks, offers, answers = np.split(places.astype(np.int32), np.cumsum([len(key) for key in keys[:2]]))
        option_post = (options >> 32).astype(np.int32)
        log_odds = np.where(np.isin(option_post, option_post[answers]), -CHECK_LOG_ODDS, 0).astype(np.float32)
        log_odds[answers] = CHECK_LOG_ODDS
        tick_ballot = ticked.rows
        return BallotBatch(
            post_ids=coded.dictionary,
            ballot_post=posts,
            ballot_voter=voters,
            ballot_trust=numbered["trust"].to_numpy()[order],
            option_post=option_post,
            option_tag=options.astype(np.int32),
            check_log_odds=log_odds,
            tick_ballot=tick_ballot,
            tick_option=ticks,
            offer_ballot=offered.rows,
            offer_option=offers,
            tick_voter=voters[tick_ballot],
            tick_tag=ticked.ids,
            tick_share=summable(1 / ticked.sizes[tick_ballot], bits=10),
            tick_starts=ticked.offsets[np.searchsorted(posts, np.arange(len(coded.dictionary) + 1))],
        )

    def packed(self) -> pa.Table:
        """As a table of one row, which a mapped file gives back without a copy."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return pa.table({name: pa.LargeListArray.from_arrays([0, len(a)], a) for name, a in arrays.items()})

    @staticmethod
    def unpacked(table: pa.Table) -> BallotBatch:
        post_ids, *numbers = (column.chunk(0).values for column in table.columns)
        return BallotBatch(post_ids, *(array.to_numpy() for array in numbers))

    def by_post(self, of_options: np.ndarray) -> np.ndarray:
        """For each post, the sum over its options."""
        return add_up(self.option_post, of_options, len(self.post_ids))

    def by_option(self, of_ticks: np.ndarray | None = None) -> np.ndarray:
        """For each option, the sum over its ticks, or their number."""
        return add_up(self.tick_option, of_ticks, len(self.option_post))

    def shown(self, of_ballots: np.ndarray) -> np.ndarray:
        """For each option, the sum over the ballots that had it. One that lists no offers had them all."""
        unlisted = add_up(self.ballot_post, of_ballots * self.unlisted(), len(self.post_ids))
        listed = add_up(self.offer_option, of_ballots[self.offer_ballot], len(self.option_post))
        return unlisted[self.option_post] + listed

    def seen(self, of_options: np.ndarray) -> np.ndarray:
        """For each ballot, the sum over the options that it had."""
        listed = add_up(self.offer_ballot, of_options[self.offer_option], len(self.ballot_post))
        return listed + self.by_post(of_options)[self.ballot_post] * self.unlisted()

    def unlisted(self) -> np.ndarray:
        unlisted = np.ones(len(self.ballot_post), bool)
        unlisted[self.offer_ballot] = False
        return unlisted

    def shares(self, scores: np.ndarray) -> np.ndarray:
        """The options' scores, scaled to sum to 1 on each post that has any."""
        return ratio(scores, self.by_post(scores)[self.option_post])

    def best(self, scores: np.ndarray) -> np.ndarray:
        """Which option leads on each post; of equals, the first by name."""
        starts = np.flatnonzero(np.diff(self.option_post, prepend=-1))
        highest = np.repeat(np.maximum.reduceat(scores, starts), np.diff(starts, append=len(scores)))
        leaders = np.flatnonzero(scores == highest)
        best = np.zeros(len(scores), bool)
        best[leaders[np.diff(self.option_post[leaders], prepend=-1) > 0]] = True
        return best

    def ranks(self, scores: np.ndarray) -> np.ndarray:
        """Each option's place on its post, from 0; equals go by name."""
        places = np.empty(len(scores), np.int64)
        places[np.lexsort((-scores, self.option_post))] = np.arange(len(scores))
        return places - np.searchsorted(self.option_post, self.option_post)


def number_ballots(ballots: pa.Table, voters: pa.Array, tags: pa.Array) -> pa.Table:
    """Rows of `ballots`, with voters and tags as their places in these lists."""
    lists = {
        name: Bags.from_text(ballots[name], tags).to_arrow() for name in ("ticked", "offered", "expected")
    }
    voter = pc.index_in(voter_keys(ballots), voters)
    return pa.table({"post_id": ballots["post_id"], "voter": voter, "trust": ballots["trust"], **lists})
