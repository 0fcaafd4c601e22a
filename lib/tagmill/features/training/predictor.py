"""What a trained model says of photos. It needs neither TensorFlow nor Spark."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from tagmill.artifacts import require_extra
from tagmill.errors import InputError
from tagmill.features.training.model import Model, read_model, read_weights, require_fresh
from tagmill.features.training.photos import Photo, read_square
from tagmill.features.training.weights import Weights
from tagmill.locations import locate
from tagmill.vision.prefetch import prefetch_map

PHOTOS_AT_ONCE = 64
DECODING_THREADS = 2


def load_predictor(folder: str | Path, allow_stale: bool = False) -> "Predictor":
    """The model in an exported folder, or in one of a lake's `models`. docs/deploying.md has examples."""
    require_extra("predict")
    folder = locate(folder)
    model = read_model(folder)
    if not allow_stale:
        require_fresh(model, "allow_stale=True")
    return Predictor(model, read_weights(folder, model))


class Predictor:
    """Runs the graph that `train --export` writes. Threads may share one."""

    def __init__(self, model: Model, weights: Weights, threads: int = 0) -> None:
        from tagmill.features.training.onnx_graph import model_graph, run_session, start_session

        self.model = model
        self._run = partial(
            run_session, start_session(model_graph(weights, model.side, model.is_single), threads)
        )

    @property
    def classes(self) -> list[str]:
        return self.model.names

    def annotate(self, photo: Photo, top: int = 5) -> list[dict[str, Any]]:
        """The `label`, `score` and `kept` of each kept class, then of runners-up until there are `top`."""
        rows = label_rows(pa.table({}), self.model, self.scores([photo]), top)
        return rows.select(["label", "score", "kept"]).to_pylist()

    def scores(self, photos: Iterable[Photo]) -> np.ndarray:
        """Photos by classes. A photo is a path, a file's bytes or a Pillow image."""
        if isinstance(photos, Photo):
            raise InputError("`scores` takes a list of photos. For one photo, give [photo].")
        parts = [self.score_pixels(pixels) for _, pixels in read_pixels(photos, self.model.side)]
        return np.concatenate([np.empty((0, len(self.classes)), np.float32), *parts])

    def score_pixels(self, pixels: np.ndarray) -> np.ndarray:
        return self._run(pixels)[0]


def read_pixels(
    photos: Iterable[Photo],
    side: int,
    skip: Callable[[InputError], None] | None = None,
    threads: int = DECODING_THREADS,
) -> Iterator[tuple[list[int], np.ndarray]]:
    """Batches of indices into `photos`, with their pixels. `skip` gets the error of each unreadable one."""

    def read(photo: Photo) -> np.ndarray | InputError:
        try:
            return read_square(photo, side)
        except InputError as error:
            if skip is None:
                raise
            return error

    results = enumerate(prefetch_map(read, photos, threads, ahead=PHOTOS_AT_ONCE))
    while some := dict(islice(results, PHOTOS_AT_ONCE)):
        for result in some.values():
            if skip and isinstance(result, InputError):
                skip(result)
        if squares := {place: result for place, result in some.items() if isinstance(result, np.ndarray)}:
            yield list(squares), np.stack(list(squares.values()))


def keep_labels(model: Model, scores: np.ndarray) -> np.ndarray:
    """Whether each photo is given each class."""
    if model.is_single:
        return np.arange(scores.shape[1]) == scores.argmax(1)[:, None]
    return scores >= [row["threshold"] for row in model.classes]


def label_rows(photos: pa.Table, model: Model, scores: np.ndarray, top: int) -> pa.Table:
    """The columns of `photos` for each kept label, the surest first, then for runners-up to make `top`."""
    is_kept = keep_labels(model, scores)
    order = np.lexsort((-scores, ~is_kept))
    photo, rank = np.nonzero(np.arange(scores.shape[1]) < np.maximum(is_kept.sum(1), top)[:, None])
    label = order[photo, rank]
    columns = {
        "label": pa.array(model.names).take(label),
        "score": scores[photo, label].astype(np.float32),
        "kept": is_kept[photo, label],
        "rank": (rank + 1).astype(np.int32),
        "version": np.full(len(photo), model.version, np.int32),
    }
    return pa.table({name: photos[name].take(photo) for name in photos.column_names} | columns)
