"""What the lake's trained model says of a photo. Nothing is stored."""

from functools import lru_cache
from pathlib import Path

from tagmill.artifacts import require_extra
from tagmill.errors import InputError
from tagmill.features.training.model import read_model, require_fresh
from tagmill.features.training.predictor import Predictor, load_predictor
from tagmill.features.training.registry import find_model
from tagmill.lake.queries import Row
from tagmill.serving.errors import HttpError
from tagmill.serving.live import LiveLake
from tagmill.serving.schemas import AnnotateQuery
from tagmill.serving.snapshot import Snapshot, cached_per_snapshot


def annotate(live: LiveLake, query: AnnotateQuery) -> Row:
    settings = live.config.annotate
    try:
        require_extra("predict")
        folder = _model_folder(live.view.snapshot, settings.version)
        model = read_model(folder)  # each time, as `forget` marks it before it publishes
        if not settings.allow_stale:
            require_fresh(model, "`tagmill serve --allow-stale`")
        predictor = _predictor(folder, str(model.summary["trained_at"]))
    except InputError as error:
        raise HttpError(409, str(error)) from None
    labels = predictor.annotate(query.photo, query.top or settings.top)
    return {"version": model.version, "stale": model.summary["stale"], "labels": labels}


@cached_per_snapshot(1)
def _model_folder(snapshot: Snapshot, version: int) -> Path:
    return find_model(snapshot.lake, version)


@lru_cache(maxsize=1)  # the time tells two models of one folder apart
def _predictor(folder: Path, trained_at: str) -> Predictor:
    return load_predictor(folder, allow_stale=True)
