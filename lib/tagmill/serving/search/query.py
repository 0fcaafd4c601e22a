"""From what was typed to the labels that a post must have, and those that it must not."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa

from tagmill.serving.snapshot import Snapshot, cached_per_snapshot
from tagmill.text.builtin_lists import listed
from tagmill.text.entries import VISIBLE, key_of
from tagmill.text.hashtags import normalise

LONGEST_PHRASE = 4  # in words

_PIECE = re.compile(r'(-?)(?:["“„]([^"“”]*)["“”]?|([^\s"“”„]+))')
_PUNCTUATION = ",.;:!?()"

Labels = tuple[str, ...]


class Term(NamedTuple):
    """A word or a phrase. A post has it if it has every label of one of its readings."""

    text: str
    readings: tuple[Labels, ...]


class Query(NamedTuple):
    wanted: tuple[Term, ...]
    excluded: tuple[Term, ...]
    text: str  # the wanted words with their stop words, for the image model


@cached_per_snapshot(256)
def read_query(snapshot: Snapshot, typed: str) -> Query:
    wanted: list[Term] = []
    excluded: list[Term] = []
    text: list[str] = []
    run: list[str] = []  # plain words in a row, among which phrases are looked for
    for minus, quoted, bare in _PIECE.findall(typed):
        words = [word for part in normalise(quoted or bare).split() if (word := _trimmed(part))]
        text += [] if minus else words
        if words and (minus or quoted or bare.startswith("#")):
            wanted += _read_run(snapshot, run)
            (excluded if minus else wanted).append(_read_whole(snapshot, " ".join(words)))
            run = []
        else:
            run += words
    wanted += _read_run(snapshot, run)
    distinct = {term.readings: term for term in wanted}
    return Query(tuple(distinct.values()), tuple(excluded), " ".join(text))


@cached_per_snapshot(256)
def in_english(snapshot: Snapshot, text: str) -> str:
    """Word by word, as tags are translated: the image model reads only English."""
    english = snapshot.naming.reader.read(pa.array(words := text.split()))["english"].to_pylist()
    return " ".join(translated or word for word, translated in zip(words, english, strict=True))


def _trimmed(word: str) -> str:
    return re.sub(r"['’]s$", "", word.strip(f"{_PUNCTUATION}#-"))


def _read_whole(snapshot: Snapshot, phrase: str) -> Term:
    """As one tag, written with its spaces or without."""
    # Most words are tags that the lake has already read, and the reader takes a second to load.
    spellings = [phrase, phrase.replace(" ", "")]
    known = snapshot.select("SELECT labels FROM vocabulary WHERE tag IN (?, ?) ORDER BY tag_id", *spellings)
    if " " in phrase or not known:
        known += snapshot.naming.reader.read(pa.array([phrase])).to_pylist()
    if name := _classes(snapshot).get(key_of(phrase)):
        known.insert(0, {"labels": [name]})
    return Term(phrase, tuple(dict.fromkeys(tuple(row["labels"]) for row in known)))


def _read_run(snapshot: Snapshot, words: list[str]) -> Iterator[Term]:
    """Its phrases, the longest first, and the other words but for stop words and filler."""
    if len(words) < 2:
        yield from (_read_whole(snapshot, word) for word in words if word not in listed("stop"))
        return
    spans = [(at, end) for at in range(len(words)) for end in range(at + 1, len(words) + 1)]
    phrases = [" ".join(words[at:end]) for at, end in spans if end - at <= LONGEST_PHRASE]
    read = dict(zip(phrases, snapshot.naming.reader.read(pa.array(phrases)).to_pylist(), strict=True))
    while words:
        longer = (words[:size] for size in range(min(len(words), LONGEST_PHRASE), 1, -1))
        if term := next(filter(None, (_as_phrase(snapshot, some, read) for some in longer)), None):
            yield term
        elif _is_meaningful(snapshot, words[0], read[words[0]]):
            yield Term(words[0], (tuple(read[words[0]]["labels"]),))
        words = words[len(term.text.split()) if term else 1 :]


def _as_phrase(snapshot: Snapshot, words: list[str], read: dict[str, dict]) -> Term | None:
    """The words as one term, if they are a class or the lexicon has them as one."""
    phrase = " ".join(words)
    if name := _classes(snapshot).get(key_of(phrase)):
        return Term(phrase, ((name,),))
    whole, each = read[phrase], [read[word] for word in words]
    if len(whole["labels"]) > 1 or any(row["labels"] == whole["labels"] for row in each):
        return None
    joined = snapshot.naming.reader.read_text(phrase)
    if (
        len(joined) != 1
        or {words[0], words[-1]} & listed("stop")
        or any(row["labels"] == joined for row in each)
    ):
        return None
    # Words that all name something to be seen describe a photo, even if a town is called so.
    if whole["kind"] and all(_is_visible(row) for row in each):
        return None
    readings = [tuple(whole["labels"]), tuple(joined)]
    if " " not in joined[0]:  # a black bird need not be a blackbird, but a hot dog is no dog
        readings.append(tuple(label for row in each for label in row["labels"]))
    return Term(phrase, tuple(dict.fromkeys(readings)))


def _is_visible(read: dict) -> bool:
    return not read["kind"] and (read["visibility"] or 0) >= VISIBLE


def _is_meaningful(snapshot: Snapshot, word: str, read: dict) -> bool:
    if word in listed("stop") or read["kind"] == "bait":
        return False
    return _is_visible(read) or not word.isalpha() or bool(snapshot.naming.reader.read_text(word))


@cached_per_snapshot(1)
def _classes(snapshot: Snapshot) -> dict[str, str]:
    rows = snapshot.select("SELECT label FROM classes")
    return {key_of(normalise(row["label"])) or row["label"]: row["label"] for row in rows}


def as_stored(snapshot: Snapshot, label: str) -> str:
    """Where the user has classes, `labels` has their names in place of the words that give them."""
    classes = _classes(snapshot).values()
    if classes and label not in classes and (name := snapshot.label_for(label)) in classes:
        return name
    return label
