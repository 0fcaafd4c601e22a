"""What a cell of a crowd's table says: an id, a trust, or some tags."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.readers import limits, values
from tagmill.readers.column_names import plain_name
from tagmill.readers.layouts import TOLOKA_ANSWER, TOLOKA_GOLD, USUAL_NAMES, match_names
from tagmill.readers.rows import TAG_LIST, as_text
from tagmill.readers.sheets import Page
from tagmill.readers.tag_cells import OTHER_SIGNS, split_cell
from tagmill.text.hashtags import normalise

_DEFUSED = r"^'( *[-=+@])"  # the apostrophe with which tagmill's own CSV keeps a cell from being a formula
_CHOICES = re.compile(r'\{"(?:choices|text)": ?(\[.*\])\}')  # as in Label Studio's CSV
# In these columns, a comma parts tags too.
_LISTS = ("tags", "labels", "choices", "answers", "offered", "options", "ownwords", "answerownwords")
_TRUTHS = {
    **dict.fromkeys(("true", "yes", "y", "t", "1", "1.0", "on"), True),
    **dict.fromkeys(("false", "no", "n", "f", "0", "0.0", "off"), False),
}


def ids(page: Page, name: str) -> pa.Array:
    cells = page[name]
    if pc.any(pc.starts_with(cells, "'")).as_py():
        cells = pc.replace_substring_regex(cells, _DEFUSED, r"\1")
    return _checked(page, name, values.ids(cells))


def parsed(page: Page, name: str, parse: Callable[[str], Any], kind: pa.DataType) -> pa.Array:
    return _checked(page, name, values.parse_distinct(page[name], parse, kind))


def tag_lists(page: Page, name: str, commas: bool = False) -> pa.Array:
    """Each cell's tags. They are parted by | or a new line, or written as a list."""
    is_toloka = name.lower().startswith((TOLOKA_ANSWER, TOLOKA_GOLD))  # which puts commas in an array
    signs = rf"[\r\n,;{OTHER_SIGNS}]" if is_toloka or (commas and plain_name(name) in _LISTS) else r"[\r\n]"

    def split(cell: str) -> list[str]:
        if boxes := _CHOICES.fullmatch(cell):
            cell = boxes[1]
        elif is_toloka and cell.startswith("{"):  # a group of checkboxes
            return tidy(tag for tag, ticked in form_boxes(f'[{{"tags": {cell}}}]', "").items() if ticked)
        listed = cell[0] + cell[-1] == "[]"
        return tidy(split_cell(cell if listed else re.sub(signs, "|", re.sub(_DEFUSED, r"\1", cell)), "|"))

    return parsed(page, name, split, TAG_LIST)


def tidy(tags: Iterable[str | None]) -> list[str]:
    """Distinct tags in their stored form, in order of name."""
    # pandas writes class 1 as 1.0 once its column has a gap.
    tidied = sorted({re.sub(r"^(\d+)\.0$", r"\1", normalise(tag)) for tag in tags if tag} - {""})
    if max(map(len, tidied), default=0) > limits.TAG_CHARACTERS:
        raise ValueError(f"has a tag of over {limits.TAG_CHARACTERS:,} characters")
    return tidied


def truth(cell: str) -> bool:
    if cell.lower() not in _TRUTHS:
        raise ValueError("is neither true nor false")
    return _TRUTHS[cell.lower()]


def are_truths(page: Page, name: str) -> bool:
    """Whether the column says yes or no, and nothing else."""
    words = pc.utf8_lower(page[name].drop_null().unique())
    return bool(pc.all(pc.is_in(words, pa.array(list(_TRUTHS)))).as_py())


def number(cell: str) -> float | None:
    text = (values.plain(cell) or "").replace(",", ".")
    if text and not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d\d?)? ?%?", text):
        raise ValueError("is not a number")
    return float(text.rstrip(" %")) / (100 if "%" in text else 1) if text else None


def share(cell: str) -> float | None:
    if (value := number(cell)) is not None and not 0 <= value <= 1:
        raise ValueError("is not between 0 and 1")
    return value


def form_boxes(cell: str, photo: str) -> dict[str, Any]:
    """MTurk's taskAnswers by tag: true or false for a box, and "chosen" where the others are not shown."""
    try:
        (form,) = json.loads(cell)
        own = re.compile(rf"(.*?)[ _]?(?<!\d){photo}" if photo else "(.*)")
        questions = {match[1]: value for key, value in form.items() if (match := own.fullmatch(key))}
        questions.pop("own_words", None)
        asked = match_names(list(questions), {"tag": USUAL_NAMES["tag"]}, {})
        if asked or len(questions) == 1:
            key = asked.get("tag") or next(iter(questions))
            return dict(_boxes(key, questions[key]))
        # Among several questions, free text is a comment.
        answers = {key: value for key, value in questions.items() if type(value) is not str}
        if answers or not questions:
            return dict(box for key, value in answers.items() for box in _boxes(key, value))
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise ValueError("is not a JSON list of one object") from None
    raise ValueError(f"has several answers ({', '.join(questions)[:80]}); call the one with the ticks `tags`")


def _boxes(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    if type(value) is bool:
        yield name, value
    elif type(value) is dict:
        for key, inner in value.items():
            yield from _boxes(name if key == "on" else key, inner)
    else:
        for tag in value if type(value) is list else (as_text(value) or "").split("|"):
            yield as_text(tag) or "", "chosen"


def _checked(page: Page, name: str, result: values.Parsed) -> pa.Array:
    for row, reason in result.faults.items():
        raise page.refusal(row, f"{name} {reason}")
    return result.values
