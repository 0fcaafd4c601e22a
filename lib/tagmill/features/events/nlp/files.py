"""The files that users give for an event: its messages, and its article."""

import re
import textwrap
from collections.abc import Iterator
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pyarrow as pa

from tagmill.decoding import decode_text, sections_as_comments
from tagmill.errors import InputError
from tagmill.features.events.nlp.words import LONGEST_TEXT
from tagmill.readers import cells, limits, streams
from tagmill.readers.formats import FORMATS
from tagmill.readers.layouts import match_names, require
from tagmill.readers.sheets import open_sheet

ARTICLE_BYTES = 10 * limits.MB  # as saved, with its markup
ARTICLE_PARAGRAPHS = 5_000
MESSAGES = pa.schema({"text": pa.string(), "post_id": pa.string(), "user_id": pa.string()})

_USUAL_NAMES = {
    "text": "full_text text tweet_text tweet message caption content body",
    "post_id": "post_id id_str tweet_id id",
    "user_id": "user_id author_id owner_id owner user username author",
}
_HTML = re.compile(r"<(?:!doctype html|html|body|p)[\s>]", re.IGNORECASE)
_FOOTNOTE = re.compile(r"\[(?:\d+|[a-z]|edit|citation needed|note \d+)\]")


def read_messages(path: Path, most: int) -> tuple[pa.Table, int]:
    """A table's messages, or a text's lines: a seeded sample of `most`, and how many there were."""
    rng, count = np.random.default_rng(0), 0
    kept, draws = MESSAGES.empty_table(), np.zeros(0)
    for rows in _table_rows(path) if streams.ending(path) in FORMATS else _lines(path):
        count += len(rows)
        kept, draws = pa.concat_tables([kept, rows]), np.append(draws, rng.random(len(rows)))
        lowest = np.sort(np.argsort(draws)[:most])
        kept, draws = kept.take(lowest), draws[lowest]
    if not count:
        raise InputError(f"{path}: holds no messages.")
    return kept, count


def read_article(path: Path) -> str:
    """The text of a file or a saved web page, with a line for each paragraph."""
    data = next(streams.read_bytes(path, ARTICLE_BYTES + 1), b"")
    if len(data) > ARTICLE_BYTES:
        raise InputError(f"{path}: an article may have {ARTICLE_BYTES // limits.MB} MB. Cut it shorter.")
    text = _decoded(path, data)
    if _HTML.search(text):
        found = _Paragraphs.of(text)
    else:  # where empty lines part the paragraphs, a line break is only the end of a line
        lines = "\n".join(line.strip() for line in text.strip().splitlines())
        found = lines.split("\n\n" if "\n\n" in lines else "\n")
    tidy = (" ".join(_FOOTNOTE.sub("", paragraph).split()) for paragraph in found)
    paragraphs = [part for whole in tidy for part in textwrap.wrap(whole, LONGEST_TEXT)]
    if not paragraphs:
        raise InputError(f"{path}: holds no paragraph of text.")
    if len(paragraphs) > ARTICLE_PARAGRAPHS:
        raise InputError(f"{path}: an article may have {ARTICLE_PARAGRAPHS:,} paragraphs. Cut it shorter.")
    return "\n".join(paragraphs)


def _table_rows(path: Path) -> Iterator[pa.Table]:
    for page in open_sheet(path, _USUAL_NAMES, {}).pages():
        found = match_names(list(page.columns), _USUAL_NAMES, {})
        require(path, list(page.columns), found, ["text"], "Call that column {}")
        columns = {name: pa.nulls(len(page.numbers), pa.string()) for name in MESSAGES.names}
        columns |= {
            name: page[own] if name == "text" else cells.ids(page, own) for name, own in found.items()
        }
        yield pa.table(columns, MESSAGES).filter(columns["text"].is_valid())


def _lines(path: Path) -> Iterator[pa.Table]:
    for block in streams.read_blocks(path):
        lines = filter(None, map(str.strip, re.split(r"[\r\n]", _decoded(path, block.data))))
        yield pa.Table.from_pylist([{"text": line} for line in lines], MESSAGES)


def _decoded(path: Path, data: bytes) -> str:
    text = decode_text(data).removeprefix("\ufeff")
    if "\0" in text or text.startswith(("%PDF", "{\\rtf")):
        raise InputError(f"{path}: not plain text. Save it as UTF-8 text.")
    return text


class _Paragraphs(HTMLParser):
    """An article's prose is in <p>; its menus, boxes and references are not."""

    HIDDEN = ("script", "style", "nav", "footer", "aside", "noscript")

    def __init__(self) -> None:
        super().__init__()
        self.found: list[list[str]] = []
        self._inside, self._hidden = False, 0

    @classmethod
    def of(cls, page: str) -> list[str]:
        parser = cls()
        parser.feed(sections_as_comments(page))
        parser.close()
        return list(map("".join, parser.found))

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._hidden += tag in self.HIDDEN
        if tag == "p":
            self._inside = True
            self.found.append([])
        elif tag == "br":
            self.handle_data(" ")

    def handle_endtag(self, tag: str) -> None:
        self._hidden = max(0, self._hidden - (tag in self.HIDDEN))
        self._inside &= tag not in ("p", "div")

    def handle_data(self, data: str) -> None:
        if self._inside and not self._hidden:
            self.found[-1].append(data)
