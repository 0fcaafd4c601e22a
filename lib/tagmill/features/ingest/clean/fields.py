"""Steps on whole columns, before and after their values are parsed."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.ingest.clean.tags import listed_across
from tagmill.features.ingest.versions import with_column
from tagmill.readers import limits
from tagmill.readers.columns import numbered_fields

# How databases, R and pandas write an empty cell. As an id, it would make one post or owner of many.
_EMPTY = ["", r"\N"]
_NO_NAME = [*_EMPTY, "NULL", "<NA>", "N/A", "#N/A"]
_BLANKS = {
    **dict.fromkeys(("user_id", "subject"), _NO_NAME),  # somebody is called NA, or nan
    **dict.fromkeys(("post_id", "image"), (*_NO_NAME, "NA", "NaN", "None", "null", "nan", "undefined", "-")),
}


def prepared(given: Mapping[str, pa.Array]) -> tuple[dict[str, pa.Array], dict[int, str]]:
    """The fields trimmed and with numbered tags in one list, and the faults of rows with too long a cell."""
    fields, too_long = _bounded({name: _trimmed(name, column) for name, column in given.items()})
    if numbered := numbered_fields(fields):
        listed = listed_across([fields.pop(name) for name in numbered])
        fields["tag_list"] = pc.if_else(listed.is_valid(), listed, fields.get("tag_list", listed))
    return fields, too_long


def _trimmed(name: str, column: pa.Array) -> pa.Array:
    """Without spaces round the text, and null where there is none."""
    if column.type != pa.string():
        return column
    column = pc.utf8_trim_whitespace(column)
    blank = pc.is_in(column, pa.array(_BLANKS.get(name, _EMPTY)))
    return pc.if_else(blank, None, column) if pc.any(blank).as_py() else column


def _bounded(fields: dict[str, pa.Array]) -> tuple[dict[str, pa.Array], dict[int, str]]:
    """The fields without cells that are too long to be looked into, and the faults of their rows."""
    bounded = dict(fields)
    faults: dict[int, str] = {}
    for name, column in fields.items():
        if (
            column.type == pa.string()
            and (pc.max(pc.binary_length(column)).as_py() or 0) > limits.CELL_CHARACTERS
        ):
            too_long = pc.greater(pc.utf8_length(column), limits.CELL_CHARACTERS).fill_null(False)
            bounded[name] = pc.if_else(too_long, None, column)
            reason = f"{name}: longer than {limits.CELL_CHARACTERS:,} characters"
            faults |= dict.fromkeys(np.flatnonzero(too_long).tolist(), reason)
    return bounded, faults


def any_given(columns: list[pa.Array], count: int) -> np.ndarray:
    given = np.zeros(count, bool)
    for column in columns:
        given |= np.array(column.is_valid())
    return given


def placed(posts: pa.Table) -> pa.Table:
    """Half a position is none, and so is 0, 0, which sites write for none."""
    known = pc.greater(pc.add(pc.abs(posts["latitude"]), pc.abs(posts["longitude"])), 0)
    for name in ("latitude", "longitude"):
        posts = with_column(posts, name, pc.if_else(known, posts[name], None))
    return posts
