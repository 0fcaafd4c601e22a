"""What the lexicon says of each tag's senses, and of the domains that it points to. No corpus is involved."""

from __future__ import annotations

from enum import IntEnum
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_sizes
from tagmill.text.builtin_lists import listed, listed_lines, stated_kinds
from tagmill.text.domains import NO_REGION, OPPOSED, RELATED, SIGHTSEEING, Domain, domains
from tagmill.text.labels import HARDLY_VISIBLE
from tagmill.text.languages import LANGUAGES, from_codes, members
from tagmill.text.reading import TagReader
from tagmill.text.user_lists import is_listed

PADDING = ("stop", "filler", "platform")
OBJECTS = ("it", "the", "your", "my", "this", "that", "me")  # after a verb: shipit, rocktheday
CUE_LETTERS = 5  # a shorter word turns up by chance in a tag that is not understood
PHRASE_WORDS = 4  # a tag of so many words is a sentence, whose last noun is no head
# For a piece that nothing supports: most, a scene before a noun (beachyoga), and a concrete noun after one.
UNSUPPORTED, UNSUPPORTED_SCENE, UNSUPPORTED_THING = -4.0, -1.5, -0.5
SCENES = domains("land water sky wedding")
USUAL = len(LANGUAGES)  # stands for the language of a post whose tags do not tell it
NAMESAKES = domains("wildlife plants people")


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
    spoken: np.ndarray  # the set of languages that it may be in
    false_friend_in: np.ndarray  # those among which its post must choose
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
    meant_in: np.ndarray  # the languages in which a false friend has this label, and USUAL; 0 for other tags

    @staticmethod
    def of(
        vocabulary: pa.Table, of_tag: Bags, names: pa.Array, is_piece: np.ndarray, reader: TagReader
    ) -> Cues:
        """`vocabulary` has each `tag` with its `words` and `visibility`; `of_tag` its places in `names`."""
        lexicon, tag, lemma = reader.lexicon, of_tag.rows, of_tag.ids
        words = in_english(vocabulary)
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

        # Where the label is an unknown tag, or names nothing to be seen, there is no sense to choose.
        seen = lexicon.labels_of(pc.utf8_lower(names), "visibility")
        is_thing = (seen.fill_null(0).to_numpy() >= HARDLY_VISIBLE)[lemma]
        is_thing |= of_label["rival"][lemma] != 0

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
        is_animal = own & domains("wildlife pets") == Domain.WILDLIFE.value
        opposed = figure | _union(OPPOSED, own) * (~is_whole | is_animal)
        is_role = (own == Domain.PEOPLE.value) & ~is_listed(names, [*stated_kinds(), "person"])[lemma]
        second = of_label["second"][lemma] | Domain.FOOD.value * is_animal | OPPOSED[Domain.PEOPLE] * is_role
        # Places are named after living things, so a landscape is no sign of the animal in antelopecanyon.
        related = _union(RELATED, own) * ((part != Part.MODIFIER) | (own & NAMESAKES == 0))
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
        # Beside a place or another scene, a scene is meant: weddingbali, sunsetonthebeach.
        is_scene = unsupported == UNSUPPORTED_SCENE
        beside = np.flatnonzero(by_tag(tag, is_scene)[word_tag] & (of_word["own"] & SCENES == 0)[word])
        is_other = ~_are_places_or_padding(distinct.take(word[beside]), reader)
        unsupported[is_scene & (by_tag(word_tag[beside], is_other) == 0)[tag]] = 0
        candidates = lexicon.false_friends.languages_of(vocabulary["tag"])
        meant_in = _meant_in(vocabulary, candidates, of_tag, names, reader)
        # A false friend with several meanings is no cue, or each would count against the others.
        points_to[tag[(meant_in != 0) & (meant_in != by_tag(tag, meant_in)[tag])]] = 0
        return Cues(
            points_to.astype(np.int32),
            by_tag(tag, rival),
            region,
            from_codes(vocabulary["languages"]),
            candidates,
            of_tag.offsets,
            lemma,
            part,
            unsupported.astype(np.float32),
            own,
            related & ~rival,
            rival * is_thing,
            (opposed & ~own) * is_thing,
            second.astype(np.int32),
            whole["region"][tag] * is_thing,
            meant_in,
        )

    def as_places(self, readings: np.ndarray) -> Cues:
        """These cues, but a place's name is no rival sense of the readings in the mask."""
        rival = np.where(readings, self.rival & ~SIGHTSEEING, self.rival)
        return self._replace(rival=rival, region=np.where(readings, NO_REGION, self.region).astype(np.int32))


def in_english(vocabulary: pa.Table) -> pa.ListArray:
    """Each tag's words, or those of its translation."""
    translated = pc.split_pattern(vocabulary["english"], " ")
    words = vocabulary["words"]
    return pc.coalesce(translated.cast(words.type), words).combine_chunks()


def _are_places_or_padding(words: pa.Array, reader: TagReader) -> np.ndarray:
    spelled = words.dictionary_encode()
    is_place = is_listed(reader.read(spelled.dictionary)["kind"], ["place"])
    return (is_place | _are_padding(spelled.dictionary))[spelled.indices.to_numpy()]


def _are_padding(words: pa.Array) -> np.ndarray:
    return is_listed(words, frozenset().union(*map(listed, PADDING)))


def _meant_in(
    vocabulary: pa.Table, candidates: np.ndarray, of_tag: Bags, names: pa.Array, reader: TagReader
) -> np.ndarray:
    meant, readings = np.zeros(len(of_tag.ids), np.int32), np.flatnonzero(candidates[of_tag.rows])
    if len(readings):
        tags, lemmas = of_tag.rows[readings], names.take(of_tag.ids[readings])
        row, language = np.nonzero(members(candidates[tags]))
        labels = reader.read(vocabulary["tag"].take(tags[row]), languages=language)["labels"]
        is_meant = np.asarray(pc.equal(pc.list_element(labels, 0), lemmas.take(row)))
        np.bitwise_or.at(meant, readings[row[is_meant]], 1 << language[is_meant].astype(np.int32))
        is_usual = np.asarray(pc.equal(pc.list_element(vocabulary["labels"].take(tags), 0), lemmas))
        meant[readings[is_usual & (meant[readings] > 0)]] |= 1 << USUAL
    return meant


def _find_parts(
    words: Bags, distinct: pa.Array, of_tag: Bags, names: pa.Array, label_words: np.ndarray, reader: TagReader
) -> np.ndarray:
    """By reading, a Part. `words` are each tag's, as places in `distinct`."""

    def are_adjectives(spelled: pa.Array) -> np.ndarray:
        is_colour = is_listed(spelled, listed_lines("seen")[0])
        return is_colour | (reader.lexicon.domains_of(spelled)["is_adjective"] > 0)

    tag, lemma = of_tag.rows, of_tag.ids
    is_telling = ~_are_padding(distinct)
    telling = words.keep(is_telling[words.ids])
    is_phrase = words.sizes[tag] >= PHRASE_WORDS + label_words - 1
    cut = np.flatnonzero(telling.sizes[tag] > label_words)
    last, places = np.unique(telling.ids[telling.offsets[tag[cut] + 1] - 1], return_inverse=True)
    last_labels = pc.list_element(reader.read(distinct.take(last))["labels"], 0).take(places)
    is_last = np.asarray(pc.equal(last_labels, names.take(lemma[cut]))) | (label_words[cut] > 1)
    part = np.full(len(tag), Part.WHOLE, np.uint8)
    others = telling.keep(~are_adjectives(distinct)[telling.ids]).sizes[tag[cut]] - label_words[cut]
    part[cut] = np.select([~is_last | is_phrase[cut], others > 0], [Part.MODIFIER, Part.HEAD], Part.DESCRIBED)
    several = np.flatnonzero(words.sizes > 1)
    commands = several[is_listed(distinct, OBJECTS)[words.ids[words.offsets[several] + 1]]]
    has_verb = np.zeros(len(words), bool)
    has_verb[commands[is_telling[words.ids[words.offsets[commands]]]]] = True
    part[has_verb[tag] & (part == Part.WHOLE)] = Part.MODIFIER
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
