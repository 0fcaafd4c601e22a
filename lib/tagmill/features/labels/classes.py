"""The labels that the user wants, and what a word that the user typed is called in `labels`."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa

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
            spaced = phrase.replace("_", " ")
            forms |= {phrase, spaced, key_of(phrase) or phrase, self.reader.label_of(spaced)}
        return forms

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
        forms = self.forms([phrase])
        given = (
            wanted.label for wanted, tags in zip(self.classes, self.members, strict=True) if forms & tags
        )
        return next(spelled, None) or next(given, None) or self.reader.label_of(normalise(phrase))


def load_naming(lake: Lake, config: Settings, vocabulary: pa.Table | None = None) -> Naming:
    """Names as the vocabulary's job gave them."""
    tags = lake.load(VOCABULARY, ["tag", "owners"]) if vocabulary is None else vocabulary
    return Naming.of(fit_reader(tags, read_word_lists(config)), lake.load(CLASSES))
