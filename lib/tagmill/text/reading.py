"""Reads tags as a person would: their words, the labels that those give, and whether they can be seen."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.text.builtin_lists import listed
from tagmill.text.corpus_words import CorpusWords, new_words, widely_used
from tagmill.text.dictionary import Dictionary
from tagmill.text.domains import domains
from tagmill.text.entries import NO_LABEL, key_of
from tagmill.text.labels import Reading, choose_labels
from tagmill.text.lexicon import Lexicon
from tagmill.text.pieces import Pieces, as_written
from tagmill.text.strings import offsets_of

ABOUT_LOOKS = domains("people fashion beauty fitness")  # beside such a word, a chick is a person: fitchick


@dataclass(frozen=True)
class WordLists:
    """The user's lists: phrases to keep whole, and the label to give for a word, a phrase or a whole tag."""

    compounds: frozenset[str] = frozenset()
    synonyms: dict[str, str] = field(default_factory=dict)

    def labels(self) -> dict[str, str]:
        stated = {compound: compound for compound in sorted(self.compounds)}
        stated |= {label: label for label in self.synonyms.values()} | self.synonyms
        return {phrase.strip().lower(): label.strip().lower() for phrase, label in stated.items()}


@dataclass(frozen=True)
class TagReader:
    """A lexicon, adapted to one corpus. What it says of a tag depends on no other tag read with it."""

    lexicon: Lexicon
    lists: WordLists = field(default_factory=WordLists)
    learnt: CorpusWords = field(default_factory=CorpusWords)

    @classmethod
    def fit(cls, lexicon: Lexicon, tags: pa.StringArray, owners: np.ndarray, lists: WordLists) -> Self:
        """Learn the corpus's own words from its tags and their owner counts."""
        if not len(tags):
            return cls(lexicon, lists)
        tags, owners = widely_used(_one_array(tags), owners)
        plain = Dictionary(lexicon, {}, CorpusWords())
        words = plain.split(as_written(tags))
        terms = plain.join(words)
        return cls(lexicon, lists, CorpusWords(new_words(words, terms, plain.roles, owners)))

    def split(self, tags: pa.StringArray, typed: pa.StringArray | None = None) -> pa.ListArray:
        """Each tag's words, in lower case."""
        return self._words(_one_array(tags), typed).to_arrow()

    def read(self, tags: pa.StringArray, typed: pa.StringArray | None = None) -> pa.Table:
        """One row a tag: its `words`, `labels`, `kind` and `visibility`."""
        tags, dictionary = _one_array(tags), self._dictionary
        words = self._words(self._with_signs_named(tags), typed)
        reading = self._choose(words)
        counts = np.bincount(reading.tag_of, minlength=len(tags))
        offsets = offsets_of(np.maximum(counts, 1))
        # A tag that gives no label takes its own name, from behind the labels' names.
        names = pa.concat_arrays([dictionary.names, tags])
        rows = np.repeat(len(dictionary.names) + np.arange(len(tags)), np.diff(offsets))
        rows[np.repeat(counts > 0, np.diff(offsets))] = reading.labels
        visibility = dictionary.visibility[np.where(counts > 0, rows[offsets[:-1]], NO_LABEL)]
        return pa.table(
            {
                "words": words.to_arrow(),
                "labels": pa.ListArray.from_arrays(offsets.astype(np.int32), names.take(rows)),
                "kind": reading.kind_names(),
                "visibility": pa.array(visibility, mask=np.isnan(visibility)),
            }
        )

    def are_sensitive(self, tags: pa.StringArray) -> np.ndarray:
        """Whether each tag has a sensitive word, even beside a harmless one, or calls a person an animal."""
        words = self._words(_one_array(tags), None)
        spelled = self._dictionary.join(words)
        terms = spelled.strings.to_arrow()
        is_animal = np.asarray(pc.is_in(terms, self.lexicon.animal_words))
        is_of_people = (self.lexicon.domains_of(terms)["cue"] & ABOUT_LOOKS > 0) & ~is_animal
        return self._choose(words).has_sensitive | (spelled.any(is_animal) & spelled.any(is_of_people))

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
        clauses = pa.array(re.split(r"[,.;:!?()\n]", re.sub(r"['’]s\b|['’]", "", text.lower())))
        terms = self._dictionary.join(Pieces.runs_of(as_written(clauses))).strings.to_arrow()
        labels = self.read(terms.filter(pc.invert(pc.is_in(terms, pa.array(listed("stop"))))))["labels"]
        # Two letters are seldom a word, but two Chinese characters are.
        kept = listed("seen") | set(self._dictionary.own_ids)
        return [
            label for label in pc.list_flatten(labels).to_pylist() if len(label.encode()) > 2 or label in kept
        ]

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return TagReader, (self.lexicon, self.lists, self.learnt)

    @cached_property
    def _dictionary(self) -> Dictionary:
        return Dictionary(self.lexicon, self.lists.labels(), self.learnt)

    def _words(self, tags: pa.StringArray, typed: pa.StringArray | None) -> Pieces:
        return self._dictionary.split(as_written(tags, None if typed is None else _one_array(typed)))

    def _with_signs_named(self, tags: pa.StringArray) -> pa.StringArray:
        """An emoji has no letters to be looked up by, so the user's label for it is read in its place."""
        named = {sign: label for sign, label in self._dictionary.chosen.items() if not key_of(sign)}
        if not named:
            return tags
        return pc.coalesce(pa.array(named.values()).take(pc.index_in(tags, pa.array(list(named)))), tags)

    def _choose(self, words: Pieces) -> Reading:
        dictionary = self._dictionary
        terms = dictionary.correct(dictionary.join(words), words)
        labels = dictionary.merged[dictionary.labels[terms.entries]]
        return choose_labels(
            terms, dictionary.roles[terms.entries], labels, dictionary.visibility, dictionary.traits[labels]
        )


def _one_array(strings: pa.Array | pa.ChunkedArray) -> pa.StringArray:
    strings = strings.cast(pa.string())
    return strings.combine_chunks() if isinstance(strings, pa.ChunkedArray) else strings
