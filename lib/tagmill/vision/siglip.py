"""SigLIP (Zhai et al. 2023), which puts photos and texts in one space. PyTorch loads only to compute.

The chance that a text describes a photo is sigmoid(scale · photo·text + bias).
"""

from __future__ import annotations

import hashlib
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from tagmill.artifacts import cache_folder, has_modules, require_extra
from tagmill.vision.model_files import model_folder

if TYPE_CHECKING:
    from PIL import Image

    from tagmill.vision.siglip_networks import PhotoTower, TextTower

MODULES = ("torch", "transformers", "sentencepiece", "cv2")
_FILES = ["*.json", "*.model", "model*.safetensors"]
_ADVICE = (
    "Set images.model to a SigLIP model on the Hugging Face hub, or to a folder that holds one. "
    "`tagmill run --no-images` needs no model."
)


def has_vision() -> bool:
    return has_modules(*MODULES)


def require_vision() -> None:
    require_extra("vision", *MODULES)


@cache
def load_siglip(name: str) -> Siglip:
    """The model of that name on the Hugging Face hub, or in that folder."""
    return Siglip(name)


class Siglip:
    def __init__(self, name: str) -> None:
        self.name = name

    def embed_photos(self, photos: Sequence[Image.Image]) -> np.ndarray:
        """A row of length 1 for each RGB photo."""
        return self._photo_tower.embed(photos)

    def embed_texts(self, texts: Sequence[str]) -> np.ndarray:
        """A row of length 1 for each text. The user's cache keeps the rows, by a digest of the text."""
        if not texts:
            return np.empty((0, self.embed_texts([""]).shape[1]), np.float32)
        keys = {text: f"text {hashlib.sha256(text.encode(errors='replace')).hexdigest()}" for text in texts}
        known = self._read_cache(list(keys.values()))
        if new := [text for text, key in keys.items() if key not in known]:
            known |= self._write_cache(
                dict(zip(map(keys.__getitem__, new), self._text_tower.embed(new), strict=True))
            )
        return np.stack([known[keys[text]] for text in texts])

    @property
    def scale(self) -> float:
        return float(np.exp(self._logits[0]))

    @property
    def bias(self) -> float:
        return float(self._logits[1])

    @cached_property
    def folder(self) -> Path:
        """The model's files, downloaded on first use."""
        require_vision()
        return model_folder(self.name, _FILES, _ADVICE)

    @cached_property
    def _photo_tower(self) -> PhotoTower:
        folder = self.folder
        from tagmill.vision.siglip_networks import PhotoTower

        return PhotoTower(folder)

    @cached_property
    def _text_tower(self) -> TextTower:
        folder = self.folder
        from tagmill.vision.siglip_networks import TextTower

        return TextTower(folder)

    @cached_property
    def _logits(self) -> np.ndarray:
        if known := self._read_cache(["logits"]):
            return known["logits"]
        folder = self.folder
        from tagmill.vision.siglip_networks import read_logits

        return self._write_cache({"logits": read_logits(folder)})["logits"]

    def _read_cache(self, keys: list[str]) -> dict[str, np.ndarray]:
        with closing(self._connect()) as store:
            rows = (store.execute("SELECT key, value FROM vectors WHERE key = ?", [key]) for key in keys)
            return {key: np.frombuffer(value, np.float32) for found in rows for key, value in found}

    def _write_cache(self, vectors: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        with closing(self._connect()) as store, store:
            rows = [(key, vector.tobytes()) for key, vector in vectors.items()]
            store.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
        return vectors

    def _connect(self) -> sqlite3.Connection:
        model = hashlib.sha256(identify(self.name).encode()).hexdigest()[:16]
        store = sqlite3.connect(cache_folder() / f"siglip-{model}.sqlite", timeout=60)
        store.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, value BLOB)")
        return store


def identify(name: str) -> str:
    """What a model's results are cached under. A folder can be given new weights and keep its name."""
    weights = sorted(Path(name).glob("*.safetensors")) if name else []
    return " ".join([name, *(f"{file.stat().st_size}:{file.stat().st_mtime_ns}" for file in weights)])
