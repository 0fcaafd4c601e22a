"""Which sense a tag has on its post, by the domains that the post's other tags point to.

#jaguar is a car beside #supercar and an animal beside #zoo. `Cues` depend only on the lexicon and on each
tag's own words, `Usage` only on the corpus, and `disambiguate` is a function of the two and of one post.
"""

from __future__ import annotations

from typing import NamedTuple

import numba
import numpy as np
import pyarrow as pa

from tagmill.algorithms.bags import Bags
from tagmill.features.labels.cues import UNSUPPORTED, USUAL, Cues, Part
from tagmill.text.domains import NO_REGION, Domain
from tagmill.text.false_friends import settle
from tagmill.text.languages import NO_LANGUAGE

MOST_CUES = 64  # of a post's tags that count as cues, which bounds the work on a very long list

CUE = 4.5  # log-odds, times the square root of the count of cues for or against a sense
RELATED_CUE, REGION_CUES = 0.3, 2.0  # what a related domain, and any places in the same region, count as
DOUBTFUL, LOWEST = -2.5, -7.0  # a label this doubtful implies nothing, and none is more so
_TEAMS = Domain.TEAMS.value


class Usage(NamedTuple):
    """By reading: what its posts say of it, for a post that says little."""

    doubt: np.ndarray  # counts as so many cues for a rival sense
    support: np.ndarray  # from 0 to 1, for a piece of a tag

    @staticmethod
    def unknown(readings: int) -> Usage:
        return Usage(np.zeros(readings, np.float32), np.zeros(readings, np.float32))

    @staticmethod
    def of(counts: np.ndarray) -> Usage:
        """From the sum of `count_usage` over a corpus."""
        uses, wins, losses, supported = counts
        doubt = 2 * np.maximum(losses - wins - 1, 0) / (uses + 1)
        support = np.minimum(2 * np.maximum(supported - 1, 0) / (uses + 1), 1)
        return Usage(doubt.astype(np.float32), support.astype(np.float32))


class Senses(NamedTuple):
    """For each reading of each tag of each post."""

    odds: np.ndarray  # log-odds: 0 where there is no doubt, and below where another sense is likelier
    implies: np.ndarray  # whether it is meant in the sense that implies broader labels

    def refuted(self, post: np.ndarray, lemma: np.ndarray, implies: Bags, posts: int) -> Bags:
        """By post, what its words would imply in the sense that they do not have there.

        A corpus full of Tigers and Lions seems to say that football goes with animals.
        """
        doubted = np.flatnonzero(~self.implies)
        source, places = implies.spread_out(lemma[doubted])
        return Bags.of_pairs(post[doubted[source]], implies.ids[places], posts)

    def without_other_senses(self, words: Bags, post: np.ndarray, word: np.ndarray) -> Bags:
        """Each post's `words` but those in another sense. `post` and `word` are by use; -1 is no word."""
        doubted = np.flatnonzero((self.odds <= DOUBTFUL) & (word >= 0))
        if not len(doubted):
            return words
        pairs = Bags.of_pairs(post[doubted], word[doubted], len(words))
        return words.keep(~pairs.holds(words.rows, words.ids))


def disambiguate(tag_ids: Bags, cues: Cues, usage: Usage) -> Senses:
    use, reading, size, (own, related, plain, rival, second) = _count(tag_ids, cues, usage.doubt)
    # The corpus decides where the post does not. It cannot for a label with no domain, which no post favours.
    doubt = usage.doubt[reading] * ((own == 0) & (cues.own[reading] != 0))
    support = np.sqrt(own + RELATED_CUE * related)
    odds = CUE * np.minimum(support - np.sqrt(rival + doubt), 0)
    # A tag's first reading is its last noun. It is likely part of a name if a word before it is: tigerwoods.
    first_use = use - (reading - cues.offsets[np.searchsorted(cues.offsets, reading, "right") - 1])
    follows_name = np.zeros(size, bool)
    follows_name[first_use[(odds < DOUBTFUL) & (use != first_use)]] = True
    is_in_name = follows_name[use] & (cues.unsupported[reading] < 0)
    lacking = 1 - np.minimum(own + plain + related / 2 + usage.support[reading], 1)
    odds += np.where(is_in_name, UNSUPPORTED, cues.unsupported[reading]) * lacking

    label, implies = np.zeros(size, np.float32), np.ones(size, bool)
    label[use] = np.maximum(odds, LOWEST).round(2) + 0  # no -0
    implies[use] = (second <= own) & (odds > DOUBTFUL)
    is_adjective = cues.part[reading] == Part.ADJECTIVE
    label[use[is_adjective]] = label[first_use[is_adjective]]
    mistaken = _in_other_languages(tag_ids, cues)
    label[mistaken], implies[mistaken] = LOWEST, False
    return Senses(label, implies)


def _in_other_languages(tag_ids: Bags, cues: Cues) -> np.ndarray:
    """The uses that read a false friend in another language than its post's."""
    places, language = settle(tag_ids, cues.spoken, cues.false_friend_in)
    if not len(places):
        return places
    sizes = cues.offsets[tag_ids.ids + 1] - cues.offsets[tag_ids.ids]
    friend, reading = Bags(cues.offsets, cues.lemma).spread_out(tag_ids.ids[places])
    use = (np.cumsum(sizes) - sizes - cues.offsets[tag_ids.ids])[places[friend]] + reading
    meant, wanted = cues.meant_in[reading], np.where(language == NO_LANGUAGE, USUAL, language)[friend]
    return use[(meant != 0) & (meant >> wanted & 1 == 0)]


def count_usage(posts: pa.Table, cues: Cues) -> np.ndarray:
    """By reading: its posts, those that favour its sense and a rival, and those that support it at all."""
    tag_ids, size = Bags.from_arrow(posts["tag_ids"]), len(cues.lemma)
    everywhere = np.ones(size, np.float32)
    _, reading, _, (own, related, plain, rival, _) = _count(tag_ids, cues, everywhere)
    support = own + RELATED_CUE * related
    found = (reading, reading[support > rival], reading[rival > support], reading[own + plain > 0])
    return np.stack([np.bincount(each, minlength=size) for each in found])


def _count(tag_ids: Bags, cues: Cues, doubt: np.ndarray) -> tuple[np.ndarray, np.ndarray, int, np.ndarray]:
    """The doubtful uses with their readings, the number of all uses, and five counts of cues for each."""
    size = int((cues.offsets[tag_ids.ids + 1] - cues.offsets[tag_ids.ids]).sum())
    use, reading, counts = _count_cues(tag_ids.offsets, tag_ids.ids, size, cues, doubt)
    return use, reading, size, counts.T


@numba.njit(cache=True)
def _count_cues(
    offsets: np.ndarray, tags: np.ndarray, size: int, cues: Cues, doubt: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    uses, readings, counts = (
        np.empty(size, np.int64),
        np.empty(size, np.int64),
        np.empty((size, 5), np.float32),
    )
    pointed_to = np.empty(MOST_CUES, np.int32)
    use = found = 0
    for post in range(len(offsets) - 1):
        start, end = offsets[post], offsets[post + 1]
        context, present = tags[start : min(end, start + MOST_CUES)], 0
        for tag in context:
            present |= cues.points_to[tag]
        for other, tag in enumerate(context):
            is_in_doubt = cues.rivals_of_tag[tag] & present & ~cues.points_to[tag]
            pointed_to[other] = 0 if is_in_doubt else cues.points_to[tag]
        for tag in tags[start:end]:
            for reading in range(cues.offsets[tag], cues.offsets[tag + 1]):
                against = cues.rival[reading] | cues.opposed[reading] | cues.second[reading]
                is_open = (
                    cues.unsupported[reading] or cues.part[reading] == Part.ADJECTIVE or cues.region[reading]
                )
                if is_open or against & present or (against and doubt[reading]):
                    uses[found], readings[found] = use, reading
                    counts[found] = _weigh(tag, reading, context, pointed_to, cues)
                    found += 1
                use += 1
    return uses[:found], readings[:found], counts[:found]


@numba.njit(cache=True, inline="always")
def _weigh(
    tag: int, reading: int, context: np.ndarray, pointed_to: np.ndarray, cues: Cues
) -> tuple[float, float, float, float, float]:
    """The tags that point to the label's own and related domains, say it whole, and point to rivals."""
    own = related = plain = rival = opposed = second = 0.0
    is_in_region = False
    for place in range(len(context)):
        other, pointed = context[place], pointed_to[place]
        is_near = cues.region[reading] != NO_REGION and cues.region_of_tag[other] == cues.region[reading]
        for theirs in range(cues.offsets[other], cues.offsets[other + 1]):
            if cues.lemma[theirs] == cues.lemma[reading]:
                # A word is no cue for itself, but the rest of its tag is: tigersfootball.
                pointed = cues.points_to[other] & ~cues.own[reading]
                is_near = False
                plain += other != tag and cues.part[theirs] <= Part.DESCRIBED
        is_in_region |= is_near
        if pointed & cues.rival[reading]:
            rival += 1
        elif pointed & cues.own[reading]:
            own += 1
        elif pointed & cues.opposed[reading]:
            opposed += 2 if pointed & cues.opposed[reading] & _TEAMS else 1
        elif pointed & cues.related[reading]:
            related += 1
        second += (pointed & cues.second[reading]) != 0
    if not own:
        rival += opposed if cues.part[reading] >= Part.HEAD else max(opposed - 1, 0)
    return own, related, plain, rival + REGION_CUES * is_in_region, second
