"""The user's file of classes: a list, an indented taxonomy, or a spreadsheet's table of either."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from tagmill.errors import InputError
from tagmill.settings.texts import read_text
from tagmill.text.hashtags import normalise
from tagmill.text.user_lists import WantedClass

DASHES = "-‐‑‒–—−"  # an editor turns a typed minus into any of these
TITLE_ROWS = 5  # above a header

_CLASS = r"(class|label|categor(y|ie)|concept|tag)(e?s)?"
_COLUMNS = {
    "parent": rf"(parents?|super ?{_CLASS})( {_CLASS}| name)?",
    "level": rf"(sub ?)+{_CLASS}|(level|tier) ?\d+",
    "label": rf"{_CLASS}( ?names?)?|names?",
    "aliases": r"alias(es)?|synonyms?|keywords?|other names",
    "exclusions": r"exclusions?|excluded?s?|except|not",
    "description": r"descriptions?|prompts?|definitions?",
}
_TITLE = re.compile(r"(?i)([\w' ]+ )?(classes|labels|categories|taxonomy):?")
_BULLET = re.compile(rf"([{DASHES}•·▪◦‣●○■*+│├└─]\s*|\[[ xX]\]\s+|\(?(\d+|[a-z])\)\s*|\d+\.(?!\d)\s*)+")
_NUMBER = re.compile(r"(\d+(?:\.\d+)*)[.):,;]?\s*(?<=\W)")
_QUOTED = re.compile(r"""["“„](.*)["”“]|['‘](.*)['’]""")


class _Entry(NamedTuple):
    line: int
    depth: int  # a deeper entry is a child of the one before
    path: list[str]  # the class, after the parents that its own line names
    words: list[str]  # aliases, and exclusions with their minus
    description: str


class _Unclear(Exception):
    """The line, and what to change in it."""


def read_classes(path: Path) -> list[WantedClass]:
    """The classes, in the file's order. docs/classes.md gives the forms that it may have."""
    text = unicodedata.normalize("NFC", read_text(path))
    try:
        return _gather(list(_read_entries(text)))
    except _Unclear as error:
        raise InputError("{}, line {}: {}".format(path, *error.args)) from None


def _read_entries(text: str) -> Iterator[_Entry]:
    if re.match(r'\s*(\[\s*["\]{]|\{)', text):
        return (_Entry(1, 0, [name], [], "") for name in _read_json(text))
    lines = {
        number: line.rstrip().rstrip(",;\t ")
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip(',;\t"\xa0 ') and not re.match(r"\s*#+(\s|$)|sep=.$|```", line)
    }
    for place, number in enumerate(list(lines)[:TITLE_ROWS]):
        for delimiter in ",;\t":
            names = [_column(cell.strip('" ')) for cell in lines[number].split(delimiter)]
            # Further down, or in the only line, one known word may be a class or an alias.
            is_header = len(names) > 1 and len({*names} - {""}) > (1 if place or len(lines) == 1 else 0)
            if is_header and {"label", "level"} & {*names} and not re.search(r":\s*\w", lines[number]):
                return _read_table(text.split("\n"), number, names, delimiter)
    return _read_list(_without_title(lines))


def _read_json(text: str) -> list[str]:
    """As an export's classes.json has them."""
    try:
        names = json.loads(text)
    except ValueError:
        names = None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise _Unclear(1, "this is no JSON list of names. Give such a list, or a class a line.")
    return names


def _column(heading: str) -> str:
    words = _unquoted(normalise(heading)).replace("_", " ").replace("-", " ").rstrip(":")
    return next((name for name, pattern in _COLUMNS.items() if re.fullmatch(pattern, words)), "")


def _read_table(lines: list[str], header: int, names: list[str], delimiter: str) -> Iterator[_Entry]:
    """Several columns of classes are levels, where an empty cell stands for the class above it."""
    if names.count("label") > 1:
        raise _Unclear(header, "two columns may name the class. Call them class and parent, or aliases.")
    rows = csv.reader((f"{line}\n" for line in lines[header:]), delimiter=delimiter, skipinitialspace=True)
    path: list[str] = []
    for row in rows:
        line, cells = header + rows.line_num, [" ".join(cell.split()) for cell in row]
        if not any(cells) or [*map(_column, cells)][: len(names)] == names:
            continue
        if any(cells[len(names) :]):
            raise _Unclear(line, "it has more cells than the header. Put quotes around a list of words.")
        named = list(zip(names, cells, strict=False))
        levels = [cell for name, cell in named if name in ("label", "level")]
        if not any(levels):
            raise _Unclear(line, "the row names no class.")
        *above, last = filter(None, levels)
        entry = _parse(line, 0, last)
        path = path[: next(depth for depth, cell in enumerate(levels) if cell)] + above + entry.path
        parents = [cell for name, cell in named if name == "parent" and cell]
        words = [word for name, cell in named if name == "aliases" for word in _split(cell)]
        words += [f"-{word}" for name, cell in named if name == "exclusions" for word in _split(cell)]
        description = dict(named).get("description") or entry.description
        yield _Entry(line, 0, parents + path, entry.words + words, description)


def _without_title(lines: dict[int, str]) -> dict[int, str]:
    """Less a title or a heading, such as `My classes`. Further down, Label and Tag are classes."""
    texts = [_unquoted(line) for line in list(lines.values())[:TITLE_ROWS]]
    start = max((at + 1 for at, text in enumerate(texts) if normalise(text) == "class"), default=0)
    if not start and len(texts) > 1 and (_column(texts[0]) == "label" or _TITLE.fullmatch(texts[0])):
        start = 1
    return dict(list(lines.items())[start:])


def _read_list(lines: dict[int, str]) -> Iterator[_Entry]:
    if len(lines) == 1:
        [(number, line)] = lines.items()
        line = re.sub(rf"(?i)^{_CLASS}:", "", _unquoted(line) if line.count('"') == 2 else line)
        if not re.search(r"[:=>]", line):
            yield from (_parse(number, 0, _without_bullet(name)) for name in _split(line.rstrip(".")))
            return
    numbers = [_NUMBER.match(_unindented(line)) for line in lines.values()]
    is_numbered = len(lines) > 1 and all(numbers) and numbers[0] is not None and numbers[0][1] in ("0", "1")
    for (number, line), numbered in zip(lines.items(), numbers, strict=True):
        text = _unindented(line)
        depth = len(re.sub("[,;]", "\t", line[: len(line) - len(text)]).expandtabs(4))
        if is_numbered and numbered:
            text, depth = text[numbered.end() :], depth + 2 * numbered[1].count(".")
        text = _without_bullet(text)
        if (cell := _unquoted(text, trimmed=False)) != text:  # quotes keep a comma in a name
            text, depth = _without_bullet(cell), depth + len(cell) - len(cell.lstrip())
        elif re.search(r"[,;\t]", re.split("[:=]", _QUOTED.sub("", text))[0]):
            raise _Unclear(
                number,
                f"is `{text}` one class or several? Write a class a line, with any aliases after a colon. "
                "Give a table a header, such as class,aliases,parent. Put a name with a comma in quotes.",
            )
        yield _parse(number, depth, text)


def _parse(line: int, depth: int, text: str) -> _Entry:
    """`Animal > Cat: kitten, -tiger = a house cat`, of which only the class is needed."""
    if text.count('"') % 2 and text.startswith('"'):
        raise _Unclear(line, f"the quote in `{text}` is not closed. Write each class on one line.")
    rest, _, description = text.partition("=")
    names, colon, words = rest.replace("：", ":").partition(":")
    if not colon and not description and re.search(rf"\s[{DASHES}]\s|\s[{DASHES}]\w", names):
        raise _Unclear(
            line,
            f"what follows the dash in `{text}`? Write `class: alias, -exclusion` or `class = description`. "
            "If it is all one name, end it with a colon.",
        )
    path = [_unquoted(name.strip("* ")) for name in re.split(r"\s*-?[>→›]\s*", names)]
    if not all(map(normalise, path)):
        raise _Unclear(line, f"write `{text}` as `class` or `class: alias, -exclusion`.")
    return _Entry(line, depth, path, _split(words), _unquoted(description))


def _split(words: str) -> list[str]:
    parts = re.split(r"[,，、;|\t](?:\s*and\s)?|\s(?=#)", words.strip(" []"))
    return [word for part in parts if (word := _unquoted(part.strip().strip('"')))]


def _unindented(line: str) -> str:
    """A spreadsheet indents by empty cells, and `tree` by lines."""
    return re.sub(r"^[\s,;│├└─]+", "", line)


def _without_bullet(text: str) -> str:
    bullet = _BULLET.match(text.strip())
    return text.strip()[bullet.end() if bullet else 0 :]


def _unquoted(text: str, trimmed: bool = True) -> str:
    quoted = _QUOTED.fullmatch(text.strip())
    if quoted and '"' not in (inside := quoted[1] or quoted[2] or "").replace('""', ""):
        text = inside.replace('""', '"')
    return text.strip() if trimmed else text


def _gather(entries: Sequence[_Entry]) -> list[WantedClass]:
    """A class may have several lines, but only one parent."""
    classes: dict[str, WantedClass] = {}
    parent_of: dict[str, str] = {}
    above: list[_Entry] = []
    for entry in entries:
        above = [earlier for earlier in above if earlier.depth < entry.depth]
        if above and entry.depth - above[-1].depth == 1:
            raise _Unclear(
                entry.line,
                f"`{entry.path[-1]}` is indented by one space. Indent it by two or more if it is a kind of "
                f"`{above[-1].path[-1]}`, and else remove the space.",
            )
        parent = above[-1].path[-1] if above else None
        for label in entry.path:
            if (known := classes.setdefault(normalise(label), WantedClass(label, [], [])).label) != label:
                raise _Unclear(entry.line, f"`{known}` and `{label}` are one class. Keep one spelling.")
            if parent and label in (parent, *_parents(parent, parent_of)):
                raise _Unclear(entry.line, f"`{label}` cannot be a kind of itself.")
            if parent and (other := parent_of.setdefault(label, parent)) != parent:
                raise _Unclear(
                    entry.line, f"`{label}` is under `{other}` and `{parent}`. Rename one of them."
                )
            parent = label
        above.append(entry)
        key = normalise(entry.path[-1])
        wanted = classes[key] = classes[key]._replace(
            description=entry.description or classes[key].description
        )
        for word in entry.words:
            if plain := normalise(word.lstrip(f"{DASHES} ")):
                (wanted.exclusions if word[0] in DASHES else wanted.aliases).append(plain)
    return [wanted._replace(parents=_parents(wanted.label, parent_of)) for wanted in classes.values()]


def _parents(label: str, parent_of: dict[str, str]) -> list[str]:
    return [parent_of[label], *_parents(parent_of[label], parent_of)] if label in parent_of else []
