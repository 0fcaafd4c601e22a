"""Each post's distinct, normalised tags, from a list, a string or the caption.

Tags are handled as one flat array beside the row of each, and Python sees only distinct unusual ones.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.readers import limits
from tagmill.readers.rows import TAG_LIST
from tagmill.readers.tag_cells import (
    IN_PARENTHESES,
    MORE_THAN_A_SIGN,
    NO_TAG,
    NOT_SEPARATED,
    OTHER_SIGNS,
    split_cell,
    split_cells,
)
from tagmill.text.hashtags import normalise, typed_hashtags

_MORE_THAN_SPACES = rf'^[\[{{]|[,;|"\n\x1c-\x1f＃{OTHER_SIGNS}]|\S#|{IN_PARENTHESES}'
# Lists as Python and JSON write them, with nothing escaped, by what stands between two tags.
_PLAIN_LISTS = {
    between: rf"^\[{between[0]}[^'\"\\]*({between}[^'\"\\]*)*{between[0]}\]$"
    for between in ("', '", '", "', '","')
}


class Flat(NamedTuple):
    rows: np.ndarray
    tags: pa.Array


class TagLists(NamedTuple):
    tags: pa.Array
    typed_tags: pa.Array
    faults: dict[int, str]  # by row


def tag_lists(
    fields: Mapping[str, pa.Array], count: int, separator: Callable[[], str | None], with_junk: bool = False
) -> TagLists:
    """`separator` gives the file's usual one, and is asked only if some cell needs it."""
    found = [flat for flat in _typed(fields, count, separator) if len(flat.rows)]
    rows = np.concatenate([np.empty(0, np.int64), *(flat.rows for flat in found)])
    coded = pa.concat_arrays([pa.array([], pa.string()), *(flat.tags for flat in found)]).dictionary_encode()
    codes = coded.indices.to_numpy()
    if len(found) > 1:
        order = np.argsort(rows, kind="stable")
        rows, codes = rows[order], codes[order]
    words = coded.dictionary
    if not with_junk and (several := _mask(pc.match_substring_regex(words, r"^#[^#]+#[^#]"))).any():
        pieces = pc.if_else(several, pc.split_pattern(words, "#"), pc.split_pattern(words, "#", max_splits=0))
        rows, words = _flatten(rows, pieces.take(codes))  # an item of a list, such as "#dog #park"
        codes = np.arange(len(words))

    typed = pc.utf8_trim_whitespace(pc.utf8_ltrim(words, "#＃ "))
    if not with_junk:
        typed = pc.if_else(pc.match_substring_regex(typed, NO_TAG), "", typed)
    normal = _normalised(typed, keep_dot=with_junk)
    tags = distinct_lists(rows, codes, normal, count)
    given = fields.keys() & {"tags", "tag_list"}
    if given and "text" in fields and "tag" not in fields and not with_junk:
        # A list of nothing but junk, such as a scraper's ["#", "#"], gives way to the caption.
        junk = (np.bincount(rows, minlength=count) > 0) & (np.diff(tags.offsets.to_numpy()) == 0)
        if (junk & np.any([_mask(fields[name].is_valid()) for name in given], axis=0)).any():
            kept = pa.array(np.arange(count), mask=junk)
            rest = {**fields, **{name: fields[name].take(kept) for name in given}}
            return tag_lists(rest, count, separator)
    capital_inside = _mask(pc.match_substring_regex(typed, r".\p{Lu}"))[codes]
    typed_tags = distinct_lists(rows[capital_inside], codes[capital_inside], typed, count)

    too_long = _mask(pc.greater(pc.utf8_length(normal), limits.TAG_CHARACTERS))
    too_many = np.flatnonzero(np.diff(tags.offsets.to_numpy()) > limits.TAGS_A_POST)
    faults = dict.fromkeys(
        rows[too_long[codes]].tolist(), f"a tag of over {limits.TAG_CHARACTERS:,} characters"
    )
    faults |= dict.fromkeys(too_many.tolist(), f"over {limits.TAGS_A_POST:,} tags")
    return TagLists(tags, typed_tags, faults)


def listed_across(columns: list[pa.Array]) -> pa.Array:
    """For each row, the list of the cells that it has in these columns; null where it has none."""
    given = np.column_stack([_mask(column.is_valid()) for column in columns])
    rows, places = np.nonzero(given)
    words = pa.concat_arrays(columns).take(places * len(given) + rows)
    offsets = np.searchsorted(rows, np.arange(len(given) + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, words, mask=pa.array(~given.any(axis=1)))


def _typed(fields: Mapping[str, pa.Array], count: int, separator: Callable[[], str | None]) -> Iterator[Flat]:
    if (single := fields.get("tag")) is not None:
        yield Flat(np.arange(count), single.fill_null(""))
        return
    untagged = np.ones(count, bool)
    if (lists := fields.get("tag_list")) is not None:
        untagged &= _mask(lists.is_null())
        yield _flatten(np.arange(count), lists)
    if (cells := fields.get("tags")) is not None:
        untagged &= _mask(cells.is_null())
        yield from _from_cells(cells, separator)
    if (captions := fields.get("text")) is not None:
        yield _from_captions(np.flatnonzero(untagged), captions.filter(pa.array(untagged)))
    if (more := fields.get("more_tags")) is not None:
        yield from _from_cells(more, separator)


def _from_cells(cells: pa.Array, separator: Callable[[], str | None]) -> Iterator[Flat]:
    """What `split_cell` gives, with the usual forms left to Arrow."""
    left = _mask(cells.is_valid())
    undecided = left & ~_mask(pc.match_substring_regex(cells, NOT_SEPARATED))
    sign = separator() if undecided.any() else None
    if sign:
        simple = undecided & ~_mask(pc.match_substring_regex(cells, MORE_THAN_A_SIGN))
        yield _flatten(np.flatnonzero(simple), split_cells(cells.filter(pa.array(simple)), sign))
        left &= ~simple
        if not left.any():
            return
    spaced = left & ~_mask(pc.match_substring_regex(cells, _MORE_THAN_SPACES))
    if sign:
        spaced &= ~undecided
    yield _flatten(np.flatnonzero(spaced), _words(cells.filter(pa.array(spaced))))
    left &= ~spaced
    for between, pattern in _PLAIN_LISTS.items() if left.any() else ():
        listed = left & _mask(pc.match_substring_regex(cells, pattern))
        inner = pc.utf8_slice_codeunits(cells.filter(pa.array(listed)), 2, -2)
        yield _flatten(np.flatnonzero(listed), pc.split_pattern(inner, between))
        left &= ~listed
    rest = cells.filter(pa.array(left)).to_pylist()
    if any(cell[0] in "[{" and cell[0] + cell[-1] not in ("[]", "{}") for cell in rest):  # no list after all
        sign = separator()
    lists = [split_cell(cell, sign) for cell in rest]
    yield _flatten(np.flatnonzero(left), pa.array(lists, TAG_LIST))


def _from_captions(rows: np.ndarray, captions: pa.Array) -> Flat:
    rows, words = _flatten(rows, _words(captions))
    signed = _mask(pc.or_(pc.match_substring(words, "#"), pc.match_substring(words, "＃")))
    coded = words.filter(pa.array(signed)).dictionary_encode()
    found = pa.array([typed_hashtags(word) for word in coded.dictionary.to_pylist()], TAG_LIST)
    return _flatten(rows[signed], found.take(coded.indices))


def _words(texts: pa.Array) -> pa.Array:
    is_ascii = pc.all(pc.string_is_ascii(texts)).as_py()  # which splits three times as fast
    return (pc.ascii_split_whitespace if is_ascii else pc.utf8_split_whitespace)(texts)


def _flatten(rows: np.ndarray, lists: pa.Array) -> Flat:
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    return Flat(np.repeat(rows, lengths), lists.flatten().fill_null(""))


def _normalised(tags: pa.Array, keep_dot: bool) -> pa.Array:
    unusual = pc.match_substring_regex(tags, r"[^!-~]|^#")
    by_python = pa.array([normalise(tag, keep_dot) for tag in tags.filter(unusual).to_pylist()], pa.string())
    return pc.replace_with_mask(pc.ascii_lower(tags), unusual, by_python)


def distinct_lists(rows: np.ndarray, codes: np.ndarray, words: pa.Array, count: int) -> pa.Array:
    """A list for each row, of `words[codes]` in their order, without repeats and empty words."""
    if not len(rows):
        return pa.ListArray.from_arrays(np.zeros(count + 1, np.int32), words[:0])
    keep = _mask(pc.not_equal(words, ""))[codes]
    pairs = rows << 32 | words.dictionary_encode().indices.to_numpy()[codes]
    # Few rows repeat a tag, and a plain sort finds them faster than any way of finding first uses.
    ordered = np.sort(pairs)
    repeating = np.zeros(count, bool)
    repeating[ordered[1:][ordered[1:] == ordered[:-1]] >> 32] = True
    suspects = np.flatnonzero(repeating[rows])
    keep[np.delete(suspects, np.unique(pairs[suspects], return_index=True)[1])] = False
    if not keep.all():
        rows, codes = rows[keep], codes[keep]
    offsets = np.searchsorted(rows, np.arange(count + 1)).astype(np.int32)
    return pa.ListArray.from_arrays(offsets, words.take(codes))


def _mask(flags: pa.Array) -> np.ndarray:
    return np.array(flags.fill_null(False), bool)
