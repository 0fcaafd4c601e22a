"""Finds each tag's language and its words in that language, and puts the words into English."""

from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from tagmill.algorithms.jit import compile_from_now_on, kernel
from tagmill.text.labels import CHANCE_SIZE, UNDERSTOOD
from tagmill.text.languages import ENGLISH, HEAD_FIRST, LANGUAGES, NO_LANGUAGE
from tagmill.text.pieces import Pieces
from tagmill.text.strings import DIGITS, Strings, offsets_of
from tagmill.text.trie import INTERPRETED_BYTES, NO_CUT, UNKNOWN, Trie

# Costs are about -log10 of a probability, as in `splitter`.
UNKNOWN_RUN, UNKNOWN_LETTER, UNKNOWN_SYLLABLE, NUMBER = 6.0, 0.7, 8.0, 3.0
INNER_CUT = 1.0  # between two letters
OTHER_LANGUAGE = 1.0  # for a language that the corpus is not mostly in
AS_LIKELY = 1.5  # the tag may also be in any language that costs at most this much more
CHANCE_LETTERS = 3  # a word this short turns up by chance in one that was cut because it is unknown
FIRST_UNSPACED_BYTE = 0xE3  # UTF-8 starts kana, Chinese characters and Hangul with this byte or a higher one
_HEAD_FIRST = np.isin(LANGUAGES, HEAD_FIRST)
_EMOJI = regex.compile(r"\p{Regional_Indicator}{2}|.(?:\p{Emoji_Modifier}?\u200d.)*")


class Meaning(IntEnum):
    """What is known of a word."""

    UNKNOWN = 0
    NAME = 1
    UNTRANSLATED = 2
    STOP = 3
    TRANSLATED = 4
    TELLING = 5  # visible, bait, sensitive or a negation, whatever else is in the tag
    PLACE = 6


class Words(NamedTuple):
    """A row for each key of the trie in each language that has it, and a last one for the unknown."""

    language: np.ndarray  # an English word may stand in a tag of any language
    cost: np.ndarray
    is_phrase: np.ndarray
    is_foreign: np.ndarray  # English has no such word
    meaning: np.ndarray
    gloss: np.ndarray


class Translation(NamedTuple):
    """Of the tags at `places`, which are those that are not in English."""

    places: np.ndarray
    words: pa.ListArray  # null where the split is not to be trusted
    english: pa.StringArray  # null where the tag cannot be translated surely
    languages: np.ndarray  # the set of those that it may be in


class Translator:
    """The tables of `lexicon_builder/translations.py`."""

    def __init__(self, tables: dict[str, pa.RecordBatch]) -> None:
        nodes, words = tables["nodes"], tables["words"]
        self.trie = Trie.of({name: _as_numpy(nodes[name]) for name in nodes.schema.names})
        self.first_word = offsets_of(_as_numpy(tables["keys"]["words"]))
        self.words = Words(*(_as_numpy(words[name]) for name in Words._fields))
        self.glosses = tables["glosses"]["english"]
        self._emoji = tables["emoji"]

    def translate(self, written: Strings, english_costs: np.ndarray, usual_language: int) -> Translation:
        """`english_costs` are those of the tags' best splits in English."""
        runs = Pieces.runs_of(written.lower())
        priors = np.where(np.arange(len(LANGUAGES)) == usual_language, 0, OTHER_LANGUAGE)
        pieces, language, languages = self._split(runs, english_costs, priors)
        meaning, letters = self.words.meaning[pieces.entries], _count_letters(pieces.strings)
        first_bytes = pieces.strings.text[pieces.strings.offsets[:-1]]
        meaning[DIGITS[first_bytes]] = Meaning.STOP
        is_unspaced = first_bytes >= FIRST_UNSPACED_BYTE
        starts_run = runs.strings.first_bytes()[pieces.strings.offsets[:-1]]
        is_cut = ~starts_run | pieces.of_next(~starts_run)
        is_short = letters <= np.where(is_unspaced, 1, CHANCE_LETTERS)

        is_foreign = pieces.any(self.words.is_foreign[pieces.entries]) & (language != NO_LANGUAGE)
        is_last = ~pieces.of_next(np.ones(len(meaning), bool))
        is_stray = (meaning <= Meaning.UNTRANSLATED) | ((meaning == Meaning.STOP) & is_last)
        is_chance = pieces.any(is_stray & is_cut & is_short & ~is_unspaced)
        is_chance |= pieces.any(is_cut) & ~pieces.any(~is_short)
        known = pieces.total(letters * (meaning > Meaning.NAME)) >= UNDERSTOOD * pieces.total(letters)
        # In an unspaced script a name is as short as a word, and two syllables seldom meet by chance.
        is_sure = is_foreign & ~is_chance & (known | pieces.any(is_unspaced))
        is_sure &= ~pieces.any(meaning == Meaning.NAME)

        is_doubtful = is_cut & is_short & (meaning != Meaning.STOP)
        is_whole = ~pieces.any(meaning <= Meaning.UNTRANSLATED) & (pieces.total(is_doubtful) <= 1)
        is_given = is_whole[pieces.tag_of] & (meaning >= Meaning.STOP) & ~DIGITS[first_bytes]
        # Beside a piece that is not understood, a word must be longer: gigihadid has no Indonesian tooth.
        is_doubtful |= is_cut & ~is_unspaced & (letters <= CHANCE_SIZE)
        # These languages put the head last, so a stray syllable after a word makes another word of it.
        is_syllable = is_unspaced & is_short & (meaning <= Meaning.UNTRANSLATED)
        is_doubtful |= pieces.of_next(is_syllable & ~starts_run)
        is_given |= (meaning == Meaning.TELLING) & ~is_doubtful
        # Where a thing is does not make it another thing, as a second noun may: an airport of Jeju.
        is_given &= (meaning != Meaning.PLACE) | ~pieces.any(is_given & (meaning == Meaning.TELLING))[
            pieces.tag_of
        ]
        is_translated = is_sure & pieces.any(is_given & (meaning > Meaning.STOP))
        is_split = is_translated | (is_sure & ~pieces.any(meaning == Meaning.UNKNOWN))

        places = np.flatnonzero(is_foreign & (is_split | ~pieces.any(is_cut)))
        english = self._join_glosses(pieces, is_given & is_translated[pieces.tag_of], _HEAD_FIRST[language])
        words = _as_words(pieces, runs, is_syllable)
        return Translation(
            places,
            words.take(pa.array(places, mask=~is_split[places])),
            english.take(pa.array(places, mask=~is_translated[places])),
            languages[places],
        )

    def name_emoji(self, tag: str) -> str | None:
        """What a tag of emoji alone pictures. Emoji that are joined into one are not their parts."""
        names = map(self._emoji_names.get, _EMOJI.findall(tag.replace("\ufe0f", "")))
        return " and ".join(dict.fromkeys(filter(None, names))) or None

    @cached_property
    def _emoji_names(self) -> dict[str, str]:
        return dict(zip(self._emoji["sign"].to_pylist(), self._emoji["english"].to_pylist(), strict=True))

    def _split(
        self, runs: Pieces, english_costs: np.ndarray, priors: np.ndarray
    ) -> tuple[Pieces, np.ndarray, np.ndarray]:
        """The pieces in each tag's likeliest language, that language unless English wins, and the likely."""
        text, offsets = runs.tags
        if len(text) > INTERPRETED_BYTES:
            compile_from_now_on()
        starts_run, starts_letter = runs.strings.first_bytes(), text >> 6 != 2
        is_syllable, is_digit = text >= FIRST_UNSPACED_BYTE, DIGITS[text]
        # An unknown piece goes from one edge to the next: it is a run, a number or a syllable.
        is_edge = starts_run | is_syllable | (np.roll(is_syllable, 3) & starts_letter)
        is_edge |= is_digit != np.roll(is_digit, 1)
        spans = Strings(text, np.append(np.flatnonzero(is_edge), len(text)))
        edges, unknown = spans.offsets[:-1], np.zeros(len(text), np.float32)
        run_costs = UNKNOWN_RUN + UNKNOWN_LETTER * _count_letters(spans)
        unknown[edges] = np.select(
            [is_syllable[edges], is_digit[edges]], [UNKNOWN_SYLLABLE, NUMBER], run_costs
        )

        found, costs = np.full(len(text), NO_CUT, np.int32), np.empty((len(offsets) - 1, len(priors)))
        words = self.first_word, self.words.language, self.words.cost, self.words.is_phrase
        _search(text.copy(), offsets, starts_run, unknown, self.trie, words, priors, found, costs)
        starts, least = np.flatnonzero(found != NO_CUT), costs.min(axis=1)
        pieces = runs.recut(Strings(text, np.append(starts, len(text))), found[starts])
        likely = (costs <= least[:, None] + AS_LIKELY) @ (1 << np.arange(len(priors), dtype=np.int32))
        return pieces, np.where(least < english_costs, costs.argmin(axis=1), NO_LANGUAGE), likely

    def _join_glosses(
        self, pieces: Pieces, is_given: np.ndarray, is_head_first: np.ndarray
    ) -> pa.StringArray:
        """By tag, its given pieces in English, with the head noun last."""
        given = np.flatnonzero(is_given)
        tag = pieces.tag_of[given]
        given = given[np.lexsort((np.where(is_head_first[tag], -given, given), tag))]
        offsets = offsets_of(np.bincount(tag, minlength=len(is_head_first))).astype(np.int32)
        glosses = self.glosses.take(self.words.gloss[pieces.entries[given]])
        return pc.binary_join(pa.ListArray.from_arrays(offsets, glosses), " ")


def _as_words(pieces: Pieces, runs: Pieces, is_syllable: np.ndarray) -> pa.ListArray:
    """The pieces, with phrases cut at their spaces again and neighbouring unknown syllables as one word."""
    starts = runs.strings.first_bytes()
    starts[pieces.strings.offsets[:-1][~(is_syllable & pieces.of_previous(is_syllable))]] = True
    words = Strings(runs.strings.text, np.append(np.flatnonzero(starts), len(starts)))
    return runs.recut(words, np.full(starts.sum(), UNKNOWN)).to_arrow()


def _count_letters(strings: Strings) -> np.ndarray:
    return strings.sizes - strings.tally(strings.text >> 6 == 2)


def _as_numpy(column: pa.Array) -> np.ndarray:
    return column.to_numpy(zero_copy_only=False)


@kernel
def _search(
    text: np.ndarray,
    offsets: np.ndarray,
    starts_run: np.ndarray,
    unknown: np.ndarray,
    trie: Trie,
    words: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    priors: np.ndarray,
    found: np.ndarray,
    costs: np.ndarray,
) -> None:
    """Viterbi's search in every language, on one walk of the trie.

    Writes each tag's `costs`, and into `found` the words of its cheapest language, at their first bytes.
    """
    _, byte, first_child, end_child, entries, shortcuts = trie
    first_word, language_of, cost_of, is_phrase = words
    count, longest = len(priors), 0
    for tag in range(len(offsets) - 1):
        longest = max(longest, offsets[tag + 1] - offsets[tag])
    best = np.empty((longest + 1, count), np.float64)
    last_start = np.empty((longest + 1, count), np.int64)
    last_word = np.empty((longest + 1, count), np.int32)
    is_reached = np.empty(longest + 1, np.bool_)
    for tag in range(len(offsets) - 1):
        base, size = offsets[tag], offsets[tag + 1] - offsets[tag]
        best[: size + 1], is_reached[: size + 1] = np.inf, False
        best[0], is_reached[0] = priors, True
        best[0, ENGLISH] = np.inf
        for start in range(size):
            if not is_reached[start]:
                continue
            is_free = unknown[base + start] and text[base + start] < FIRST_UNSPACED_BYTE  # at a number
            cut = 0.0 if starts_run[base + start] or is_free else INNER_CUT
            if unknown[base + start]:
                end = start + 1
                while end < size and not unknown[base + end]:
                    end += 1
                is_reached[end] = True
                for language in range(1, count):
                    if best[start, language] + unknown[base + start] < best[end, language]:
                        best[end, language] = best[start, language] + unknown[base + start]
                        last_start[end, language], last_word[end, language] = start, UNKNOWN
            node, spans_space = 0, False
            for end in range(start + 1, size + 1):
                if node < len(shortcuts):
                    node = int(shortcuts[node, text[base + end - 1]])
                else:
                    child, stop = int(first_child[node]), int(end_child[node])
                    while child < stop and byte[child] != text[base + end - 1]:
                        child += 1
                    node = child if child < stop else 0
                if not node:
                    break
                spans_space |= end > start + 1 and starts_run[base + end - 1]
                if entries[node] == UNKNOWN:
                    continue
                for word in range(first_word[entries[node]], first_word[entries[node] + 1]):
                    if spans_space and not is_phrase[word]:
                        continue
                    own = int(language_of[word])
                    for language in range(max(own, 1), own + 1 if own != ENGLISH else count):
                        spent = best[start, language] + cut + cost_of[word]
                        if spent < best[end, language]:
                            best[end, language], is_reached[end] = spent, True
                            last_start[end, language], last_word[end, language] = start, word
        costs[tag] = best[size]
        language = best[size].argmin()
        while size:
            found[base + last_start[size, language]] = last_word[size, language]
            size = last_start[size, language]
