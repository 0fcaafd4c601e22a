"""The labels that the user wants, and what a word that the user typed is called in `labels`."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.labels.spec import CLASSES
from tagmill.features.tags.spec import VOCABULARY
from tagmill.lake.store import Lake
from tagmill.settings import Settings
from tagmill.text.entries import key_of
from tagmill.text.hashtags import normalise
from tagmill.text.reading import TagReader
from tagmill.text.user_lists import WantedClass, read_word_lists
from tagmill.text.vocabulary import fit_reader


@dataclass(frozen=True)
class Naming:
    reader: TagReader
    classes: tuple[WantedClass, ...] = ()

    @staticmethod
    def of(reader: TagReader, classes: pa.Table) -> "Naming":
        return Naming(reader, WantedClass.from_table(classes))

    def forms(self, phrases: Iterable[str]) -> set[str]:
        """The tags and labels that mean these phrases: Old_Cars is old cars and oldcars, and Dogs is dog."""
        forms = set()
        for phrase in map(normalise, phrases):
            forms |= {phrase, phrase.replace("_", " "), key_of(phrase) or phrase, self.meaning(phrase)}
        return forms

    def meaning(self, phrase: str) -> str:
        """The label for the whole phrase, or else its words: Hot dogs is hot dog, but Sea life is not sea."""
        phrase = normalise(phrase).replace("_", " ")
        return " ".join(self._several_words(phrase)) or self.reader.label_of(phrase)

    def spellings(self, groups: Sequence[Sequence[str]], vocabulary: pa.Table) -> list[set[str]]:
        """For each group of phrases, their forms and the tags that hold one whole: oldclassiccars."""
        patterns = ["|".join(filter(None, map(self._pattern, phrases))) for phrases in groups]
        found = [self.forms(phrases) for phrases in groups]
        if not any(patterns):
            return found
        tags = pa.table({"tag": vocabulary["tag"], "words": pc.binary_join(vocabulary["words"], " ")})

        def holding(tags: pa.Table, pattern: str) -> pa.Table:
            return tags.filter(pc.match_substring_regex(tags["words"], f"(^| )({pattern})(e?s)?( |$)"))

        tags = holding(tags, "|".join(filter(None, patterns)))
        return [
            forms | set(holding(tags, pattern)["tag"].to_pylist() if pattern else ())
            for forms, pattern in zip(found, patterns, strict=True)
        ]

    def exclusions(self, wanted: WantedClass) -> list[str]:
        """What rules out a parent rules out its children."""
        above = (other for other in self.classes if other.label in wanted.parents)
        return [word for each in (wanted, *above) for word in each.exclusions]

    def _several_words(self, phrase: str) -> list[str]:
        """Empty for a phrase that the dictionary has as one term."""
        words = self.reader.split(pa.array([phrase]))[0].as_py()
        return words if len(words) > 1 and len(self.reader.read_text(" ".join(words))) > 1 else []

    def _pattern(self, phrase: str) -> str:
        if not (words := self._several_words(normalise(phrase).replace("_", " "))):
            return ""
        lemma = self.reader.label_of(words[-1])
        endings = "|".join(map(re.escape, sorted({words[-1], lemma, re.sub("y$", "ies", lemma)})))
        return " ?".join([*map(re.escape, words[:-1]), f"({endings})"])

    def with_labels(self, entries: frozenset[str]) -> frozenset[str]:
        """A list's entries and the labels that whole words give: dogs names dog, but instadog only itself."""
        listed = sorted(entries)
        splits = self.reader.split(pa.array(listed, pa.string())).to_pylist()
        whole = (entry for entry, words in zip(listed, splits, strict=True) if words == entry.split())
        return entries | set(map(self.reader.label_of, whole))

    @cached_property
    def members(self) -> list[set[str]]:
        """For each class, the tags and labels that give it."""
        return [self.forms([wanted.label, *wanted.aliases]) for wanted in self.classes]

    def label_for(self, phrase: str) -> str:
        """The class that is spelled so, else the first that it gives, else the label that it gives."""
        spelled = (wanted.label for wanted in self.classes if normalise(wanted.label) == normalise(phrase))
        label = self.reader.label_of(normalise(phrase).replace("_", " "))
        given = (
            wanted.label
            for forms in (self.forms([phrase]), {label})
            for wanted, tags in zip(self.classes, self.members, strict=True)
            if forms & tags
        )
        return next(spelled, None) or next(given, None) or self.reader.label_of(normalise(phrase))


def load_naming(lake: Lake, config: Settings, vocabulary: pa.Table | None = None) -> Naming:
    """Names as the vocabulary's job gave them."""
    tags = lake.load(VOCABULARY, ["tag", "owners"]) if vocabulary is None else vocabulary
    return Naming.of(fit_reader(tags, read_word_lists(config)), lake.load(CLASSES))
