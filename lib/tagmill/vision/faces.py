"""Faces, found by OWL-ViT (Minderer et al. 2022), a detector that is told in words what to look for."""

import math
from functools import cache

import numpy as np
import torch
import transformers
from PIL import Image
from transformers.image_utils import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from tagmill.vision.model_files import model_folder
from tagmill.vision.siglip_networks import choose_device, choose_precision, quietly

QUERY = "human face"
SIDE = 480  # the model's own 768 finds more small faces, in three and a half times as long
MOST_STRETCH = 1.5  # the model takes a square, and sees faces in small things that are stretched further
LEAST_SCORE = 0.08
SAME_FACE = 0.3  # the intersection over union above which two boxes are of one face

_ADVICE = (
    "Set images.face_model to an OWL-ViT model on the Hugging Face hub, to a folder that holds one, "
    "or to nothing, which leaves faces uncounted."
)


@cache
def load_face_detector(name: str) -> "FaceDetector":
    """The model of that name on the Hugging Face hub, or in that folder."""
    return FaceDetector(name)


class FaceDetector:
    def __init__(self, name: str) -> None:
        folder = model_folder(name, ("*.json", "*.txt", "model*.safetensors"), _ADVICE)
        self._device = choose_device()
        with quietly():
            network = transformers.OwlViTForObjectDetection.from_pretrained(
                folder, dtype=choose_precision(self._device)
            )
            tokens = transformers.AutoTokenizer.from_pretrained(folder)([QUERY], return_tensors="pt")
        self._network = network.to(self._device).eval()
        with torch.inference_mode():
            self._query = self._network.owlvit.get_text_features(**tokens.to(self._device)).pooler_output

    def count(self, picture: Image.Image) -> int:
        return count_distinct(self.find(picture))

    def find(self, picture: Image.Image) -> np.ndarray:
        """A row for each box, the surest first: its centre, width and height, as shares of the square's."""
        levels = np.asarray(as_square(picture)) / 255
        pixels = torch.from_numpy((levels - OPENAI_CLIP_MEAN) / OPENAI_CLIP_STD).permute(2, 0, 1)[None]
        with torch.inference_mode():
            grid, _ = self._network.image_embedder(
                pixels.to(self._device, self._network.dtype), interpolate_pos_encoding=True
            )
            patches = grid.flatten(1, 2)
            scores = self._network.class_predictor(patches, self._query[None])[0].float().sigmoid().flatten()
            boxes = self._network.box_predictor(patches, grid, interpolate_pos_encoding=True)[0].float()
            surest = scores.argsort(descending=True, stable=True)[: int((scores > LEAST_SCORE).sum())]
            return boxes[surest].cpu().numpy()


def as_square(picture: Image.Image) -> Image.Image:
    """Stretched as far as is safe, and then padded with grey."""
    width, height = (
        min(SIDE, math.ceil(SIDE * MOST_STRETCH * side / max(picture.size))) for side in picture.size
    )
    square = Image.new("RGB", (SIDE, SIDE), "grey")
    square.paste(
        picture.resize((width, height), Image.Resampling.BICUBIC), ((SIDE - width) // 2, (SIDE - height) // 2)
    )
    return square


def count_distinct(boxes: np.ndarray) -> int:
    """Non-maximum suppression: a box does not count if it overlaps a surer one that does."""
    centres, sizes = boxes[:, :2], boxes[:, 2:]
    low, high, areas = centres - sizes / 2, centres + sizes / 2, sizes.prod(1)
    shared = (np.minimum(high[:, None], high) - np.maximum(low[:, None], low)).clip(0).prod(2)
    is_same = shared > SAME_FACE * (areas[:, None] + areas - shared)
    kept: list[int] = []
    for box in range(len(boxes)):
        if not is_same[box, kept].any():
            kept.append(box)
    return len(kept)
