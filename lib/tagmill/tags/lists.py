"""The user's word lists: plain text files with an entry a line."""

import re
from pathlib import Path

from tagmill.errors import InputError
from tagmill.settings.main_job import WordSettings
from tagmill.text.hashtags import normalise
from tagmill.text.reading import WordLists


def read_lines(path: str | Path) -> list[str]:
    """The file's lines, trimmed, without the empty ones. No path gives none."""
    try:
        text = Path(path).read_text("utf-8-sig") if path else ""
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    return [line.strip() for line in text.splitlines() if line.strip()]


def read_list(path: str) -> frozenset[str]:
    """The entries of a list. Commas, or a # before each, also part them within a line."""
    entries = (entry for line in read_lines(path) for entry in re.split(r"[,;\t]|\s(?=#)", line))
    return frozenset(filter(None, map(normalise, entries)))


def read_word_lists(settings: WordSettings) -> WordLists:
    synonyms: dict[str, str] = {}
    for line in read_lines(settings.synonyms):
        label, colon, words = line.partition(":")
        if not colon or not normalise(label):
            raise InputError(f"{settings.synonyms}: write `{line}` as `label: word, other word`.")
        for word in filter(None, map(normalise, words.split(","))):
            if synonyms.setdefault(word, normalise(label)) != normalise(label):
                raise InputError(f"{settings.synonyms}: `{word}` is given for two labels. Keep one.")
    return WordLists(read_list(settings.compounds), synonyms)
