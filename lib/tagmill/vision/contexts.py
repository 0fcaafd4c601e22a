"""A photo's kind and contexts. They follow from its stored columns, so new rules need no new decoding."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.vision.camera import device
from tagmill.vision.scenes import Questions

COLOURS = {
    "white": (255, 255, 255),
    "black": (0, 0, 0),
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
}
SQUARE = 1.02  # crops that are meant to be square are often a pixel or two off
_FROM_THE_FILE = ["width", "height", "mean_colour", "camera", "flash", "faces"]


def classify(photos: pa.Table, questions: Questions | None) -> pa.Table:
    """The photos with `kind` and `contexts`. A photo with an error has neither."""
    contexts = [
        _contexts(**row) if row["width"] else None for row in photos.select(_FROM_THE_FILE).to_pylist()
    ]
    kinds: list[str | None] = [None] * len(photos)
    embedded = np.flatnonzero(photos["embedding"].is_valid().to_numpy(zero_copy_only=False))
    if questions and len(embedded):
        embeddings = pc.list_flatten(photos["embedding"]).to_numpy().reshape(len(embedded), -1)
        flatness = photos["flatness"].to_numpy()[embedded]
        scenes = (questions.answer(scene, embeddings) for scene in ("scene1", "scene2"))
        for row, kind, scene1, scene2 in zip(
            embedded, questions.kinds(embeddings, flatness), *scenes, strict=True
        ):
            kinds[row] = kind
            contexts[row] += [("scene1", scene1), ("scene2", scene2)]
    photos = photos.append_column("kind", pa.array(kinds, pa.string()))
    return photos.append_column("contexts", pa.array(contexts, pa.map_(pa.string(), pa.string())))


def _contexts(
    width: int, height: int, mean_colour: list[int], camera: str | None, flash: bool | None, faces: int | None
) -> Any:
    classes = {
        "device": camera and device(camera),
        "flash": {True: "on", False: "off", None: "unknown"}[flash],
        "orientation": _orientation(width, height),
        "faces": None if faces is None else str(faces) if faces < 3 else "3+",
        "colour": min(COLOURS, key=lambda name: math.dist(COLOURS[name], mean_colour)),
    }
    return [(context, name) for context, name in classes.items() if name]


def _orientation(width: int, height: int) -> str:
    return "landscape" if width > SQUARE * height else "portrait" if height > SQUARE * width else "square"
