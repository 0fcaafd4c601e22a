"""The user's word lists: plain text files with an entry a line, and the classes that they want."""

import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.settings import Settings
from tagmill.text.hashtags import normalise
from tagmill.text.reading import WordLists


def split_lines(text: str) -> list[str]:
    """The lines, trimmed, without the empty ones."""
    return [line.strip() for line in text.splitlines() if line.strip()]


def _entries(text: str) -> list[str]:
    """A spreadsheet pads a column with separators, and quotes a cell that has a comma."""
    lines = (line.rstrip(",;\t ") for line in split_lines(text))
    cells = ((re.fullmatch(r'"((?:[^"]|"")*)"', line), line) for line in lines)
    return split_lines("\n".join(quoted[1].replace('""', '"') if quoted else line for quoted, line in cells))


def read_list(config: Settings, name: str) -> frozenset[str]:
    """The entries of the list that a setting names. Commas, or a # before each, also part them in a line."""
    entries = (entry for line in _lines(config, name) for entry in re.split(r"[,;\t]|\s(?=#)", line))
    return frozenset(filter(None, map(normalise, entries)))


def read_word_lists(config: Settings) -> WordLists:
    synonyms: dict[str, str] = {}
    for line in _lines(config, "words.synonyms"):
        label, colon, words = line.partition(":")
        if not colon or not normalise(label):
            raise InputError(f"{config.words.synonyms}: write `{line}` as `label: word, other word`.")
        for word in filter(None, map(normalise, words.split(","))):
            if synonyms.setdefault(word, normalise(label)) != normalise(label):
                raise InputError(f"{config.words.synonyms}: `{word}` is given for two labels. Keep one.")
    return WordLists(read_list(config, "words.compounds"), synonyms)


def _lines(config: Settings, name: str) -> list[str]:
    return [line for text in config.texts.get(name, {}).values() for line in _entries(text)]


def is_listed(names: pa.Array | pa.ChunkedArray, entries: Collection[str]) -> np.ndarray:
    if not entries:
        return np.zeros(len(names), bool)
    return pc.is_in(names, pa.array(entries, pa.string())).to_numpy(zero_copy_only=False)


class WantedClass(NamedTuple):
    """A row of `classes`."""

    label: str
    aliases: list[str]
    exclusions: list[str]
    parents: Sequence[str] = ()  # all that are above it, the nearest first
    description: str | None = None

    @staticmethod
    def from_table(classes: pa.Table) -> tuple["WantedClass", ...]:
        """A list is null in a table that was stored before it had that column."""
        lists = ("aliases", "exclusions", "parents")
        rows = classes.to_pylist()
        return tuple(WantedClass(**row | {name: row[name] or [] for name in lists}) for row in rows)
