"""Votes cleaned as hashtags are: split, spell-checked and lemmatised, without stop words and bait.

`ballots` keeps what voters gave, so a change to the user's word lists reaches every vote.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_sizes, pair_keys
from tagmill.readers.ballots import LISTS
from tagmill.text.builtin_lists import listed
from tagmill.text.labels import SENSITIVE
from tagmill.text.reading import TagReader

FEWEST_BYTES = 3  # two letters are seldom a word, but one Chinese character is


@dataclass(frozen=True)
class VoteWords:
    """The words of every distinct vote."""

    texts: pa.Array  # the votes and their words, sorted
    words: Bags  # of each text. A word that is no vote has only itself

    @staticmethod
    def of(votes: pa.Array, reader: TagReader) -> VoteWords:
        read = reader.read(votes)
        found = pc.list_flatten(read["labels"]).combine_chunks()
        texts = pa.concat_arrays([votes, found]).unique().sort()
        words = Bags.from_text(read["labels"], texts)
        is_ruled_out = np.asarray(pc.is_in(read["kind"], pa.array(["bait", SENSITIVE])))[words.rows]
        is_stop = np.asarray(pc.is_in(found, pa.array(listed("stop"))))
        words = words.keep(~is_ruled_out & ~is_stop & (np.asarray(pc.binary_length(found)) >= FEWEST_BYTES))
        places = pc.index_in(votes, texts).to_numpy()
        others = np.setdiff1d(np.arange(len(texts)), places)
        pairs = np.append(places[words.rows], others), np.append(words.ids, others)
        return VoteWords(texts, Bags.of_pairs(*pairs, len(texts)))

    def are_mostly_words(self, votes: pa.Array) -> bool:
        """False where cleaning would drop most of them, as it does class codes such as 0 and 1."""
        return bool(np.mean(self.words.sizes[pc.index_in(votes, self.texts).to_numpy()] > 0) > 0.5)

    def every_vote(self, ballots: pa.Table, clean_ticks: bool) -> pa.Table:
        """The ballots with all their own words as ticks. A word counts once for a voter and post."""
        lists = {name: Bags.from_text(ballots[name], self.texts) for name in LISTS}
        if clean_ticks:
            lists = {name: bags.translate(self.words) for name, bags in lists.items()}
            return self._with_ticks(ballots, lists, lists["own_words"])
        return self._with_ticks(ballots, lists, _union(*self._own_words(lists)))

    def agreed_votes(self, ballots: pa.Table) -> pa.Table:
        """The ballots with an own word as a tick where it was on offer, or where two voters gave it.

        Nobody else was asked about a new word, so nobody can outvote it. A check question takes none.
        """
        lists = {name: Bags.from_text(ballots[name], self.texts) for name in LISTS}
        on_offer, new = self._own_words(lists)
        posts = ballots["post_id"].combine_chunks().dictionary_encode().indices.to_numpy()
        given = _union(lists["ticked"], on_offer, new)
        pairs, voters = np.unique(pair_keys(posts[given.rows], given.ids), return_counts=True)
        is_agreed = np.isin(pair_keys(posts[new.rows], new.ids), pairs[voters > 1])
        agreed = new.keep(is_agreed & (list_sizes(ballots["expected"]) == 0)[new.rows])
        return self._with_ticks(ballots, lists, _union(on_offer, agreed))

    def _own_words(self, lists: dict[str, Bags]) -> tuple[Bags, Bags]:
        """The offered tags that the own words name, as `puppies` names #puppy, and the other own words."""
        own, offered = lists["own_words"].translate(self.words), _union(lists["offered"], lists["ticked"])
        offered = offered.keep(self.words.sizes[offered.ids] == 1)
        its_word = self.words.ids[self.words.offsets[offered.ids]]
        is_offered = Bags.of_pairs(offered.rows, its_word, len(own)).holds(own.rows, own.ids)
        return offered.keep(own.holds(offered.rows, its_word)), own.keep(~is_offered)

    def _with_ticks(self, ballots: pa.Table, lists: dict[str, Bags], added: Bags) -> pa.Table:
        # A word that a voter wrote in was theirs to tick. A ballot that lists no offers had them all.
        offered = _union(lists["offered"], added.keep((lists["offered"].sizes > 0)[added.rows]))
        changed = lists | {"ticked": _union(lists["ticked"], added), "offered": offered}
        columns = {name: bags.to_arrow(self.texts.take(bags.ids)) for name, bags in changed.items()}
        return pa.table({name: columns.get(name, ballots[name]) for name in ballots.column_names})


def distinct_votes(ballots: pa.Table, *columns: str) -> pa.Array:
    lists = [pc.list_flatten(ballots[name]).unique() for name in columns]
    return pa.chunked_array(lists, pa.string()).unique()


def _union(*parts: Bags) -> Bags:
    rows, ids = (np.concatenate([getattr(part, name) for part in parts]) for name in ("rows", "ids"))
    return Bags.of_pairs(rows, ids, len(parts[0]))
