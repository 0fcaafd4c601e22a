"""A version is a post as one row of one file, or the lake, has it. Merging leaves one for each post."""

from hashlib import blake2b
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.readers.dates import CLOCK, INSTANT
from tagmill.readers.rows import TAG_LIST

POST = pa.schema(
    {
        **dict.fromkeys(("post_id", "user_id", "subject", "text"), pa.string()),
        **dict.fromkeys(("tags", "typed_tags"), TAG_LIST),
        "taken_at": CLOCK,
        **dict.fromkeys(("uploaded_at", "updated_at"), INSTANT),
        **dict.fromkeys(("latitude", "longitude"), pa.float64()),
        **dict.fromkeys(("views", "likes", "comments"), pa.int64()),
        **dict.fromkeys(("licence", "image", "source"), pa.string()),
    }
)
STORED = -1  # the task of a version that comes from the lake
VERSIONS = pa.schema(
    [
        *POST,
        ("made_id", pa.bool_()),  # it came without an id
        ("former_id", pa.string()),  # what format version 1 would have given it, if that may be another id
        ("former_made", pa.bool_()),  # that id is a digest, as yet without its copy number
        ("one_tag", pa.bool_()),  # other rows of its file hold the post's other tags
        ("caption_only", pa.bool_()),  # it has no place for tags, not even a blank one
        ("mark", pa.bool_()),  # it says only that the post is private
        ("is_private", pa.bool_()),  # by its row; one that is read with --private is no mark
        ("owner_is_private", pa.bool_()),  # by its row
        ("unclear", pa.bool_()),  # it is a mark because its row's privacy value is not understood
        ("takedown", pa.bool_()),  # for a mark from a takedown list: whether it takes down, or cancels that
        ("file", pa.int64()),  # a hash of the input file's path; 0 if it is not known
        ("modified", pa.float64()),  # the file's time
        ("task", pa.int32()),
        ("row", pa.int64()),  # its place in that file or, if it is STORED, the number of the lake's file
    ]
)
# What a made id is a digest of, with the tags.
_CONTENT = [
    "source",
    "user_id",
    "subject",
    "text",
    "taken_at",
    "uploaded_at",
    "latitude",
    "longitude",
    "image",
]
_COUNTS = ("views", "likes", "comments")


def are_marks(versions: pa.Table) -> np.ndarray:
    return are_flagged(versions, "mark")


def are_flagged(rows: pa.Table, flag: str) -> np.ndarray:
    return np.array(rows[flag].fill_null(False), bool)


def with_schema(table: pa.Table, schema: pa.Schema, /, **given: Any) -> pa.Table:
    """The schema's columns: as given, by an array or one value, or else the table's, or else null."""
    if not len(table):
        return schema.empty_table()
    present = {name: table[name] for name in table.column_names} | given
    columns = []
    for field in schema:
        column = present.get(field.name)
        if isinstance(column, np.ndarray):
            column = pa.array(column)
        elif not isinstance(column, pa.Array | pa.ChunkedArray):
            column = pa.repeat(pa.scalar(column, field.type), len(table))
        columns.append(column.cast(field.type))
    return pa.table(columns, schema)


def with_column(table: pa.Table, name: str, column: pa.Array | pa.ChunkedArray) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, column)


def filter_rows(table: pa.Table, wanted: np.ndarray) -> pa.Table:
    """As `Table.filter`, which would copy also the batches that are kept whole."""
    batches = table.to_batches()
    masks = np.split(wanted, np.cumsum([len(batch) for batch in batches], dtype=int))
    kept = (batch if mask.all() else batch.filter(mask) for batch, mask in zip(batches, masks, strict=False))
    return pa.Table.from_batches(kept, table.schema)


def as_marks(versions: pa.Table, takedown: np.ndarray | None = None) -> pa.Table:
    """Private posts as privacy marks, which keep only the ids, the site and the times."""
    flags = ["made_id", "former_id", "former_made", "is_private", "owner_is_private", "unclear"]
    kept = versions.select(
        ["post_id", "user_id", "source", "updated_at", *flags, "file", "modified", "task", "row"]
    )
    fixed = {"tags": [], "typed_tags": [], "one_tag": False, "caption_only": True, "mark": True}
    return with_schema(kept, VERSIONS, **fixed, takedown=takedown)


def stored_versions(posts: pa.Table, number: int) -> pa.Table:
    """Posts from the lake's file with this number, as versions whose origin is not known yet."""
    flags = dict.fromkeys(("made_id", "one_tag", "caption_only", "mark"), False)
    return with_schema(posts, VERSIONS, **flags, file=0, modified=0.0, task=STORED, row=number)


def unequal(left: pa.ChunkedArray, right: pa.ChunkedArray) -> np.ndarray:
    """Two nulls are equal."""
    if pa.types.is_list(left.type):
        left, right = pc.binary_join(left, "\n"), pc.binary_join(right, "\n")
    return np.array(pc.coalesce(pc.not_equal(left, right), pc.xor(left.is_null(), right.is_null())), bool)


def other_sites(left: pa.ChunkedArray, right: pa.ChunkedArray) -> pa.ChunkedArray:
    """Null where either site is not stated. Instagram and instagram are one."""
    return pc.not_equal(pc.utf8_lower(left), pc.utf8_lower(right))


def swap_day_and_month(times: pa.ChunkedArray) -> pa.Array:
    """The times as the other --date-order would read them. One that reads only one way stays as it is."""
    given = times.cast(pa.int64()).fill_null(0).to_numpy().astype("M8[us]")
    year, month, day = (given.astype(f"M8[{unit}]") for unit in "YMD")
    months, days = (month - year).astype(int), (day - month).astype(int)
    swapped = year.astype("M8[M]") + days.astype("m8[M]") + months.astype("m8[D]") + (given - day)
    either = np.where(days < 12, swapped, given).astype(np.int64)
    return pa.array(either, mask=np.array(times.is_null(), bool)).cast(times.type)


def content_ids(posts: pa.Table, with_counts: bool = False) -> pa.Array:
    """A digest of what each post says. Lakes keep these ids, so the recipe must never change.

    Counts change from one export to the next. Only format version 1 took them in, for posts with no photo.
    """
    parts = [pc.binary_join(posts["tags"], "\x1e"), *(_text(posts[name]) for name in _CONTENT)]
    for name in _COUNTS:
        parts.append(pc.if_else(posts["image"].is_null(), _text(posts[name]), "") if with_counts else "")
    contents = pc.binary_join_element_wise(*parts, "\x1f").cast(pa.binary()).to_pylist()
    return pa.array([blake2b(content, digest_size=10).hexdigest() for content in contents], pa.string())


def number_copies(versions: pa.Table) -> pa.Table:
    """Equal rows of one file are different posts: the second's id ends in -2. All must be in the table."""
    ids = with_copy(versions["post_id"].combine_chunks(), copy_numbers(versions))
    return versions.set_column(0, "post_id", ids)


def copy_numbers(versions: pa.Table) -> np.ndarray:
    """Copies without a photo are numbered by falling counts, which outlast a change in the order of rows."""
    codes = versions["post_id"].combine_chunks().dictionary_encode().indices.to_numpy()
    files, no_photo = versions["file"].to_numpy(), versions["image"].is_null()
    counts = [-pc.if_else(no_photo, versions[name], None).fill_null(-1).to_numpy() for name in _COUNTS]
    made = np.flatnonzero(np.array(versions["made_id"], bool) & (np.bincount(codes)[codes] > 1))
    keys = (versions["row"].to_numpy(), *reversed(counts), files, codes)
    made = made[np.lexsort([key[made] for key in keys])]
    starts = np.ones(len(made), bool)
    starts[1:] = (np.diff(codes[made]) != 0) | (files[made][1:] != files[made][:-1])
    places = np.arange(len(made))
    copies = np.ones(len(codes), np.int64)
    copies[made] += places - np.maximum.accumulate(places * starts)
    return copies


def with_copy(ids: pa.Array, copies: np.ndarray) -> pa.Array:
    return pc.if_else(
        copies > 1, pc.binary_join_element_wise(ids, pa.array(copies).cast(pa.string()), "-"), ids
    )


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """As whole numbers where need be, whose spelling no release of Arrow will change."""
    if pa.types.is_floating(column.type):
        column = pc.round(pc.multiply(column, 1e6))
    if column.type != pa.string():
        column = column.cast(pa.int64()).cast(pa.string())
    return column.fill_null("")
