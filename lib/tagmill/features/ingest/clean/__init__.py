"""The one step that every input ends in: rows as read become posts, or rejected rows with a reason."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from functools import partial
from hashlib import blake2b
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.ingest.clean.captions import without_markup
from tagmill.features.ingest.clean.conventions import Conventions
from tagmill.features.ingest.clean.dependent import error_rows, settle
from tagmill.features.ingest.clean.fields import any_given, placed, prepared
from tagmill.features.ingest.clean.former import with_former_ids
from tagmill.features.ingest.clean.images import image_paths
from tagmill.features.ingest.clean.tags import tag_lists
from tagmill.features.ingest.spec import IngestSettings
from tagmill.features.ingest.understanding import UnreadValues
from tagmill.features.ingest.versions import VERSIONS, as_marks, content_ids, with_column
from tagmill.locations import is_local, locate
from tagmill.readers import dates, values
from tagmill.readers.columns import PRIVACY, is_takedown_list, numbered_fields
from tagmill.readers.files import UNPACKED_AT
from tagmill.readers.former_columns import FORMER
from tagmill.readers.records import RejectedRow
from tagmill.readers.rows import Rows
from tagmill.readers.tag_cells import stated_separator

# A value of these that cannot be read is left empty. A fault in any other field rejects its row.
_OPTIONAL = ("taken_at", "uploaded_at", "updated_at", "latitude", "longitude", "views", "likes")
_NO_MARKS = VERSIONS.empty_table()


class Cleaned(NamedTuple):
    posts: pa.Table  # as VERSIONS
    rejected: list[RejectedRow]
    marks: pa.Table  # as VERSIONS, of the private posts that were left out
    unread: Sequence[UnreadValues] = ()


def clean(
    rows: Rows,
    conventions: Conventions,
    settings: IngestSettings,
    within: Sequence[Path],
    task: int,
    former_ids: bool = False,
) -> Cleaned:
    """`within` are the folders that photos may lie in; `task` is the number of the task reading."""

    def separator() -> str | None:
        stated = settings.tag_separator
        return stated_separator(stated) if stated else conventions.separator(rows.files[0])

    # Each column is read whole. The rows with faults are rejected at the end.
    count = len(rows.numbers)
    today = {name: cells for name, cells in rows.fields.items() if not name.startswith(FORMER)}
    fields, too_long = prepared(settle(today, lambda: conventions.has_row_per_tag))
    fields = without_markup(fields)
    tags, typed_tags, faults = tag_lists(fields, count, separator)
    faults |= too_long | error_rows(fields)
    columns = {"tags": tags, "typed_tags": typed_tags}
    unread: dict[str, dict[int, str]] = {}  # by field and row
    for name in VERSIONS.names:
        if name in fields and name != "tags":
            columns[name], unread[name] = _parse(name, fields[name], rows, conventions, settings, within)
    read = [column if name == "tags" else columns.get(name, column) for name, column in fields.items()]
    blank = ~any_given(read, count)
    for name, reasons in unread.items():
        fatal = (row for row in reasons if name not in _OPTIONAL or blank[row])
        faults = {row: f"{name}: {reasons[row]}" for row in fatal} | faults
    if settings.source:
        columns["source"] = pa.repeat(settings.source, count)
    columns |= _arrival(rows, task) | {"one_tag": pa.repeat("tag" in fields, count)}
    given = [today[name] for name in ("tags", "tag_list", "tag", *numbered_fields(today)) if name in today]
    columns["caption_only"] = pa.array(~any_given(given, count))
    posts = pa.table([columns.get(field.name, pa.nulls(count, field.type)) for field in VERSIONS], VERSIONS)
    if former_ids:
        parse = partial(_parse, rows=rows, conventions=conventions, settings=settings, within=within)
        posts = with_former_ids(posts, rows, conventions, settings, parse)

    is_list = is_takedown_list(today)
    private, unclear = _private_rows(fields, count)
    is_unclear = np.isin(np.arange(count), list(unclear))
    owners = _private_rows({name: fields[name] for name in fields.keys() & {"private_owner"}}, count)[0]
    flags = {"is_private": private | is_unclear, "owner_is_private": owners, "unclear": is_unclear & ~private}
    for name, flag in flags.items():
        posts = with_column(posts, name, pa.array(flag))
    if settings.private and not is_list:
        private, is_unclear, unclear = np.zeros(count, bool), np.zeros(count, bool), {}
    has_id = np.array(posts["post_id"].is_valid(), bool)
    if "post_id" in fields:  # a mark that names no post is rejected, or it would seem to be applied
        unnamed = private & ~has_id & (is_list | np.array(fields["post_id"].is_valid(), bool))
        unclear |= {row: faults.get(row, "post_id: is empty") for row in np.flatnonzero(unnamed).tolist()}
        private &= ~unnamed
    faults = dict.fromkeys(_totals(posts), "a row of totals") | faults | unclear
    keep = ~blank & ~private
    keep[list(faults)] = False

    def rejected_row(row: int) -> RejectedRow:
        text = "" if row in unclear else rows.original(row)
        ids = (posts[name][row].as_py() for name in ("post_id", "user_id"))
        return RejectedRow(rows.files[row], rows.numbers[row], faults[row], text, *ids)

    rejected = [rejected_row(row) for row in sorted(faults) if not private[row]]
    # A row whose privacy is not understood is rejected, and hides its post too.
    private |= is_unclear & (has_id | ("post_id" not in fields))
    marks = _NO_MARKS
    if is_list:
        # Only --private lets a list cancel a takedown, or an old copy of the list would.
        listed = private | (keep & has_id & settings.private)
        marks = as_marks(_identified(posts.filter(listed), settings.id_prefix), private[listed])
        keep[:] = False
    elif private.any():
        marks = as_marks(_identified(placed(posts.filter(private)), settings.id_prefix))
    posts = placed(posts if keep.all() else posts.filter(keep))
    emptied = list(_count_unread(unread, keep, rows))
    return Cleaned(_identified(posts, settings.id_prefix), rows.rejected + rejected, marks, emptied)


def _count_unread(unread: dict[str, dict[int, str]], keep: np.ndarray, rows: Rows) -> Iterator[UnreadValues]:
    for name, reasons in unread.items():
        if kept := [row for row in reasons if keep[row]]:
            file, number = Path(rows.files[kept[0]]).name, rows.numbers[kept[0]]
            yield UnreadValues(name, len(kept), f"{file}, row {number}: {reasons[kept[0]]}")


def _parse(
    name: str,
    texts: pa.Array,
    rows: Rows,
    conventions: Conventions,
    settings: IngestSettings,
    within: Sequence[Path],
) -> values.Parsed:
    def date_order(text: str) -> str:
        return settings.date_order or conventions.date_order(_place(rows, texts, text), text)

    match name:
        case "post_id" | "user_id":
            return values.ids(texts)
        case "taken_at" | "uploaded_at" | "updated_at":
            return dates.times(texts, VERSIONS.field(name).type, date_order)
        case "latitude" | "longitude":
            return values.degrees(texts, 90 if name == "latitude" else 180)
        case "views" | "likes":
            return values.counts(texts)
        case "comments":  # as often the comments themselves as their number
            return values.Parsed(values.counts(texts).values, {})
        case "subject":
            return values.parse_distinct(texts, values.subject, pa.string())
        case "image":
            return image_paths(texts, rows.files, None if settings.outside_images else within)
    return values.Parsed(texts, {})


def _place(rows: Rows, texts: pa.Array, text: str) -> str:
    row = max(0, pc.index(texts, text).as_py())
    return f"{rows.files[row]}, row {rows.numbers[row]}"


def _private_rows(fields: dict[str, pa.Array], count: int) -> tuple[np.ndarray, dict[int, str]]:
    """Whether each row is private, and the faults of those whose mark says neither."""
    private = np.zeros(count, bool)
    faults: dict[int, str] = {}
    for name in filter(fields.__contains__, PRIVACY):
        marks, unclear = values.privacy(fields[name], name)
        private |= np.array(marks.fill_null(False), bool)
        faults |= {row: f"{name}: {reason}" for row, reason in unclear.items()}
    return private, faults


def _totals(posts: pa.Table) -> list[int]:
    """The line that a spreadsheet adds below a table."""
    named = pc.is_in(posts["post_id"], pa.array(values.TOTALS))
    return np.flatnonzero(pc.and_(named, pc.equal(pc.list_value_length(posts["tags"]), 0))).tolist()


def _identified(posts: pa.Table, prefix: str) -> pa.Table:
    unnamed = posts["post_id"].is_null().combine_chunks()
    posts = with_column(posts, "made_id", unnamed)
    if posts["post_id"].null_count:
        contents = posts.filter(unnamed)
        if pc.any(posts["one_tag"]).as_py():
            # Rows that differ only in their tag are one post, if anything else tells posts apart.
            telling = [posts[name] for name in ("image", "text", "taken_at", "uploaded_at")]
            joined = any_given(telling, len(posts))
            no_tags = pa.scalar([], posts["tags"].type)
            contents = with_column(posts, "tags", pc.if_else(joined, no_tags, posts["tags"])).filter(unnamed)
            posts = with_column(posts, "made_id", pc.and_not(unnamed, pa.array(joined)))
        made = content_ids(contents)
        posts = with_column(
            posts, "post_id", pc.replace_with_mask(posts["post_id"].combine_chunks(), unnamed, made)
        )
    for name in ("post_id", "former_id", "user_id") if prefix else ():
        posts = with_column(posts, name, pc.binary_join_element_wise(prefix, posts[name], ""))
    return posts


def _arrival(rows: Rows, task: int) -> dict[str, pa.Array]:
    files = pa.array(rows.files, pa.string()).dictionary_encode()
    names = files.dictionary.to_pylist()
    return {
        "file": pa.array(map(_file_key, names), pa.int64()).take(files.indices),
        "modified": pa.array(map(_modified, names), pa.float64()).take(files.indices),
        "task": pa.repeat(pa.scalar(task, pa.int32()), len(files)),
        "row": pa.array(np.array(rows.numbers, np.int64)),
    }


def _file_key(name: str) -> int:
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest(), signed=True)


def _modified(file: str) -> float:
    """When the file was written. A wrong clock must not make it newer than all that will come."""
    if unpacked := UNPACKED_AT.search(file):
        return float(unpacked[1])
    for path in (file, file.rpartition("[")[0]):  # a sheet is book.xlsx[name]
        with contextlib.suppress(OSError):
            status = os.stat(path) if is_local(path) else locate(path).stat()  # noqa: PTH116  # Path is slow
            return min(status.st_mtime, time.time())
    return 0.0
