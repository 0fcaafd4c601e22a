"""SigLIP as its model card uses it, in batches and on every core.

Arguments: the model, a folder of photos, and a file for their vectors. Prints the seconds after loading.
"""

import sys
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel, AutoProcessor

BATCH = 32


class PlainSiglip:
    def __init__(self, name: str) -> None:
        self._model, self._processor = AutoModel.from_pretrained(name), AutoProcessor.from_pretrained(name)

    def embed_photos(self, files: Sequence[Path]) -> np.ndarray:
        vectors = []
        for start in range(0, len(files), BATCH):
            photos = [Image.open(file).convert("RGB") for file in files[start : start + BATCH]]
            with torch.no_grad():
                found = self._model.get_image_features(**self._processor(images=photos, return_tensors="pt"))
            vectors.append(found.pooler_output)
        return torch.nn.functional.normalize(torch.cat(vectors)).numpy()

    def embed_texts(self, texts: list[str]) -> np.ndarray:
        with torch.no_grad():
            tokens = self._processor(text=texts, padding="max_length", return_tensors="pt")
            return torch.nn.functional.normalize(
                self._model.get_text_features(**tokens).pooler_output
            ).numpy()


if __name__ == "__main__":
    model, files = PlainSiglip(sys.argv[1]), sorted(Path(sys.argv[2]).iterdir())
    model.embed_photos(files[:1])
    start = time.perf_counter()
    np.save(sys.argv[3], model.embed_photos(files))
    print(time.perf_counter() - start)
