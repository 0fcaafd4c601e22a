"""What every reader yields: a batch of rows, whose columns are identified but not yet parsed."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.readers.columns import Header
from tagmill.readers.records import RejectedRow

BATCH_ROWS = 65_536
NO_PLACE = -1  # the row of a rejection from a table whose rows have no order
TAG_LIST = pa.list_(pa.string())
_TAG_KEYS = ("tag", "name", "text", "title", "_content")  # where a tag that is an object keeps its word
_EXACT_BELOW = 1e15  # spreadsheets keep 15 digits


@dataclass
class Rows:
    """Fields are text or timestamps, but for `tag_list`; `tags` holds the tags that came as one string."""

    fields: dict[str, pa.Array]
    files: Sequence[str]
    numbers: Sequence[int]  # each row's place in its file
    original: Callable[[int], str]  # a row as it stood, asked for only when it is rejected
    rejected: list[RejectedRow] = field(default_factory=list)
    header: Header | None = None  # of a table; an export has no columns to choose
    null_text: str | None = None  # what the file has for a null, if that is a word


class Reader(Protocol):
    """Some input, or a split of it. It pickles, and reads nothing until asked."""

    def read(self) -> Iterator[Rows]: ...


def only_rejected(*rejected: RejectedRow) -> Rows:
    return Rows({}, [], [], str, list(rejected))


def python_fields(columns: Mapping[str, Sequence[Any]]) -> dict[str, pa.Array]:
    """Fields from columns of Python values, whose types can differ from row to row."""
    fields = {name: _texts(values) for name, values in columns.items() if name != "tags"}
    if tags := columns.get("tags"):
        fields["tags"] = _texts([None if type(cell) is list else cell for cell in tags])
        lists = [cell if type(cell) is list else None for cell in tags]
        try:
            fields["tag_list"] = pa.array(lists, TAG_LIST)
        except (pa.ArrowException, UnicodeError, OverflowError):
            fields["tag_list"] = pa.array([cell and tag_words(cell) for cell in lists], TAG_LIST)
    return fields


def arrow_fields(columns: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """Fields from typed columns."""
    fields = {}
    for name, column in columns.items():
        if pa.types.is_dictionary(column.type):
            column = column.dictionary_decode()
        if name.endswith("_at") and pa.types.is_timestamp(column.type):
            fields[name] = column
        else:
            wanted = TAG_LIST if name == "tags" and pa.types.is_nested(column.type) else pa.string()
            cast = _cast(column, wanted)
            if cast is None:
                fields |= python_fields({name: column.to_pylist()})
            else:
                fields["tag_list" if wanted == TAG_LIST else name] = cast
    return fields


def tag_words(items: Sequence[Any]) -> list[str | None]:
    """The words of a list whose tags may be numbers or objects."""
    return [
        as_text(next(filter(None, map(item.get, _TAG_KEYS)), None) if type(item) is dict else item)
        for item in items
    ]


def as_text(value: Any) -> str | None:
    if value is None or value != value:
        return None
    if isinstance(value, float):
        return f"{value:e}" if abs(value) >= _EXACT_BELOW else str(value).removesuffix(".0")
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list | dict | bool):
        value = as_json(value)
    # A caption cut in the middle of an emoji leaves half of a surrogate pair, which is no character.
    return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def _texts(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    try:
        if kinds in ({str}, {int}, set()):
            return pa.array(values).cast(pa.string())
    except (pa.ArrowException, UnicodeError, OverflowError):
        pass
    return pa.array(map(as_text, values), pa.string(), size=len(values))


def _cast(column: pa.Array, wanted: pa.DataType) -> pa.Array | None:
    """The quick way to text, where it gives what `as_text` would."""
    if pa.types.is_floating(column.type):
        as_double = column.cast(pa.float64())
        if pc.any(pc.invert(pc.less(pc.abs(as_double), 1e9))).as_py():
            return None  # Arrow would write exponents, and NaN as a word
    try:
        return column.cast(wanted)
    except pa.ArrowException:
        return None
