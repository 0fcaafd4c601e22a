"""WordNet 3.1, read straight from the files in its jar."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from zipfile import ZipFile

PARTS = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
# A sense key numbers the parts of speech; 5 is an adjective's satellite.
NUMBERED_PARTS = dict(zip("12345", "nvara", strict=True))

# The numbers of the lexicographer files that sort nouns into classes.
TOPS, ACT, ANIMAL, ARTIFACT, BODY, EVENT, FOOD, GROUP, LOCATION = 3, 4, 5, 6, 8, 11, 13, 14, 15
OBJECT, PERSON, PHENOMENON, PLANT, SHAPE, SUBSTANCE = 17, 18, 19, 20, 25, 27


class Synset(NamedTuple):
    file: int
    words: list[str]  # with their capitals
    parents: list[str]
    is_instance: bool
    usages: list[str]  # the usage domains, such as slang
    related: list[str]  # the nouns that it derives from or pertains to
    topics: list[str]  # the fields that it is a term of, such as golf
    wholes: list[str]  # what it is a part of

    @property
    def is_name(self) -> bool:
        """Whether it is one person, place or event. A landmark, like the Eiffel Tower, is a thing to see."""
        return self.is_instance and self.file != ARTIFACT


class Sense(NamedTuple):
    rank: int  # from 1, within its part of speech
    part: str
    synset: str
    uses: int  # in SemCor, a small corpus tagged with senses
    is_proper: bool


@dataclass(frozen=True)
class WordNet:
    synsets: dict[str, Synset]
    senses: dict[str, list[Sense]]  # by lower-case lemma
    irregular: dict[str, dict[str, str]]  # by part of speech, from form to lemma
    _ancestries: dict[str, list[str]] = field(default_factory=dict)

    def ancestry(self, synset: str) -> list[str]:
        """The synset and all that it is a kind of, each before its own parents."""
        if synset not in self._ancestries:
            above = (member for parent in self.synsets[synset].parents for member in self.ancestry(parent))
            self._ancestries[synset] = [synset, *dict.fromkeys(above)]
        return self._ancestries[synset]

    def noun(self, name: str) -> str:
        """The synset of a name such as `plant.2`, the second sense of the noun."""
        lemma, rank = name.replace("_", " ").split(".")
        return {sense.rank: sense.synset for sense in self.senses[lemma] if sense.part == "n"}[int(rank)]


def read_wordnet(jar: Path) -> WordNet:
    with ZipFile(jar) as archive:

        def rows(name: str) -> Iterator[list[str]]:
            lines = archive.read(f"net/sf/extjwnl/data/wordnet/wn31/{name}").decode().splitlines()
            # The licence is indented, and a gloss follows a bar.
            return (line.partition("|")[0].split() for line in lines if not line.startswith(" "))

        synsets = {
            part + row[0]: _synset(row) for part, name in PARTS.items() for row in rows(f"data.{name}")
        }
        irregular = {part: {row[0]: row[1] for row in rows(f"{name}.exc")} for part, name in PARTS.items()}
        senses = defaultdict(list)
        for key, offset, rank, uses in rows("index.sense"):
            lemma, _, numbers = key.replace("_", " ").partition("%")
            part = NUMBERED_PARTS[numbers[0]]
            synset = synsets[part + offset]
            is_proper = lemma not in synset.words and part != "a" and not _is_breed(synset)
            senses[lemma].append(Sense(int(rank), part, part + offset, int(uses), is_proper))
    return WordNet(synsets, {lemma: sorted(found) for lemma, found in senses.items()}, irregular)


def _is_breed(synset: Synset) -> bool:
    """A Rottweiler has a capital, but is no name. A genus is one."""
    is_taxon = any(word.startswith(("genus ", "family ", "order ", "class ")) for word in synset.words)
    return synset.file == ANIMAL and not synset.is_instance and not is_taxon


def _synset(row: list[str]) -> Synset:
    words_end = 4 + 2 * int(row[3], 16)
    words = [word.partition("(")[0].replace("_", " ") for word in row[4:words_end:2]]
    pointers = range(words_end + 1, words_end + 1 + 4 * int(row[words_end]), 4)
    to_nouns = [(row[at], "n" + row[at + 1]) for at in pointers if row[at + 2] == "n"]

    def nouns(*symbols: str) -> list[str]:
        return [noun for symbol, noun in to_nouns if symbol in symbols]

    # Only nouns' parents are kept: those of verbs run in a circle in one place.
    return Synset(
        int(row[1]),
        words,
        nouns("@", "@i"),
        "@i" in row,
        nouns(";u"),
        nouns("+", "\\"),
        nouns(";c"),
        nouns("#p"),
    )
