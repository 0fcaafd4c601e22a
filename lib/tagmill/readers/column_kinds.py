"""What kind of values a column holds, judged by its first cells."""

import ast
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime
from enum import StrEnum
from itertools import islice, zip_longest
from typing import Any

from tagmill.readers.column_names import ONE_TAG, VAGUE_NAMES, meaning_of, plain_name

SAMPLE_ROWS = 100


class Kind(StrEnum):
    EMPTY = "EMPTY"
    FLAG = "FLAG"
    COUNT = "COUNT"
    DECIMAL = "DECIMAL"
    UNIX_TIME = "UNIX_TIME"  # or a count, or an id
    TIME = "TIME"  # as ISO 8601
    WRITTEN_TIME = "WRITTEN_TIME"  # in any other form
    SCRAPE_TIME = "SCRAPE_TIME"
    COLLECTOR = "COLLECTOR"  # a database's own user, who collected the posts of many owners
    IMAGE = "IMAGE"  # its URL or relative path, or a written list of such URLs
    PAGE = "PAGE"  # a URL that is surely no image
    ADDRESS = "ADDRESS"  # any other URL
    LIST = "LIST"
    HASHTAGS = "HASHTAGS"  # several, and nothing else
    CAPTION = "CAPTION"  # text with hashtags in it
    ALT_TEXT = "ALT_TEXT"
    SENTENCES = "SENTENCES"
    TAGS = "TAGS"  # words with separators, or many of them
    SEARCHED_TAG = "SEARCHED_TAG"  # the hashtag by which a scraper found the post
    NOT_TAGS = "NOT_TAGS"  # the hashtags' number or ids, whether there are any, or the people tagged
    PHRASE = "PHRASE"
    WORD = "WORD"
    CODE = "CODE"  # one word, with digits or signs in it


Kinds = Mapping[str, Kind]  # by column name
COUNTS = frozenset({Kind.COUNT, Kind.UNIX_TIME})
TIMES = frozenset({Kind.UNIX_TIME, Kind.TIME, Kind.WRITTEN_TIME, Kind.SCRAPE_TIME})
WORDS = frozenset(
    {Kind.HASHTAGS, Kind.CAPTION, Kind.ALT_TEXT, Kind.SENTENCES, Kind.TAGS, Kind.PHRASE, Kind.WORD, Kind.CODE}
)

IMAGE_ENDING = r"\.(?:jpe?g|png|webp|gif|heic|avif|tiff?|bmp)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# The first that matches a whole cell gives its kind.
_PATTERNS = {
    Kind.EMPTY: r"|-|n/?a|nan|null|none|\\n|\[\]",
    Kind.FLAG: r"true|false",
    Kind.UNIX_TIME: r"1\d{9}(?:\d{3})?(?:\.\d+)?",
    Kind.COUNT: r"-?\d+(?:\.0)?|\d{1,3}(?:[,. ]\d{3})+|\d+(?:[.,]\d+)? ?[km]",
    Kind.DECIMAL: r"-?\d*[.,]\d+",
    Kind.TIME: r"[12]\d{3}-\d\d-\d\d(?:[t ]\d\d:\d\d.{0,22})?",
    Kind.WRITTEN_TIME: r"\d{1,4}[./:-]\d\d?[./:-]\d{4}.{0,20}|\d{4}[./:]\d\d?[./:]\d\d?.{0,20}|"
    rf"\d\d?/\d\d?/\d\d.{{0,20}}|(?:\w+,? )?(?:\d\d? {_MONTH}|{_MONTH} \d\d?)\b.{{0,20}}\d{{4}}.{{0,20}}",
    Kind.PAGE: r"https?://(?:www\.|m\.)?(?:instagram|flickr|unsplash|twitter|x|facebook|tiktok|pinterest)\.com/"
    rf"(?!\S*(?:/media|/download|{IMAGE_ENDING}))\S*|https?://(?:flic\.kr|bsky\.app)/\S*|https?://\S+\.html?",
    Kind.IMAGE: rf"https?://\S+(?:{IMAGE_ENDING}|@jpeg)(?:[?:]\S*)?|https?://(?:images?|img|pbs)\.\S+|"
    rf"""(?![/\\~]|\.\.)[^:#\n]+{IMAGE_ENDING}|\[['"]https?://[^\s'"]+{IMAGE_ENDING}.*""",
    Kind.ADDRESS: r"https?://\S+",
    Kind.LIST: r"\[['\"{].*",
    Kind.WORD: r"[#＃]?[^\W\d_]+",
    Kind.HASHTAGS: r"(?:[#＃][^\s#＃]++\s*+){2,}",
    Kind.CAPTION: r".*?(?<![&/])[#＃](?![\da-f]{6}\b)\d*[^\W\d].*(?<=.{3})",
    Kind.ALT_TEXT: r"(?:photo|video) (?:shared )?by .* on .*|.*(?:may be an? |image may contain).*|"
    r"no photo description.*",
    Kind.SENTENCES: r".*(?:\w[.!?…]+(?:\s.*)?|\s(?:the|is|with|and|my|this|at|on)\s.*)",
    Kind.TAGS: r".*[,;|，、].*|\S+(?:\s+\S+){3,}",
    Kind.CODE: r"\S+",
    Kind.PHRASE: r".*",
}
_CELL = re.compile("|".join(f"(?P<{kind}>{pattern})" for kind, pattern in _PATTERNS.items()), re.I | re.S)
_NO_WORDS = re.compile(r"true|false|(?:@[\w.]++|[\s\d,;.|\[\]'\"])++", re.I)
_LONGEST = 2_500  # an Instagram caption has up to 2,200 characters
_RARE = 10  # hashtags or separators in one cell of this many mark a column
_CELLS = 40  # that are not empty
_POSTS_A_SEARCH = 5  # at least
_DAY = 86_400


def column_kinds(columns: Mapping[str, Sequence[Any]]) -> dict[str, Kind]:
    """The columns' cells must be of the same rows."""
    kinds = {name: kind_of(cells) for name, cells in columns.items()}
    times = {name: columns[name] for name, kind in kinds.items() if kind in (Kind.TIME, Kind.UNIX_TIME)}
    for name, cells in times.items():
        if plain_name(name) in VAGUE_NAMES and any(_is_scrape_time(cells, other) for other in times.values()):
            kinds[name] = Kind.SCRAPE_TIME
    kinds |= _database_columns(columns)
    captions = [columns[name] for name, kind in kinds.items() if kind == Kind.CAPTION]
    for name, cells in columns.items():
        is_one_tag = kinds[name] in (Kind.WORD, Kind.CODE) and plain_name(name) in ONE_TAG
        if is_one_tag and any(_is_searched_tag(cells, texts) for texts in captions):
            kinds[name] = Kind.SEARCHED_TAG
        elif captions and _field_of(name) == "tags" and _has_no_words(cells):
            kinds[name] = Kind.NOT_TAGS
    return kinds


def kinds_in_rows(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> dict[str, Kind]:
    columns = list(zip(names, zip_longest(*rows), strict=False))
    return column_kinds(dict(reversed(columns)))  # of two columns with one name, the first is read


def kind_of(cells: Iterable[Any]) -> Kind:
    """The commonest kind, but that a few cells with hashtags or several tags outweigh plain words."""
    found = Counter(map(_cell_kind, islice((cell for cell in cells if cell not in (None, "")), _CELLS)))
    del found[Kind.EMPTY]
    if not found:
        return Kind.EMPTY
    [(commonest, _)] = found.most_common(1)
    if commonest in WORDS or commonest == Kind.LIST:
        enough = found.total() / _RARE
        if found[Kind.CAPTION] + found[Kind.HASHTAGS] >= enough:
            only_tags = found[Kind.CAPTION] + found[Kind.SENTENCES] < enough
            return Kind.HASHTAGS if only_tags else Kind.CAPTION
        if found[Kind.TAGS] >= enough and commonest in (Kind.WORD, Kind.PHRASE, Kind.CODE):
            return Kind.TAGS
    return commonest


def _cell_kind(cell: Any) -> Kind:
    if isinstance(cell, list | dict):
        return _list_kind(cell) if cell else Kind.EMPTY
    if isinstance(cell, date):
        return Kind.TIME
    text = str(cell).strip()[:_LONGEST]
    kind = Kind[_CELL.fullmatch(text).lastgroup]  # type: ignore[union-attr, misc]
    if kind == Kind.LIST and "#" in text:
        return _list_kind(listed_texts(str(cell).strip()) or [])
    # One hashtag such as #summer2020 or #new_york is a tag, and no caption.
    return Kind.CODE if kind == Kind.CAPTION and re.fullmatch(r"[#＃][^\s#＃]+", text) else kind


def _list_kind(items: Iterable[Any]) -> Kind:
    """Some scrapers save a caption as a list of texts."""
    texts = (item for item in islice(items, _CELLS) if type(item) is str and " " in item and "#" in item)
    return Kind.CAPTION if any(_cell_kind(f"a {text}") == Kind.CAPTION for text in texts) else Kind.LIST


def listed_texts(cell: str) -> list[str] | None:
    """The texts of a list as JSON or Python writes it; None for any other cell."""
    for parse in (json.loads, ast.literal_eval) if cell.endswith(("']", '"]', "[]")) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            items = parse(cell)
            return items if type(items) is list and all(type(item) is str for item in items) else None
    return None


def _field_of(name: str) -> str | None:
    meaning = meaning_of(plain_name(name))
    return meaning[0] if meaning else None


def _has_no_words(cells: Sequence[Any]) -> bool:
    """Whether several cells are filled, and all with numbers, flags or handles. One may be a year."""
    given = [str(cell).strip() for cell in cells if kind_of([cell]) != Kind.EMPTY]
    return len(given) > 1 and all(map(_NO_WORDS.fullmatch, given))


def _database_columns(columns: Mapping[str, Sequence[Any]]) -> dict[str, Kind]:
    """A database adds `created_at` and `user_id` to each row, beside the post's own time and owner."""

    def named_as(field: str) -> Iterator[Sequence[Any]]:
        return (cells for name, cells in columns.items() if _field_of(name) == field)

    kinds = {}
    for name, cells in columns.items():
        plain = plain_name(name)
        if plain == "createdat" and any(_is_days_later(cells, other) for other in named_as("uploaded_at")):
            kinds[name] = Kind.SCRAPE_TIME
        elif plain == "userid" and any(_has_many_owners(cells, other) for other in named_as("user_id")):
            kinds[name] = Kind.COLLECTOR
    return kinds


def _has_many_owners(ids: Sequence[Any], owners: Sequence[Any]) -> bool:
    """Whether an id goes with more than two owners on average. Two can be one who changed their name."""
    pairs = {
        (str(one), str(owner))
        for one, owner in zip(ids, owners, strict=False)
        if Kind.EMPTY not in (kind_of([one]), kind_of([owner]))
    }
    return len(pairs) > 2 * len({one for one, _ in pairs})


def _is_days_later(cells: Sequence[Any], others: Sequence[Any]) -> bool:
    """Whether these times are never before the others, and mostly over a day after them."""
    pairs = _times_in_order(cells, others)
    return 2 * sum(late - early > _DAY for late, early in pairs) > len(pairs)


def _times_in_order(cells: Sequence[Any], others: Sequence[Any]) -> list[tuple[float, float]]:
    """The two times of each row that has both; none at all if a cell's time is before the other."""
    pairs = [pair for pair in zip(map(_seconds, cells), map(_seconds, others), strict=False) if all(pair)]
    return [] if any(late < early for late, early in pairs) else pairs


def _is_scrape_time(cells: Sequence[Any], others: Sequence[Any]) -> bool:
    """Whether these times lie within a day, and after other times that are spread more widely."""
    if not (pairs := _times_in_order(cells, others)):
        return False
    late, early = zip(*pairs, strict=True)
    return bool(max(late) - min(late) < _DAY < max(early) - min(early))


def _is_searched_tag(cells: Sequence[Any], captions: Sequence[Any]) -> bool:
    """Whether a few tags each go with many different captions, most of which have them as hashtags."""
    pairs = [
        (str(tag).lstrip("#").lower(), str(text).lower())
        for tag, text in zip(cells, captions, strict=False)
        if tag and text
    ]
    tags, texts = ({pair[place] for pair in pairs} for place in (0, 1))
    is_row_per_tag = len(texts) < len(set(pairs)) * (1 - 1 / _RARE)
    found = sum(f"#{tag}" in text for tag, text in pairs)
    return not is_row_per_tag and len(tags) * _POSTS_A_SEARCH <= len(texts) and 2 * found > len(pairs)


def _seconds(cell: Any) -> float:
    """Unix time, or 0 for a cell that is no time."""
    try:
        if _cell_kind(cell) == Kind.UNIX_TIME:
            return float(str(cell).strip()[:10])
        moment = datetime.fromisoformat(str(cell).removesuffix(" UTC"))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        return 0
