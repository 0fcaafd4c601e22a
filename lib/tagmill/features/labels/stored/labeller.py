"""The lake's labeller, for one post or many. docs/labeller.md is its manual."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from tagmill.errors import InputError
from tagmill.features.labels.labeller import POSTS_A_BATCH
from tagmill.features.labels.spec import LABELS, Label
from tagmill.features.labels.stored.encoder import Encoder
from tagmill.features.labels.stored.manifest import Manifest, read_manifest
from tagmill.features.labels.stored.posts import COLUMNS, Post, Posts, require_tags
from tagmill.features.labels.stored.rows import label_rows, list_labels
from tagmill.lake.array_files import POINTER
from tagmill.locations import locate

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame

REFRESH_SECONDS = 1.0
FRAME_COLUMNS = ("tag", "label", "origin", "score", "kept", "reason", "via")
_SCHEMA = pa.schema(LABELS.arrow.field(name).remove_metadata() for name in FRAME_COLUMNS)


class StoredLabeller:
    """Labels posts as the lake's last fit would. It needs only the folder LAKE/labeller, and no JVM.

    It follows the lake: a refit, a new rule, a withdrawal or a `forget` reaches it within a second. A post's
    labels depend on no other post that it is given with. Threads may share it, and take turns.
    """

    def __init__(self, lake_root: Path | str) -> None:
        self._root = locate(lake_root)
        self._lock = Lock()
        self._encoder, self._checked = Encoder(self._root, POINTER), time.monotonic()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process opens it from the lake, once."""
        return _shared, (str(self._root),)

    @property
    def manifest(self) -> Manifest:
        with self._lock:
            return self._current().manifest

    @property
    def uses_photos(self) -> bool:
        """Whether it was fitted with photos. If not, it passes over those that it is given."""
        return bool(self.manifest.image_model)

    def label(
        self,
        tags: Iterable[str] | str | None = None,
        *,
        text: str | None = None,
        user_id: str | int | None = None,
        photo: bytes | None = None,
        with_unsure: bool = False,
    ) -> list[Label]:
        """A verdict on each of a post's tags, then the inferred labels that are kept, or all of them."""
        if hasattr(tags, "columns"):
            raise InputError("`label` takes one post's tags. Give a table to `label_frame`.")
        listed = (
            tags if tags is None or isinstance(tags, str) else [str(tag) for tag in tags if tag is not None]
        )
        post = Post(listed, text, user_id, embedding=None if photo is None else self.embed(photo))  # type: ignore[arg-type]
        try:
            return self.label_each([post], with_unsure)[0]
        except UnicodeEncodeError:
            raise InputError("A tag or the owner's id is not UTF-8.") from None

    def label_each(self, posts: Sequence[Post], with_unsure: bool = False) -> list[list[Label]]:
        """Each post's labels. One call for many posts takes little longer than for one."""
        answers = []
        for start in range(0, len(posts), POSTS_A_BATCH):
            batch = Posts.of(posts[start : start + POSTS_A_BATCH])
            with self._lock:
                answers += list_labels(self._current(), batch, with_unsure)
        return answers

    def label_frame(self, posts: Any, keep: Sequence[str] | None = None, with_unsure: bool = False) -> Any:
        """The labels of a pandas, Arrow, Polars or Spark frame of posts, as a frame of the same kind.

        Each row has its post's columns `keep`, which is `post_id` by default, and then FRAME_COLUMNS.
        """
        if type(posts).__module__.startswith("polars.") and hasattr(posts, "lazy"):
            import polars

            return polars.from_arrow(self.label_frame(posts.lazy().collect().to_arrow(), keep, with_unsure))
        if not hasattr(posts, "columns"):
            raise InputError(f"Give a pandas, Arrow, Polars or Spark frame, not {type(posts).__name__}.")
        is_arrow = isinstance(posts, pa.Table | pa.RecordBatch)
        names = list(posts.schema.names if is_arrow else posts.columns)
        require_tags(names)
        keep = _kept_columns(keep, names, is_optional=hasattr(posts, "index") and hasattr(posts, "iloc"))
        used = list(dict.fromkeys([*keep, *(name for name in COLUMNS if name in names)]))
        if is_arrow:
            return self._label_table(pa.table(posts), keep, with_unsure)
        if hasattr(type(posts), "mapInArrow"):
            return self._label_spark(posts.select([f"`{name}`" for name in used]), keep, with_unsure)
        return self._label_pandas(posts[used], keep, with_unsure)

    def embed(self, photo: bytes) -> list[float] | None:
        """The embedding of a photo's file, for a `Post`; None unless it `uses_photos`."""
        from tagmill.vision.analysis import embed_photo

        return embed_photo(model, photo).tolist() if (model := self.manifest.image_model) else None

    def _current(self) -> Encoder:
        if time.monotonic() - self._checked > REFRESH_SECONDS:
            if read_manifest(self._root) != self._encoder.manifest:
                self._encoder = Encoder(self._root, POINTER)
            self._checked = time.monotonic()
        return self._encoder

    def _label_places(self, posts: pa.Table, with_unsure: bool) -> tuple[np.ndarray, pa.Table]:
        places, parts = [np.empty(0, np.int64)], [_SCHEMA.empty_table()]
        for start in range(0, len(posts), POSTS_A_BATCH):
            batch = Posts.from_table(posts.slice(start, POSTS_A_BATCH))
            with self._lock:
                post, rows = label_rows(self._current(), batch, with_unsure)
            places.append(start + post)
            parts.append(rows.select(FRAME_COLUMNS).cast(_SCHEMA))
        return np.concatenate(places), pa.concat_tables(parts)

    def _label_table(self, posts: pa.Table, keep: list[str], with_unsure: bool) -> pa.Table:
        places, rows = self._label_places(posts, with_unsure)
        return pa.table(
            [*(posts[name].take(places) for name in keep), *rows.columns], [*keep, *FRAME_COLUMNS]
        )

    def _label_pandas(self, posts: pd.DataFrame, keep: list[str], with_unsure: bool) -> pd.DataFrame:
        """Each row has its post's index."""
        try:
            table = pa.Table.from_pandas(
                posts[[name for name in COLUMNS if name in posts]], preserve_index=False
            )
        except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
            raise InputError(f"A column holds values of several types: {error.args[-1]}.") from None
        places, rows = self._label_places(table, with_unsure)
        return posts[keep].iloc[places].assign(**{name: rows[name].to_numpy() for name in FRAME_COLUMNS})

    def _label_spark(self, posts: DataFrame, keep: list[str], with_unsure: bool) -> DataFrame:
        """By `mapInArrow`, which streams and Spark Connect have too."""
        from pyspark.sql.pandas.types import from_arrow_schema
        from pyspark.sql.types import StructType

        schema = StructType([*(posts.schema[name] for name in keep), *from_arrow_schema(_SCHEMA)])
        return posts.mapInArrow(partial(self._label_batches, keep, with_unsure), schema)

    def _label_batches(
        self, keep: list[str], with_unsure: bool, batches: Iterable[pa.RecordBatch]
    ) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield from self._label_table(pa.Table.from_batches([batch]), keep, with_unsure).to_batches()


@cache
def _shared(lake_root: str) -> StoredLabeller:
    return StoredLabeller(lake_root)


def _kept_columns(keep: Sequence[str] | None, names: list[str], is_optional: bool) -> list[str]:
    """Where they are optional, the frame's index tells whose a row is."""
    if keep is None:
        keep = [] if is_optional and "post_id" not in names else ["post_id"]
    for name in (keep := [keep] if isinstance(keep, str) else list(keep)):
        if name not in names:
            raise InputError(
                f"There is no column {name}. Name those that tell the posts apart, with keep=[…]."
            )
        if name in FRAME_COLUMNS:
            raise InputError(f"The labels have a column {name} of their own. Rename yours to keep it.")
    return keep
