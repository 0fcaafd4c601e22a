"""What the photos add to a search: how well each fits a text, and how like another photo it is."""

from __future__ import annotations

from collections.abc import Sequence
from threading import Lock
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.lake.queries import Row
from tagmill.serving.errors import HttpError
from tagmill.serving.posts import find_post
from tagmill.serving.snapshot import Snapshot, cached_per_snapshot
from tagmill.vision.siglip import load_siglip

if TYPE_CHECKING:
    from tagmill.serving.search.photo_index import PhotoIndex

PROMPT = "a photo of {}."
FITS = -6.5  # the image model's logit from which a photo is found by a text
SIMILAR = 0.65  # the cosine from which it is found by another photo
COMPARED = 20  # of the photos nearest to a new one, so many are checked for being its copies

_loading = Lock()  # so that requests which come together share one index and one model


class Example(NamedTuple):
    """The photo to search by."""

    embedding: np.ndarray
    post: Row  # its row of the index or, for a file, what its row of `images` would be


@cached_per_snapshot(1)
def embedded_with(snapshot: Snapshot) -> Row | None:
    """The `model` and `dimensions` of the lake's embeddings, if it has any."""
    query = """
        SELECT model, len(embedding) AS dimensions FROM images
        WHERE model IS NOT NULL AND kind IS DISTINCT FROM 'placeholder' LIMIT 1
    """
    return next(iter(snapshot.select(query)), None)


def require_embeddings(snapshot: Snapshot) -> Row:
    if not (found := embedded_with(snapshot)):
        raise HttpError(
            409, f"{snapshot.lake.root.name} has no embedded photos. `tagmill images` makes them."
        )
    return found


def photo_index(snapshot: Snapshot) -> PhotoIndex:
    with _loading:
        return _photo_index(snapshot)


@cached_per_snapshot(1)
def _photo_index(snapshot: Snapshot) -> PhotoIndex:
    from tagmill.serving.search.photo_index import PhotoIndex

    return PhotoIndex.of(snapshot.lake, require_embeddings(snapshot)["dimensions"])


def fit_texts(snapshot: Snapshot, texts: Sequence[str]) -> np.ndarray:
    """For each text and each photo of the index, the logit less `FITS`."""
    model = load_siglip(require_embeddings(snapshot)["model"])
    with _loading:
        vectors = model.embed_texts([PROMPT.format(text) for text in texts])
    return photo_index(snapshot).cosines(vectors) * model.scale + (model.bias - FITS)


def example_of_post(snapshot: Snapshot, post_id: str) -> Example:
    index = photo_index(snapshot)
    if (row := pc.index(index.posts["post_id"], post_id).as_py()) < 0:
        find_post(snapshot, post_id)  # refuses one that is not in the lake
        raise InputError(f"Post {post_id} has no embedded photo to search by.")
    return Example(index.codes[row].astype(np.float32), index.posts.slice(row, 1).to_pylist()[0])


def example_of_file(snapshot: Snapshot, file: bytes) -> Example:
    from tagmill.vision.analysis import Analysis

    [photo] = Analysis.of(require_embeddings(snapshot)["model"]).analyse([({}, file)])
    if "error" in photo:
        raise InputError(f"This file cannot be read as a photo: {photo['error']}.")
    return Example(photo["embedding"], photo)


def compare_photos(snapshot: Snapshot, example: Example) -> tuple[np.ndarray, np.ndarray]:
    """For each photo of the index, its cosine with the example and whether it is a copy of it."""
    index = photo_index(snapshot)
    [cosines] = index.cosines(example.embedding[None])
    if "post_id" in example.post:
        groups = [example.post["duplicate_group"]]
    else:
        nearest = np.argpartition(-cosines, min(COMPARED, len(cosines)) - 1)[:COMPARED]
        groups = _copied_groups(snapshot, example.post, index.posts["post_id"].take(nearest).to_pylist())
    is_copy = pc.is_in(index.posts["duplicate_group"], pa.array(groups, pa.string()), skip_nulls=True)
    return cosines.clip(max=1), is_copy.to_numpy()


def _copied_groups(snapshot: Snapshot, photo: Row, post_ids: list[str]) -> list[str]:
    """By the comparison of thumbnails with which the `images` job groups copies."""
    from tagmill.vision.copies.thumbnail_match import Picture, are_copies

    ours = Picture(photo["thumbnail"], None)
    rows = snapshot.select("SELECT duplicate_group, thumbnail, kind FROM images WHERE post_id IN ?", post_ids)
    return [
        row["duplicate_group"]
        for row in rows
        if are_copies(ours, Picture(row["thumbnail"], row["kind"]), snapshot.config.copies)
    ]
