"""SigLIP's two networks in PyTorch, in the precision that the processor is fastest at."""

import json
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from PIL import Image
from safetensors import safe_open

from tagmill.errors import InputError
from tagmill.spark.gpus import given_gpus
from tagmill.vision.quantisation import is_int8_fastest, quantise_layers

BATCHES = {"cpu": 2, "cuda": 64}  # on a CPU, a larger one only falls out of the cache
GPU_BYTES = 2 << 30  # what a process must find free on a GPU that Spark does not schedule


class Tower:
    def __init__(self, kind: Any, folder: Path, may_quantise: bool = False) -> None:
        self.device = choose_device()
        quantises = may_quantise and self.device.type == "cpu" and is_int8_fastest()
        self.precision = torch.float32 if quantises else choose_precision(self.device)
        described = folder / "config.json"
        if not described.exists() or json.loads(described.read_bytes()).get("model_type") != "siglip":
            raise InputError(f"{folder} is not a SigLIP model of fixed resolution. Change images.model.")
        with quietly():
            self.network = kind.from_pretrained(folder, dtype=self.precision).to(self.device).eval()
        if quantises:
            quantise_layers(self.network.encoder)

    def embed(self, inputs: Sequence[Any]) -> np.ndarray:
        vectors, size = [torch.empty(0, self.network.config.hidden_size)], BATCHES[self.device.type]
        with torch.inference_mode():
            for start in range(0, len(inputs), size):
                pooled = self.network(self._prepare(inputs[start : start + size])).pooler_output
                vectors.append(torch.nn.functional.normalize(pooled.float(), dim=1).cpu())
        return torch.cat(vectors[1:] or vectors).numpy()

    def _prepare(self, inputs: Sequence[Any]) -> torch.Tensor:
        raise NotImplementedError


class PhotoTower(Tower):
    def __init__(self, folder: Path) -> None:
        super().__init__(transformers.SiglipVisionModel, folder, may_quantise=True)

    def _prepare(self, inputs: Sequence[Image.Image]) -> torch.Tensor:
        size = (self.network.config.image_size,) * 2
        levels = np.stack([np.asarray(photo.resize(size, Image.Resampling.BICUBIC)) for photo in inputs])
        return torch.from_numpy(levels).to(self.device).permute(0, 3, 1, 2) / 127.5 - 1


class TextTower(Tower):
    def __init__(self, folder: Path) -> None:
        super().__init__(transformers.SiglipTextModel, folder)
        with quietly():
            self._tokenise = transformers.AutoTokenizer.from_pretrained(folder)

    def _prepare(self, inputs: Sequence[str]) -> torch.Tensor:
        # The model was trained on lower case, padded to its full length, and reads the last position.
        length = self.network.config.max_position_embeddings
        texts = [text.lower() for text in inputs]
        tokens = self._tokenise(texts, padding="max_length", truncation=True, max_length=length)
        return torch.tensor(tokens["input_ids"], device=self.device)


def read_logits(folder: Path) -> np.ndarray:
    """The logarithm of the scale, and the bias."""
    found: dict[str, float] = {}
    for file in folder.glob("*.safetensors"):
        with safe_open(file, "pt") as weights:
            names = {"logit_scale", "logit_bias"}.intersection(weights.keys())
            found |= {name: weights.get_tensor(name).item() for name in names}
    return np.array([found["logit_scale"], found["logit_bias"]], np.float32)


def choose_device() -> torch.device:
    """The GPU that Spark gave the task, or else one of the machine's that has room, or else the CPU."""
    if given := given_gpus():
        # As in Spark's TorchDistributor, an address counts within CUDA_VISIBLE_DEVICES.
        number = int(given[0]) % max(torch.cuda.device_count(), 1)
        if cause := why_unusable(number):
            raise InputError(f"Spark gave the task a GPU, and PyTorch cannot use it: {cause}")
        return torch.device("cuda", number)
    task = sys.modules["pyspark"].TaskContext.get() if sys.modules.get("pyspark") else None
    usable, first = usable_gpus(), task.partitionId() if task else 0
    for place in range(first, first + len(usable)):
        with suppress(RuntimeError):  # too full even to ask
            if torch.cuda.mem_get_info(number := usable[place % len(usable)])[0] >= GPU_BYTES:
                return torch.device("cuda", number)
    return torch.device("cpu")


def usable_gpus() -> list[int]:
    return [number for number in range(torch.cuda.device_count()) if not why_unusable(number)]


def why_unusable(number: int) -> str:
    """Empty if PyTorch can compute on that GPU. `is_available` does not ask whether it has kernels."""
    try:
        major, minor = torch.cuda.get_device_capability(number)
    except (RuntimeError, AssertionError) as error:  # no driver, or one too old; or a build without CUDA
        return str(error).strip().partition("\n")[0]
    oldest = min(
        map(int, re.findall(r"(?:sm|compute)_(\d+)", " ".join(torch.cuda.get_arch_list()))), default=0
    )
    if 10 * major + minor < oldest:
        return (
            f"its compute capability is {major}.{minor}, and this PyTorch has kernels from {oldest / 10} on."
        )
    return ""


def choose_precision(device: torch.device) -> torch.dtype:
    """Sixteen bits where the hardware computes in them. Emulated, they are slower than 32."""
    if device.type == "cuda":
        return torch.float16 if torch.cuda.get_device_capability(device) >= (7, 0) else torch.float32
    capabilities = torch.cpu.get_capabilities()
    return (
        torch.bfloat16
        if any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
        else torch.float32
    )


@contextmanager
def quietly() -> Iterator[None]:
    """Without a progress bar, or a report of the other tower's weights as unused."""
    logging = transformers.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
