"""From a crowd's files to rows of `ballots`. A voter can still have several rows for a post."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.readers import cells, dates, streams
from tagmill.readers.column_names import plain_name
from tagmill.readers.files import absolute, list_files
from tagmill.readers.formats import FORMATS
from tagmill.readers.label_studio import Annotations
from tagmill.readers.layouts import USUAL_NAMES, Layout, find_layouts, match_names
from tagmill.readers.rows import TAG_LIST, as_text
from tagmill.readers.sheets import Objects, Page, Sheet, open_sheet

LISTS = ("ticked", "offered", "expected", "own_words")
SCHEMA = pa.schema(
    {"post_id": pa.string(), "voter_id": pa.string()}
    | dict.fromkeys(LISTS[:3], TAG_LIST)
    | {"trust": pa.float64(), "own_words": TAG_LIST, "source": pa.string(), "voted_at": dates.INSTANT}
)
PLAIN = "table"  # the source of a file that is no platform's export
# By a column that only its exports have.
_SOURCES = {
    "hitid": "mturk",
    "unitid": "appen",
    "assignmentworkerid": "toloka",
    "annotationid": "label-studio",
}
_PLATFORM_COLUMNS = {"unitid", "hitid"}
_UNUSED = ("rejected", "skipped", "expired", "active")  # the last two were never submitted
_VERDICTS = {"answer", "vote", "verdict", "label", "ticked", "relevant"}


@dataclass(frozen=True)
class BallotFile:
    """A file, or a split of it."""

    sheet: Sheet
    named: Mapping[str, str]
    source: str  # as the user named it, or empty

    def read(self) -> Iterator[pa.Table]:
        for page in self.sheet.pages():
            for layout in find_layouts(page.path, list(page.columns), self.named):
                yield _ballots(page, layout, self.named, self.source)


def find_files(paths: Sequence[str | Path], lake: Path | None = None) -> list[Path]:
    """The files named, and the tables in the folders named."""
    found = []
    for path in map(absolute, paths):
        files = [file for file in list_files([path], lake) if file == path or streams.ending(file) in FORMATS]
        if not files:
            raise InputError(f"{path}: holds no table or export of votes.")
        found += files
    return list(dict.fromkeys(found))


def open_answers(path: Path, usual: Mapping[str, str], named: Mapping[str, str]) -> Sheet:
    sheet = open_sheet(path, usual, named)
    return Annotations(sheet) if isinstance(sheet, Objects) and Annotations.are_in(sheet) else sheet


def open_ballots(path: Path, named: Mapping[str, str], source: str = "") -> list[BallotFile]:
    """The file's splits, which tasks can read independently."""
    return [BallotFile(split, named, source) for split in open_answers(path, USUAL_NAMES, named).split()]


def accepted(page: Page) -> np.ndarray:
    """The rows that the platform has not marked as tainted or rejected."""
    marks = match_names(list(page.columns), {"tainted": "tainted", "status": "assignment_status"}, {})
    kept = np.ones(len(page.numbers), bool)
    if "tainted" in marks:
        kept &= ~_true(cells.parsed(page, marks["tainted"], cells.truth, pa.bool_()))
    if "status" in marks:
        kept &= ~_true(pc.is_in(pc.utf8_lower(page[marks["status"]]), pa.array(_UNUSED)))
    return kept


def _ballots(page: Page, layout: Layout, named: Mapping[str, str], source: str) -> pa.Table:
    found = layout.columns
    # A platform has its own sign between ticks, so there a comma is part of a tag.
    commas = not _PLATFORM_COLUMNS & set(map(plain_name, page.columns))
    columns = {field.name: pa.nulls(len(page.numbers), field.type) for field in SCHEMA}
    columns |= {name: cells.ids(page, found[name]) for name in ("post_id", "voter_id")}
    columns |= _answers(page, layout, commas)
    columns |= {name: cells.tag_lists(page, found[name], commas) for name in LISTS[1:] if name in found}
    if "trust" in found:
        columns["trust"] = cells.parsed(page, found["trust"], cells.share, pa.float64())
    platform = next((_SOURCES[name] for name in map(plain_name, page.columns) if name in _SOURCES), None)
    # In a platform's export, a column called `source` is one that the requester uploaded.
    if "source" in found and not source and (not platform or "source" in named):
        columns["source"] = cells.ids(page, found["source"])
    columns["source"] = columns["source"].fill_null(source or platform or PLAIN)
    if "voted_at" in found:
        columns["voted_at"] = _times(page, found["voted_at"], is_named="voted_at" in named)

    kept = accepted(page)
    no_post, no_voter = _true(columns["post_id"].is_null()), _true(columns["voter_id"].is_null())
    unticked = ~_true(pc.greater(pc.list_value_length(columns["ticked"]), 0))
    kept &= ~(no_post & unticked & (no_voter | bool(layout.number)))  # an empty row, or a spare place in one
    for row in np.flatnonzero(kept & (no_post | no_voter)):
        raise page.refusal(row, f"{found['post_id' if no_post[row] else 'voter_id']} is empty")
    ballots = pa.table(columns, SCHEMA)
    return ballots if kept.all() else ballots.filter(kept)


def _times(page: Page, name: str, is_named: bool) -> pa.Array:
    """A column that only has a time's name, as `time` for the seconds spent, gives none."""
    order = cache(lambda: min(dates.orders_shown(page[name]), default="mdy"))  # as Appen writes them
    times, faults = dates.times(page[name], dates.INSTANT, lambda _: order())
    if not is_named and len(faults) > len(times) - times.null_count:
        return pa.nulls(len(times), dates.INSTANT)
    for row, reason in faults.items():
        raise page.refusal(row, f"{name} {reason}")
    return times


def _answers(page: Page, layout: Layout, commas: bool) -> dict[str, pa.Array]:
    """What was ticked and, where the answers show it, what was offered."""
    typed = {}
    if layout.boxes:
        states = [
            cells.parsed(page, name, cells.truth, pa.bool_()).to_pylist() for name in layout.boxes.values()
        ]
        forms = [dict(zip(layout.boxes, row, strict=True)) for row in zip(*states, strict=True)]
    elif plain_name(name := layout.columns["tag"]).endswith("taskanswers"):
        filled = [_form(page, row, cell, layout.number) for row, cell in enumerate(page[name].to_pylist())]
        forms = [form for form, _ in filled]
        typed["own_words"] = pa.array([words or None for _, words in filled], TAG_LIST)
    else:
        return _listed_answers(page, name, commas)
    boxes = [[tag for tag, state in form.items() if type(state) is bool] for form in forms]
    return typed | {
        "ticked": pa.array([cells.tidy(tag for tag in form if form[tag]) for form in forms], TAG_LIST),
        "offered": pa.array([cells.tidy(tags) or None for tags in boxes], TAG_LIST),
    }


def _listed_answers(page: Page, name: str, commas: bool) -> dict[str, pa.Array]:
    """Beside a column of yes or no, a row's tag is the question, and only a yes ticks it."""
    pairs = [
        (name, other)
        for other in page.columns
        if plain_name(name) == "tag" and plain_name(other) in _VERDICTS
    ]
    # MTurk and Toloka have the question in their input `tag`, and the answer in any column.
    pairs += [(other, name) for other in page.columns if plain_name(other) == "inputtag" and other != name]
    for question, verdict in pairs:
        if cells.are_truths(page, verdict):
            tags = cells.tag_lists(page, question, commas)
            agreed = _true(cells.parsed(page, verdict, cells.truth, pa.bool_()))
            return {"ticked": pc.if_else(agreed, tags, pa.scalar([], TAG_LIST)), "offered": tags}
    return {"ticked": cells.tag_lists(page, name, commas)}


def _form(page: Page, row: int, cell: str | None, photo: str) -> tuple[dict[str, object], list[str]]:
    """The form's boxes, and the voter's own words."""
    try:
        form = cells.form_boxes(cell or "[{}]", photo)
        cells.tidy(form)
        typed = as_text(json.loads(cell or "[{}]")[0].get(f"own_words{photo}"))
        return form, cells.tidy(re.split(r"[,;|\n]", typed or ""))
    except ValueError as error:
        raise page.refusal(row, f"taskAnswers {error}") from None


def _true(flags: pa.Array) -> np.ndarray:
    return flags.fill_null(False).to_numpy(zero_copy_only=False)
