"""Posts as users give them: one at a time, or as the rows of a table."""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from msgspec import Meta, Struct

from tagmill.algorithms.bags import Bags, list_sizes
from tagmill.errors import InputError
from tagmill.readers.limits import CELL_CHARACTERS
from tagmill.readers.tag_cells import split_cell
from tagmill.text.hashtags import typed_hashtags

COLUMNS = ("tags", "text", "user_id", "subject", "embedding")
_TEXTS = pa.list_(pa.string())


class Post(Struct, frozen=True):
    """A post to label. As in ingest, the caption's hashtags count only where no tags are given."""

    tags: Annotated[
        list[str | None] | str | None, Meta(description="A list, or text such as `#dog #beach`.")
    ] = None
    text: Annotated[str | None, Meta(description="A caption, whose hashtags count if `tags` is null.")] = None
    user_id: Annotated[str | int | None, Meta(description="The owner, whose habits then count.")] = None
    subject: Annotated[str | None, Meta(description="Only for the baseline method, `topics`.")] = None
    embedding: Annotated[list[float] | None, Meta(description="Of its photo, as in `images`.")] = None


class Posts(NamedTuple):
    tags: Bags  # places in `spellings`
    spellings: Sequence[str]
    user_ids: pa.Array
    subjects: Sequence[str | None] | pa.Array
    embeddings: pa.Array | None

    @staticmethod
    def of(posts: Sequence[Post]) -> "Posts":
        typed = [_typed(post.tags, post.text) for post in posts]
        places: dict[str, int] = {}
        ids = np.array([places.setdefault(tag, len(places)) for tags in typed for tag in tags], np.int32)
        has_photos = any(post.embedding is not None for post in posts)
        return Posts(
            Bags.of_sizes(np.fromiter(map(len, typed), int), ids),
            list(places),
            pa.array([None if post.user_id is None else str(post.user_id) for post in posts], pa.string()),
            [post.subject for post in posts],
            pa.array([post.embedding for post in posts], pa.list_(pa.float32())) if has_photos else None,
        )

    @staticmethod
    def from_table(rows: pa.Table) -> "Posts":
        """From the COLUMNS that it has."""
        require_tags(rows.column_names)
        given = {name: rows[name].combine_chunks() for name in COLUMNS if name in rows.column_names}
        tags, text, user_ids, subjects, embeddings = (
            given.get(name, pa.nulls(len(rows))) for name in COLUMNS
        )
        is_list = tags.type.num_fields == 1
        tags, text = _cast(tags, _TEXTS if is_list else pa.string(), "tags"), _cast(text, pa.string(), "text")
        if not is_list or (tags.null_count and text.null_count < len(text)):
            tags = pa.array(map(_typed, tags.to_pylist(), text.to_pylist()), _TEXTS)
        coded = tags.flatten().fill_null("").dictionary_encode()
        return Posts(
            Bags.of_sizes(list_sizes(tags), coded.indices.to_numpy()),
            coded.dictionary.to_numpy(zero_copy_only=False).tolist(),
            _cast(user_ids, pa.string(), "user_id"),
            _cast(subjects, pa.string(), "subject"),
            _cast(embeddings, pa.list_(pa.float32()), "embedding") if "embedding" in given else None,
        )


def require_tags(columns: Sequence[str]) -> None:
    if "tags" not in columns and "text" not in columns:
        found = ", ".join(map(str, columns))
        raise InputError(f"No column is called tags or text (found: {found}). Rename the one that has them.")


def _typed(tags: Sequence[str | None] | str | None, text: str | None) -> list[str]:
    if isinstance(tags, str):
        tags = split_cell(_within_limit(tags.strip()), None) if tags.strip() else None
    return typed_hashtags(_within_limit(text or "")) if tags is None else [tag for tag in tags if tag]


def _within_limit(text: str) -> str:
    if len(text) > CELL_CHARACTERS:
        raise InputError(
            f"A caption, or the text of a post's tags, may have {CELL_CHARACTERS:,} characters at most."
        )
    return text


def _cast(column: pa.Array, kind: pa.DataType, name: str) -> pa.Array:
    if column.null_count == len(column):  # pandas gives an empty column any type
        return pa.nulls(len(column), kind)
    try:
        # And it makes floats of whole numbers with gaps.
        return pc.cast(column.cast(pa.int64()) if pa.types.is_floating(column.type) else column, kind)
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        raise InputError(f"The column {name} holds {column.type}, which cannot be read as {kind}.") from None
