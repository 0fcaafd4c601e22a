"""The small tables that go with a crowd job: gold tags, rankings, and answers to the other questions."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.readers import cells
from tagmill.readers.ballots import accepted, find_files, open_answers
from tagmill.readers.layouts import USUAL_NAMES, match_names, require
from tagmill.readers.rows import TAG_LIST
from tagmill.readers.sheets import Page

GROUPS = tuple(f"group{number}" for number in range(1, 7))  # into which a photo's tags can be sorted
RATINGS, TOP_RATING = ("sharpness", "interest", "likeness"), 5  # each is from 0
_VERDICTS = {"relevant": True, "not relevant": False, "irrelevant": False}


def _verdicts(page: Page, name: str) -> pa.Array:
    def verdict(cell: str) -> bool | None:
        word = cell.strip("[]\"' ").lower()
        return _VERDICTS[word] if word in _VERDICTS else cells.truth(word) if word else None

    return cells.parsed(page, name, verdict, pa.bool_())


def _tags(page: Page, name: str) -> pa.Array:
    return cells.tag_lists(page, name, commas=True)


def _numbers(page: Page, name: str) -> pa.Array:
    return cells.parsed(page, name, cells.number, pa.float64())


def _ratings(page: Page, name: str) -> pa.Array:
    def rating(cell: str) -> float | None:
        value = cells.number(cell.strip("[]\"' "))  # Label Studio gives a list of one choice
        if value is not None and not 0 <= value <= TOP_RATING:
            raise ValueError(f"is not between 0 and {TOP_RATING}")
        return value

    return cells.parsed(page, name, rating, pa.float64())


# By field: its usual names, how it is read, and its type.
_FIELDS: dict[str, tuple[str, Callable[[Page, str], pa.Array], pa.DataType]] = {
    "post_id": (USUAL_NAMES["post_id"], cells.ids, pa.string()),
    "voter_id": (USUAL_NAMES["voter_id"], cells.ids, pa.string()),
    **dict.fromkeys(("tags", "label"), ("tag tags label labels true_label gold truth", _tags, TAG_LIST)),
    "correct": ("correct kept", _verdicts, pa.bool_()),
    "group": ("group query event day", cells.ids, pa.string()),
    "method": ("method", cells.ids, pa.string()),
    "rank": ("rank", _numbers, pa.float64()),
    "relevant": ("relevant relevance answer", _verdicts, pa.bool_()),
    "subject": ("subject scene", cells.ids, pa.string()),
    "aspects": ("aspects aspect", _tags, TAG_LIST),
    "topic_id": ("topic_id", cells.ids, pa.string()),
    "guess": ("guess answer", _tags, TAG_LIST),
    "hashtag": ("hashtag tag", cells.ids, pa.string()),
    "words": ("words segmentation", cells.ids, pa.string()),
    "alternatives": ("alternatives", cells.ids, pa.string()),
    "offered": (USUAL_NAMES["offered"], _tags, TAG_LIST),
    **{name: (name, _tags, TAG_LIST) for name in GROUPS},
    **{name: (name, cells.ids, pa.string()) for name in ("other_id", "made_from")},
    **{name: (name, _ratings, pa.float64()) for name in RATINGS},
}


def read_gold(path: Path, needs_label: bool = False) -> pa.Table:
    """post_id, tag and correct. Without that column, it is null and every row is a right tag.

    A row with no label says that the post has none, unless each row `needs_label`.
    """
    rows = read_table([path], ["post_id", "label"], ["correct"])
    tags = rows["label"].combine_chunks()
    blank = pc.equal(pc.list_value_length(tags).fill_null(0), 0)
    if needs_label and pc.any(blank).as_py():
        post = rows["post_id"].filter(blank)[0]
        raise InputError(f"{path}: a row of post {post} has no label. Give it one, or delete the row.")
    return rows.drop_columns("label").take(pc.list_parent_indices(tags)).append_column("tag", tags.flatten())


def read_right_labels(path: Path) -> pa.Table:
    """A gold file's post_id and label, without the rows that it marks wrong."""
    gold = read_gold(path)
    gold = gold.filter(gold["correct"].fill_null(True))
    return pa.table({"post_id": gold["post_id"], "label": gold["tag"]})


def read_ranking(path: Path) -> pa.Table:
    return read_table([path], ["post_id"], ["group", "method", "rank"])


def read_table(paths: Sequence[Path], needed: Sequence[str], optional: Sequence[str] = ()) -> pa.Table:
    """These fields of the files' rows, less the rows that a platform has rejected."""
    usual = {name: _FIELDS[name][0] for name in (*needed, *optional)}
    pages = (page for file in find_files(paths) for page in open_answers(file, usual, {}).pages())
    tables = [_fields(page, usual, needed) for page in pages]
    if not sum(map(len, tables)):
        raise InputError(f"{paths[0]}: has no rows to read.")
    return pa.concat_tables(tables)


def _fields(page: Page, usual: Mapping[str, str], needed: Sequence[str]) -> pa.Table:
    found = match_names(list(page.columns), usual, {})
    require(page.path, list(page.columns), found, needed, "Call that column {}")
    columns = {name: pa.nulls(len(page.numbers), _FIELDS[name][2]) for name in usual}
    columns |= {name: _FIELDS[name][1](page, column) for name, column in found.items()}
    has = {name: np.asarray(column.is_valid()) for name, column in columns.items()}
    kept = accepted(page) & np.any(list(has.values()), axis=0)
    for name in {"post_id", "voter_id", "group", "subject"}.intersection(needed):
        for row in np.flatnonzero(kept & ~has[name]):
            raise page.refusal(row, f"{found[name]} is empty")
    return pa.table(columns).filter(kept)
