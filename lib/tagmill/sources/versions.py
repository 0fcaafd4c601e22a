"""A version is a post as one row of one file, or the lake, has it. Merging leaves one for each post."""

from hashlib import blake2b

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.sources.rows import TAG_LIST

CLOCK = pa.timestamp("us")
INSTANT = pa.timestamp("us", "UTC")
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
        ("one_tag", pa.bool_()),  # other rows of its file hold the post's other tags
        ("caption_only", pa.bool_()),  # it has no place for tags, not even a blank one
        ("mark", pa.bool_()),  # it says only that the post is private
        ("file", pa.int64()),  # a key of the input file's name, or the number of the lake's file
        ("modified", pa.float64()),  # the file's time
        ("task", pa.int32()),
        ("row", pa.int64()),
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
    return np.array(versions["mark"].fill_null(False), bool)


def as_marks(versions: pa.Table) -> pa.Table:
    """Of private posts, only which they are and how new. Counts go too: a hidden post often shows none."""
    kept = ("post_id", "user_id", "source", "updated_at", "made_id", "file", "modified", "task", "row")
    fixed = {"tags": [], "typed_tags": [], "one_tag": False, "caption_only": True, "mark": True}
    columns = [
        versions[name] if name in kept else pa.repeat(pa.scalar(fixed.get(name), kind), len(versions))
        for name, kind in zip(VERSIONS.names, VERSIONS.types, strict=True)
    ]
    return pa.table(columns, VERSIONS)


def stored_versions(posts: pa.Table, file: int, modified: float) -> pa.Table:
    """Posts from one of the lake's files, as versions."""
    arrival = {
        "made_id": False,
        "one_tag": False,
        "caption_only": False,
        "mark": False,
        "file": file,
        "modified": modified,
        "task": STORED,
        "row": 0,
    }
    columns = [posts[field.name].cast(field.type) for field in POST]
    columns += [
        pa.repeat(pa.scalar(value, VERSIONS.field(name).type), len(posts)) for name, value in arrival.items()
    ]
    return pa.table(columns, VERSIONS)


def content_ids(posts: pa.Table) -> pa.Array:
    """A digest of what each post says. Lakes keep these ids, so the recipe must never change.

    Counts grow from one export to the next, so they tell posts apart only where no photo does.
    """
    parts = [pc.binary_join(posts["tags"], "\x1e"), *(_text(posts[name]) for name in _CONTENT)]
    parts += [pc.if_else(posts["image"].is_null(), _text(posts[name]), "") for name in _COUNTS]
    contents = pc.binary_join_element_wise(*parts, "\x1f").cast(pa.binary()).to_pylist()
    return pa.array([blake2b(content, digest_size=10).hexdigest() for content in contents], pa.string())


def number_copies(versions: pa.Table) -> pa.Table:
    """Equal rows of one file are different posts: the second's id ends in -2. All must be in the table."""
    ids = versions["post_id"].combine_chunks()
    codes, files = ids.dictionary_encode().indices.to_numpy(), versions["file"].to_numpy()
    made = np.flatnonzero(versions["made_id"])
    made = made[np.lexsort((versions["row"].to_numpy()[made], files[made], codes[made]))]
    starts = np.ones(len(made), bool)
    starts[1:] = (np.diff(codes[made]) != 0) | (files[made][1:] != files[made][:-1])
    places = np.arange(len(made))
    copies = np.ones(len(ids), np.int64)
    copies[made] += places - np.maximum.accumulate(places * starts)
    numbered = pc.binary_join_element_wise(ids, pa.array(copies).cast(pa.string()), "-")
    return versions.set_column(0, "post_id", pc.if_else(copies > 1, numbered, ids))


def _text(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """As whole numbers where need be, whose spelling no release of Arrow will change."""
    if pa.types.is_floating(column.type):
        column = pc.round(pc.multiply(column, 1e6))
    if column.type != pa.string():
        column = column.cast(pa.int64()).cast(pa.string())
    return column.fill_null("")
