"""A photo's kind and contexts. They follow from its stored columns, so new rules need no new decoding."""

import math
import tomllib
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import logsumexp, softmax

from tagmill.vision.camera import device
from tagmill.vision.siglip import Siglip

COLOURS = {
    "white": (255, 255, 255),
    "black": (0, 0, 0),
    "red": (255, 0, 0),
    "green": (0, 255, 0),
    "blue": (0, 0, 255),
}
SQUARE = 1.02  # crops that are meant to be square are often a pixel or two off
PLACEHOLDER_FLATNESS = 0.5  # a placeholder is mostly a plain background
PEOPLE_CHANCE = 0.05  # low, as a face that is not looked for is never found
_FROM_THE_FILE = ["width", "height", "mean_colour", "camera", "flash", "faces"]
_FROM_THE_EMBEDDING = ["scene1", "scene2", "scenery", "light"]


@dataclass(frozen=True)
class ZeroShotClassifier:
    """Gives an embedding the class whose descriptions fit it best, in each task of descriptions.toml."""

    vectors: dict[str, dict[str, np.ndarray]]  # by task and class, times the model's scale

    @classmethod
    def of(cls, model: Siglip) -> "ZeroShotClassifier":
        tasks = tomllib.loads((files("tagmill.vision") / "descriptions.toml").read_text("utf-8"))
        vectors = {
            task: {name: model.scale * model.embed_texts(texts) for name, texts in classes.items()}
            for task, classes in tasks.items()
        }
        return cls(vectors)

    def predict(self, task: str, embeddings: np.ndarray) -> list[str]:
        classes = list(self.vectors[task])
        return [classes[best] for best in self._logits(task, embeddings).argmax(axis=1)]

    def may_show_people(self, embeddings: np.ndarray) -> np.ndarray:
        return softmax(self._logits("people", embeddings), axis=1)[:, 0] > PEOPLE_CHANCE

    def kinds(self, embeddings: np.ndarray, flatness: np.ndarray) -> list[str]:
        kinds, logits = list(self.vectors["kind"]), self._logits("kind", embeddings)
        # "Image not available" was the alt text of all sorts of photos that the model learned from.
        logits[flatness < PLACEHOLDER_FLATNESS, kinds.index("placeholder")] = -np.inf
        return [kinds[best] for best in logits.argmax(axis=1)]

    def _logits(self, task: str, embeddings: np.ndarray) -> np.ndarray:
        classes = self.vectors[task].values()
        return np.stack([logsumexp(embeddings @ texts.T, axis=1) for texts in classes], axis=1)


def classify(photos: pa.Table, classifier: ZeroShotClassifier | None) -> pa.Table:
    """The photos with `kind` and `contexts`. A photo with an error has neither."""
    contexts = [
        _contexts(**row) if row["width"] else None for row in photos.select(_FROM_THE_FILE).to_pylist()
    ]
    kinds: list[str | None] = [None] * len(photos)
    embedded = np.flatnonzero(photos["embedding"].is_valid().to_numpy(zero_copy_only=False))
    if classifier and len(embedded):
        embeddings = pc.list_flatten(photos["embedding"]).to_numpy().reshape(len(embedded), -1)
        flatness = photos["flatness"].to_numpy()[embedded]
        for row, kind in zip(embedded, classifier.kinds(embeddings, flatness), strict=True):
            kinds[row] = kind
        for context in _FROM_THE_EMBEDDING:
            for row, name in zip(embedded, classifier.predict(context, embeddings), strict=True):
                contexts[row].append((context, name))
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
