"""A model's folder: its weights, what they mean, and a model card. It holds no executable code."""

from pathlib import Path
from typing import Any

import msgspec

from tagmill.errors import InputError
from tagmill.features.training.hierarchy import Hierarchy
from tagmill.features.training.spec import CLASSIFIER, RAW_TAGS
from tagmill.features.training.weights import Weights, depth_of, read_arrays
from tagmill.locations import write_whole

FORMAT_VERSION = 1
MANIFEST_FILE, WEIGHTS_FILE, CARD_FILE = "model.json", "model.safetensors", "README.md"
ONNX_FILE, CLASSES_FILE, THRESHOLDS_FILE = "model.onnx", "classes.txt", "thresholds.json"  # of an export
# The arrays in which a baseline differs from the model.
BASELINE_FILES = {CLASSIFIER: "baseline-frozen.safetensors", RAW_TAGS: "baseline-raw-tags.safetensors"}
STALE = "was trained on photos that have since been removed. Run `tagmill train` to replace it."


class Model(msgspec.Struct, frozen=True):
    format_version: int
    summary: dict[str, Any]  # its row of `model_versions`
    classes: list[dict[str, Any]]  # its rows of `model_classes` in the order of its outputs, with `parents`
    side: int
    settings: dict[str, Any]
    features: str  # where in the lake its training photos' features are cached

    @property
    def version(self) -> int:
        return self.summary["version"]

    @property
    def is_single(self) -> bool:
        return self.summary["task"] == "single"

    @property
    def names(self) -> list[str]:
        return [row["label"] for row in self.classes]

    @property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy(self.names, [row.get("parents", ()) for row in self.classes])


def model_folder(lake: Path, version: int) -> Path:
    return lake / "models" / f"v{version}"


def write_model(folder: Path, model: Model) -> None:
    """Call it last: the folder is a model once it has the manifest."""
    write_whole(folder / MANIFEST_FILE, msgspec.json.format(msgspec.json.encode(model)))


def read_model(folder: Path) -> Model:
    path = folder / MANIFEST_FILE
    if not path.exists():
        raise InputError(f"{folder} has no {MANIFEST_FILE}, so it is not a model. `tagmill train` makes one.")
    try:
        fields = msgspec.json.decode(path.read_bytes().removeprefix(b"\xef\xbb\xbf"), type=dict)
        if (version := fields.get("format_version", 0)) > FORMAT_VERSION:
            raise InputError(
                f"{folder} has format version {version}, and this tagmill reads up to {FORMAT_VERSION}. "
                "Upgrade tagmill."
            )
        return msgspec.convert(fields, Model)
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is damaged ({error}). Restore it, or run `tagmill train`.") from None


def read_weights(folder: Path, model: Model) -> Weights:
    weights = read_arrays(folder / WEIGHTS_FILE)
    if depth_of(weights) is None or len(weights.get("head.bias", ())) != len(model.classes):
        raise InputError(f"{folder / WEIGHTS_FILE} does not belong with the {MANIFEST_FILE} beside it.")
    return weights


def require_fresh(model: Model, insisting: str) -> None:
    """Weights cannot forget a photo, so a stale model goes to others only if the user insists."""
    if model.summary["stale"]:
        raise InputError(f"Model {model.version} {STALE} To use it all the same, give {insisting}.")
