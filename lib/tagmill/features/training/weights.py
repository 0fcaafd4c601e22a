"""A ResNet's weights: arrays named and laid out as torchvision and timm have them. No TensorFlow."""

import re
from pathlib import Path
from typing import TypeAlias

import numpy as np

from tagmill.errors import InputError
from tagmill.features.training.architecture import BLOCKS, shapes
from tagmill.features.training.spec import TrainSettings

Weights: TypeAlias = dict[str, np.ndarray]

_FROM_TRANSFORMERS = {
    r"^resnet\.": "",
    r"embedder\.embedder\.convolution": "conv1",
    r"embedder\.embedder\.normalization": "bn1",
    r"encoder\.stages\.(\d)\.layers": lambda stage: f"layer{int(stage[1]) + 1}",
    r"layer\.(\d)\.convolution": lambda layer: f"conv{int(layer[1]) + 1}",
    r"layer\.(\d)\.normalization": lambda layer: f"bn{int(layer[1]) + 1}",
    r"shortcut\.convolution": "downsample.0",
    r"shortcut\.normalization": "downsample.1",
}
_UNUSED = re.compile(r"^(fc|classifier)\.|num_batches_tracked$")


def find_pretrained(settings: TrainSettings) -> tuple[str, Path]:
    """The name and file of the weights to start from, downloaded once if they are the model hub's."""
    if settings.weights:
        path = Path(settings.weights)
        file = path / "model.safetensors" if path.is_dir() else path
        if not file.is_file():
            raise InputError(f"train.weights: there is no {file}. Name a .safetensors file, or its folder.")
        return path.name, file
    from huggingface_hub import hf_hub_download

    name = settings.hub.replace("{depth}", str(settings.depth))
    try:
        return name, Path(hf_hub_download(name, "model.safetensors"))
    except Exception as error:  # the client has errors of its own, and passes on those of HTTP
        raise InputError(
            f"Could not download model.safetensors of {name} ({type(error).__name__}). "
            "Save it in a folder, and name that with --set train.weights=FOLDER."
        ) from None


def read_pretrained(file: Path) -> Weights:
    """The weights of a ResNet from torchvision, timm or transformers, less its classifier."""
    weights = {}
    for name, array in read_arrays(file).items():
        for pattern, replacement in _FROM_TRANSFORMERS.items():
            name = re.sub(pattern, replacement, name)  # type: ignore[call-overload]
        if not _UNUSED.search(name):
            weights[name] = array.astype(np.float32, copy=False)
    if depth_of(weights) is None:
        raise InputError(f"{file}: these are not the weights of a plain ResNet of depth 18 to 152.")
    return weights


def read_arrays(file: Path) -> Weights:
    """A safetensors file holds numbers and nothing that can run."""
    import safetensors.numpy

    try:
        return safetensors.numpy.load(file.read_bytes())
    except (safetensors.SafetensorError, KeyError):  # the second, for numbers that NumPy does not have
        raise InputError(
            f"{file}: is damaged, or is not a safetensors file of 16- or 32-bit floats. "
            "Pickled weights (.pth, .bin) are never loaded: convert them with safetensors."
        ) from None


def pack_arrays(arrays: Weights) -> bytes:
    import safetensors.numpy

    return safetensors.numpy.save({name: np.asarray(array, order="C") for name, array in arrays.items()})


def depth_of(weights: Weights) -> int | None:
    found = {name: array.shape for name, array in weights.items() if not name.startswith("head.")}
    return next((depth for depth in BLOCKS if found == shapes(depth)), None)
