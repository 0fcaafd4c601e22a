"""Reads tags as a person would: their words, the labels that those give, and whether they can be seen."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from tagmill.text.builtin_lists import listed
from tagmill.text.corpus_words import CorpusWords, new_words, widely_used
from tagmill.text.dictionary import Dictionary
from tagmill.text.domains import domains
from tagmill.text.entries import NO_LABEL, Role, key_of
from tagmill.text.labels import Reading, choose_labels
from tagmill.text.languages import ENGLISH, members, to_codes
from tagmill.text.lexicon import Lexicon
from tagmill.text.pieces import Pieces, as_written
from tagmill.text.strings import Strings, offsets_of

ABOUT_LOOKS = domains("people fashion beauty fitness")  # beside such a word, a chick is a person: fitchick
EMOJI_RUN = regex.compile(r"[\p{Extended_Pictographic}\p{Regional_Indicator}\u200d\ufe0f]+")
TAGS_FOR_LANGUAGE = 2000  # the most widely used tags decide the corpus's usual language
READ_COLUMNS = pa.schema(
    {
        "words": pa.list_(pa.string()),
        "labels": pa.list_(pa.string()),
        "kind": pa.string(),
        "visibility": pa.float32(),
        "english": pa.string(),
        "languages": pa.list_(pa.string()),
    }
)


@dataclass(frozen=True)
class WordLists:
    """The user's lists: phrases to keep whole, and the label to give for a word, a phrase or a whole tag."""

    compounds: frozenset[str] = frozenset()
    synonyms: dict[str, str] = field(default_factory=dict)

    def labels(self) -> dict[str, str]:
        stated = {compound: compound for compound in sorted(self.compounds)}
        stated |= {label: label for label in self.synonyms.values()} | self.synonyms
        return {phrase.strip().lower(): label.strip().lower() for phrase, label in stated.items()}


class _Understood(NamedTuple):
    words: pa.ListArray  # as the owner wrote them
    english: pa.StringArray  # null for a tag that was not translated
    in_english: Pieces
    languages: np.ndarray


@dataclass(frozen=True)
class TagReader:
    """A lexicon, adapted to one corpus. What it says of a tag depends on no other tag read with it."""

    lexicon: Lexicon
    lists: WordLists = field(default_factory=WordLists)
    learnt: CorpusWords = field(default_factory=CorpusWords)
    translates: bool = True  # False reads every tag as English

    @classmethod
    def fit(cls, lexicon: Lexicon, tags: pa.StringArray, owners: np.ndarray, lists: WordLists) -> Self:
        """Learn the corpus's own words from its tags and their owner counts."""
        if not len(tags):
            return cls(lexicon, lists)
        tags, owners = widely_used(_one_array(tags), owners)
        plain = Dictionary(lexicon, {}, CorpusWords())
        words = plain.split(as_written(tags))
        terms = plain.join(words)
        top = cls(lexicon)._understand(tags[:TAGS_FOR_LANGUAGE])
        language = int((owners[:TAGS_FOR_LANGUAGE] @ members(top.languages)).argmax())
        return cls(lexicon, lists, CorpusWords(new_words(words, terms, plain.roles, owners), language))

    def split(self, tags: pa.StringArray, typed: pa.StringArray | None = None) -> pa.ListArray:
        """Each tag's words, in lower case."""
        return self._understand(_one_array(tags), typed).words

    def read(
        self, tags: pa.StringArray, typed: pa.StringArray | None = None, languages: np.ndarray | None = None
    ) -> pa.Table:
        """One row a tag: its `words`, `labels`, `kind`, `visibility`, `english` and `languages`.

        A tag that is a false friend is read in its one of `languages`, or else in the corpus's usual one.
        """
        if not len(tags):  # the steps below take milliseconds even then
            return READ_COLUMNS.empty_table()
        tags, dictionary = _one_array(tags), self._dictionary
        understood = self._understand(self._with_signs_named(tags), typed, languages)
        terms = dictionary.join(understood.in_english)
        reading = self._choose(terms, understood.in_english)
        counts = np.bincount(reading.tag_of, minlength=len(tags))
        offsets = offsets_of(np.maximum(counts, 1))
        # A tag that gives no label takes its own name, from behind the labels' names.
        # A place's is its English one, unless the tag says more.
        places = np.flatnonzero((reading.kind == Role.PLACE) & (np.diff(terms.offsets) == 1))
        in_english = pc.replace_substring(understood.english.take(places), " ", "")
        own = pc.coalesce(_spread(in_english, places, len(tags)), tags)
        names = pa.concat_arrays([dictionary.names, own])
        rows = np.repeat(len(dictionary.names) + np.arange(len(tags)), np.diff(offsets))
        rows[np.repeat(counts > 0, np.diff(offsets))] = reading.labels
        visibility = dictionary.visibility[np.where(counts > 0, rows[offsets[:-1]], NO_LABEL)]
        return pa.table(
            {
                "words": understood.words,
                "labels": pa.ListArray.from_arrays(offsets.astype(np.int32), names.take(rows)),
                "kind": reading.kind_names(),
                "visibility": pa.array(visibility, mask=np.isnan(visibility)),
                "english": understood.english,
                "languages": to_codes(understood.languages),
            },
            READ_COLUMNS,
        )

    def are_sensitive(self, tags: pa.StringArray) -> np.ndarray:
        """Whether each tag has a sensitive word, even beside a harmless one, or calls a person an animal."""
        words = self._understand(_one_array(tags)).in_english
        spelled = self._dictionary.join(words)
        terms = spelled.strings.to_arrow()
        is_animal = np.asarray(pc.is_in(terms, self.lexicon.animal_words))
        is_of_people = (self.lexicon.domains_of(terms)["cue"] & ABOUT_LOOKS > 0) & ~is_animal
        return self._choose(spelled, words).has_sensitive | (
            spelled.any(is_animal) & spelled.any(is_of_people)
        )

    def label_of(self, phrase: str) -> str:
        """The one label that tags give for a word or a class name; the phrase itself if they give several."""
        phrase = " ".join(phrase.lower().split())
        labels = self.read(pa.array([phrase]))["labels"][0].as_py()
        return labels[0] if len(labels) == 1 else phrase

    def implied(self, label: str) -> list[str]:
        """The everyday things that a label is a kind of, nearest first, by the names that tags give them."""
        names = map(self._dictionary.name_for, self.lexicon.implied(label))
        return [name for name in dict.fromkeys(names) if name != label]

    def read_text(self, text: str) -> list[str]:
        """The labels of running text, in order and with repeats. Names and unknown words stay as they are."""
        text = EMOJI_RUN.sub(lambda run: f" {self.lexicon.translator.name_emoji(run[0]) or ''} ", text)
        clauses = pa.array(re.split(r"[,.;:!?()\n]", re.sub(r"['’]s\b|['’]", "", text.lower())))
        terms = self._dictionary.join(Pieces.runs_of(as_written(clauses))).strings.to_arrow()
        labels = self.read(terms.filter(pc.invert(pc.is_in(terms, pa.array(listed("stop"))))))["labels"]
        # Two letters are seldom a word, but two Chinese characters are.
        kept = listed("seen") | set(self._dictionary.own_ids)
        return [
            label for label in pc.list_flatten(labels).to_pylist() if len(label.encode()) > 2 or label in kept
        ]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return TagReader, (self.lexicon, self.lists, self.learnt, self.translates)

    @cached_property
    def _dictionary(self) -> Dictionary:
        return Dictionary(self.lexicon, self.lists.labels(), self.learnt)

    def _understand(
        self, tags: pa.StringArray, typed: pa.StringArray | None = None, languages: np.ndarray | None = None
    ) -> _Understood:
        dictionary, count = self._dictionary, len(tags)
        written = as_written(tags, None if typed is None else _one_array(typed))
        words = dictionary.split(written)
        costs, roles = dictionary.english_costs(words), dictionary.roles[words.entries]
        own_words, english = words.to_arrow(), pa.nulls(count, pa.string())
        # Bait and places are written alike everywhere, so they say nothing of a post's language.
        is_english = words.any((roles == Role.WORD) & (words.strings.sizes > 2)) & ~words.any(
            roles < Role.WORD
        )
        spoken = is_english.astype(np.int32) << ENGLISH
        if not self.translates:
            return _Understood(own_words, english, words, spoken)

        if len(odd := np.flatnonzero(costs)):
            spelled = Strings.from_arrow(written.to_arrow().take(odd))
            found = self.lexicon.translator.translate(spelled, costs[odd], self.learnt.language)
            at = odd[found.places]
            english, spoken[at] = _spread(found.english, at, count), found.languages
            own_words = pc.coalesce(_spread(found.words, at, count), own_words)
        if len(signs := np.flatnonzero((np.diff(words.offsets) == 0) & (written.sizes > 0))):
            names = pa.array(
                map(self.lexicon.translator.name_emoji, tags.take(signs).to_pylist()), pa.string()
            )
            english = pc.coalesce(_spread(names, signs, count), english)
        languages = np.full(count, self.learnt.language) if languages is None else languages
        is_users = words.any(roles == Role.CHOSEN)
        friends, meant = self.lexicon.false_friends.translate(
            tags, np.where(is_users, ENGLISH, languages), english
        )
        english, spoken[friends] = meant, 0

        translated = np.flatnonzero(english.is_valid())
        if len(translated):
            words = words.replaced(translated, dictionary.split(Strings.from_arrow(english.drop_null())))
        return _Understood(own_words, english, words, spoken)

    def _with_signs_named(self, tags: pa.StringArray) -> pa.StringArray:
        """An emoji has no letters to be looked up by, so the user's label for it is read in its place."""
        named = {sign: label for sign, label in self._dictionary.chosen.items() if not key_of(sign)}
        if not named:
            return tags
        return pc.coalesce(pa.array(named.values()).take(pc.index_in(tags, pa.array(list(named)))), tags)

    def _choose(self, terms: Pieces, words: Pieces) -> Reading:
        dictionary = self._dictionary
        terms = dictionary.correct(terms, words)
        labels = dictionary.merged[dictionary.labels[terms.entries]]
        return choose_labels(
            terms, dictionary.roles[terms.entries], labels, dictionary.visibility, dictionary.traits[labels]
        )


def _spread(values: pa.Array, places: np.ndarray, count: int) -> pa.Array:
    """The values at these places, and nulls at the others."""
    sources = np.full(count, -1)
    sources[places] = np.arange(len(places))
    return values.take(pa.array(sources, mask=sources < 0))


def _one_array(strings: pa.Array | pa.ChunkedArray) -> pa.StringArray:
    strings = strings.cast(pa.string())
    return strings.combine_chunks() if isinstance(strings, pa.ChunkedArray) else strings
