"""Which sense a tag has on its post, by the domains that the post's other tags point to.

#jaguar is a car beside #supercar and an animal beside #zoo. `Cues` depend only on the lexicon and on each
tag's own words, `Usage` only on the corpus, and `disambiguate` is a function of the two and of one post.
"""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_sizes
from tagmill.text.builtin_lists import listed, listed_lines, stated_kinds
from tagmill.text.domains import NO_REGION, OPPOSED, RELATED, SIGHTSEEING, Domain, domains
from tagmill.text.labels import HARDLY_VISIBLE
from tagmill.text.reading import TagReader
from tagmill.text.user_lists import is_listed

PADDING = ("stop", "filler", "platform")
CUE_LETTERS = 5  # a shorter word turns up by chance in a tag that is not understood
PHRASE_WORDS = 4  # a tag of so many words is a sentence, whose last noun is no head
MOST_CUES = 64  # of a post's tags that count as cues, which bounds the work on a very long list

CUE = 4.5  # log-odds, times the square root of the count of cues for or against a sense
RELATED_CUE, REGION_CUES = 0.3, 2.0  # what a related domain, and any places in the same region, count as
# For a piece that nothing supports: most, a scene before a noun (beachyoga), and a concrete noun after one.
UNSUPPORTED, UNSUPPORTED_SCENE, UNSUPPORTED_THING = -4.0, -1.5, -0.5
DOUBTFUL, LOWEST = -2.5, -7.0  # a label this doubtful implies nothing, and none is more so
SCENES = domains("land water sky wedding")
NAMESAKES = domains("wildlife plants people")
_TEAMS = Domain.TEAMS.value


class Part(IntEnum):
    """What a reading's word is to its tag."""

    WHOLE = 0  # all of it but padding: dog, dogsofinstagram
    DESCRIBED = 1  # after adjectives: the church of oldchurch
    HEAD = 2  # the watch of applewatch
    MODIFIER = 3  # its apple
    ADJECTIVE = 4  # the black of blackcat, which is as doubtful as the cat


class Cues(NamedTuple):
    """Sets of domains are the bits of integers."""

    # By tag
    points_to: np.ndarray
    rivals_of_tag: np.ndarray  # where the tag itself may mean something else, and so points to nothing
    region_of_tag: np.ndarray
    offsets: np.ndarray  # of its readings
    # By reading
    lemma: np.ndarray
    part: np.ndarray
    unsupported: np.ndarray  # its log-odds where nothing supports it
    own: np.ndarray  # the domains of the label
    related: np.ndarray
    rival: np.ndarray  # where the word names nothing of the kind
    opposed: np.ndarray  # likewise, but it takes two cues or a longer tag
    second: (
        np.ndarray
    )  # where it names another thing to be seen, so that the label is right and implies nothing
    region: np.ndarray  # where the word is a place

    @staticmethod
    def of(
        vocabulary: pa.Table, of_tag: Bags, names: pa.Array, is_piece: np.ndarray, reader: TagReader
    ) -> Cues:
        """`vocabulary` has each `tag` with its `words` and `visibility`; `of_tag` its places in `names`."""
        lexicon, tag, lemma = reader.lexicon, of_tag.rows, of_tag.ids
        words = vocabulary["words"].combine_chunks()
        spelled, word_tag = words.flatten().dictionary_encode(), pc.list_parent_indices(words).to_numpy()
        word, distinct = spelled.indices.to_numpy(), spelled.dictionary
        of_word, of_label = lexicon.domains_of(distinct), lexicon.domains_of(pc.utf8_lower(names))
        whole = lexicon.domains_of(pc.replace_substring(vocabulary["tag"], " ", ""))
        label_words = pc.count_substring_regex(names, "[ -]").to_numpy()[lemma] + 1
        part = _find_parts(
            Bags.of_sizes(list_sizes(words), word), distinct, of_tag, names, label_words, reader
        )
        part[~is_piece & (part != Part.ADJECTIVE)] = Part.WHOLE
        part[~is_piece & (of_tag.sizes[tag] == 1)] = Part.WHOLE

        # Where the label is the tag itself, or names nothing to be seen, there is no sense to choose.
        seen = lexicon.labels["visibility"].take(pc.index_in(pc.utf8_lower(names), lexicon.labels["name"]))
        is_thing = (seen.fill_null(0).to_numpy() >= HARDLY_VISIBLE)[lemma]

        def by_tag(tags: np.ndarray, sets: np.ndarray) -> np.ndarray:
            union, some = np.zeros(len(of_tag), np.int32), np.flatnonzero(sets)
            np.bitwise_or.at(union, tags[some], sets[some])
            return union

        # The words of a compound say nothing on their own: a hot dog is no pet.
        is_loose = (by_tag(tag, label_words > 1) == 0)[word_tag]
        is_meant = vocabulary["visibility"].is_valid().to_numpy()[word_tag]
        is_meant = is_loose & (is_meant | (pc.utf8_length(distinct).to_numpy() >= CUE_LETTERS)[word])
        word_cues = np.where(of_word["rival"] | of_word["figure"], 0, of_word["cue"])[word]
        points_to = whole["cue"] | by_tag(word_tag, word_cues * is_meant)
        points_to |= by_tag(tag, of_label["cue"][lemma] * (part == Part.WHOLE))
        region = np.zeros(len(of_tag), np.int32)
        in_place = is_listed(vocabulary["kind"], ["place"])[word_tag] & (of_word["region"] > 0)[word]
        region[word_tag[in_place]] = of_word["region"][word[in_place]]
        region = np.where(whole["region"], whole["region"], region)

        own, is_whole = of_label["own"][lemma], part == Part.WHOLE
        # A plural can have rivals that its singular lacks: the Suns.
        rival, figure = (
            of_label[name][lemma] | by_tag(word_tag, of_word[name][word] * is_loose)[tag] * is_whole
            for name in ("rival", "figure")
        )
        is_animal = own & Domain.WILDLIFE.value > 0
        opposed = figure | _union(OPPOSED, own) * (~is_whole | is_animal)
        is_role = (own == Domain.PEOPLE.value) & ~is_listed(names, [*stated_kinds(), "person"])[lemma]
        second = of_label["second"][lemma] | Domain.FOOD.value * is_animal | OPPOSED[Domain.PEOPLE] * is_role
        # Places are named after living things, so a landscape is no sign of the animal in antelopecanyon.
        related = _union(RELATED, own) * ((part != Part.MODIFIER) | (own & NAMESAKES == 0))
        sets = (own, related & ~rival, rival * is_thing, (opposed & ~own) * is_thing, second)
        is_concrete = (of_label["is_concrete"][lemma] > 0) & ~is_animal
        unsupported = np.select(
            [
                ~is_thing | ~np.isin(part, (Part.HEAD, Part.MODIFIER)),
                (part == Part.HEAD) & is_concrete,
                own & SCENES > 0,
            ],
            [0, UNSUPPORTED_THING, UNSUPPORTED_SCENE],
            UNSUPPORTED,
        )
        return Cues(
            points_to.astype(np.int32),
            by_tag(tag, rival),
            region,
            of_tag.offsets,
            lemma,
            part,
            unsupported.astype(np.float32),
            *(each.astype(np.int32) for each in sets),
            whole["region"][tag] * is_thing,
        )

    def as_places(self, readings: np.ndarray) -> Cues:
        """These cues, but a place's name is no rival sense of the readings in the mask."""
        rival = np.where(readings, self.rival & ~SIGHTSEEING, self.rival)
        return self._replace(rival=rival, region=np.where(readings, NO_REGION, self.region).astype(np.int32))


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

    odds: (
        np.ndarray
    )  # log-odds: 0 where there is no doubt, and below where the tag likely means something else
    implies: np.ndarray  # whether it is meant in the sense that implies broader labels


def disambiguate(tag_ids: Bags, cues: Cues, usage: Usage) -> Senses:
    use, reading, size, (own, related, plain, rival, second) = _count(tag_ids, cues, usage.doubt)
    doubt = usage.doubt[reading] * (cues.own[reading] != 0)  # no post can favour a label that has no domain
    support = np.sqrt(own + RELATED_CUE * related)
    odds = CUE * np.minimum(support - np.sqrt(rival + doubt), 0)
    # A tag's first reading is its last noun. It is likely part of a name if a word before it is: tigerwoods.
    first_use = use - (reading - cues.offsets[np.searchsorted(cues.offsets, reading, "right") - 1])
    is_in_name = np.isin(use, first_use[(odds < DOUBTFUL) & (use != first_use)]) & (
        cues.unsupported[reading] < 0
    )
    lacking = 1 - np.minimum(own + plain + related / 2 + usage.support[reading], 1)
    odds += np.where(is_in_name, UNSUPPORTED, cues.unsupported[reading]) * lacking

    label, implies = np.zeros(size, np.float32), np.ones(size, bool)
    label[use] = np.maximum(odds, LOWEST).round(2) + 0  # no -0
    implies[use] = (second <= own) & (odds > DOUBTFUL)
    is_adjective = cues.part[reading] == Part.ADJECTIVE
    label[use[is_adjective]] = label[first_use[is_adjective]]
    return Senses(label, implies)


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


def _find_parts(
    words: Bags, distinct: pa.Array, of_tag: Bags, names: pa.Array, label_words: np.ndarray, reader: TagReader
) -> np.ndarray:
    """By reading, a Part. `words` are each tag's, as places in `distinct`."""

    def are_adjectives(spelled: pa.Array) -> np.ndarray:
        is_colour = is_listed(spelled, listed_lines("seen")[0])
        return is_colour | (reader.lexicon.domains_of(spelled)["is_adjective"] > 0)

    tag, lemma = of_tag.rows, of_tag.ids
    telling = words.keep(~is_listed(distinct, frozenset().union(*map(listed, PADDING)))[words.ids])
    is_phrase = words.sizes[tag] >= PHRASE_WORDS + label_words - 1
    cut = np.flatnonzero(telling.sizes[tag] > label_words)
    last, places = np.unique(telling.ids[telling.offsets[tag[cut] + 1] - 1], return_inverse=True)
    last_labels = pc.list_element(reader.read(distinct.take(last))["labels"], 0).take(places)
    is_last = np.asarray(pc.equal(last_labels, names.take(lemma[cut]))) | (label_words[cut] > 1)
    part = np.full(len(tag), Part.WHOLE, np.uint8)
    others = telling.keep(~are_adjectives(distinct)[telling.ids]).sizes[tag[cut]] - label_words[cut]
    part[cut] = np.select([~is_last | is_phrase[cut], others > 0], [Part.MODIFIER, Part.HEAD], Part.DESCRIBED)
    describes = are_adjectives(names)[lemma]
    part[describes & ~describes[of_tag.offsets[tag]] & (part == Part.MODIFIER)] = Part.ADJECTIVE
    return part


def _union(table: dict[Domain, int], sets: np.ndarray) -> np.ndarray:
    """For each set of domains, the union of what the table gives for its members."""
    distinct, places = np.unique(sets, return_inverse=True)
    unions = [
        np.bitwise_or.reduce([0, *(table.get(one, 0) for one in Domain(int(each)))]) for each in distinct
    ]
    return np.array(unions, np.int32)[places]
