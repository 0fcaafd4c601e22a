"""A build of the labeller: the arrays that one fit stored. Its files never change."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from tagmill.algorithms.string_index import StringIndex
from tagmill.features.labels.classes import Naming
from tagmill.features.labels.evidence import Lists
from tagmill.features.labels.labeller import Labeller
from tagmill.features.labels.pixels.scores import PixelLabeller
from tagmill.features.labels.spec import LABELLER_FOLDER, REASONS
from tagmill.features.labels.stored.manifest import Manifest, read_manifest, unreadable
from tagmill.features.labels.stored.owners import OwnerUses
from tagmill.features.labels.topic_baseline import ByTopics  # noqa: F401  # a build may hold one
from tagmill.lake.array_files import POINTER, read_part
from tagmill.lake.record_files import read_record, write_record
from tagmill.text.corpus_words import CorpusWords
from tagmill.text.lexicon import load_lexicon
from tagmill.text.reading import TagReader, WordLists
from tagmill.text.user_lists import WantedClass

_FILE = "labeller.arrays"


@dataclass(frozen=True)
class Build:
    """The job's labeller, without its corrections, and what it takes to read a tag that it lacks."""

    labeller: Labeller | PixelLabeller
    tag_index: StringIndex
    lemma_index: StringIndex  # of the labels that are no class
    word_lists: WordLists
    corpus_words: CorpusWords
    classes: tuple[WantedClass, ...]
    lists: Lists
    most_owners: int  # of any tag
    reasons: tuple[str, ...] = REASONS  # which the arrays hold by number

    @staticmethod
    def of(labeller: Labeller, naming: Naming, lists: Lists, most_owners: int) -> Build:
        catalogue, reader = labeller.catalogue, naming.reader
        indexes = StringIndex.of(catalogue.tags), StringIndex.of(catalogue.names, catalogue.first_class)
        return Build(labeller, *indexes, reader.lists, reader.learnt, naming.classes, lists, most_owners)

    def load_naming(self) -> Naming:
        return Naming(TagReader(load_lexicon(), self.word_lists, self.corpus_words), self.classes)

    def write(self, folder: Path) -> None:
        write_record(folder / _FILE, self)


def read_build(lake_root: Path, pointer: str = POINTER) -> tuple[Manifest, Build, list[OwnerUses]]:
    manifest = read_manifest(lake_root, pointer)
    folder = lake_root / LABELLER_FOLDER / manifest.build
    try:
        build = read_record(folder / _FILE)
        shards = [read_part(folder, OwnerUses, number) for number in range(manifest.owner_shards)]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        if read_manifest(lake_root, pointer).build != manifest.build:  # replaced while being opened
            return read_build(lake_root, pointer)
        raise unreadable(lake_root) from None
    if not isinstance(build, Build) or build.reasons != REASONS[: len(build.reasons)]:
        raise unreadable(lake_root)
    return manifest, build, shards
