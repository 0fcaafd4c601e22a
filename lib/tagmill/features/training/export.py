"""A model as files that run without tagmill. docs/deploying.md describes them."""

from pathlib import Path

import msgspec

from tagmill.errors import InputError
from tagmill.features.training.card import write_card
from tagmill.features.training.model import (
    CLASSES_FILE,
    MANIFEST_FILE,
    ONNX_FILE,
    THRESHOLDS_FILE,
    WEIGHTS_FILE,
    Model,
    read_weights,
    write_model,
)
from tagmill.features.training.weights import pack_arrays
from tagmill.locations import list_names, write_whole


def require_destination(folder: Path, lake: Path) -> None:
    if f"{folder.resolve()}/".startswith(f"{str(lake.resolve()).rstrip('/')}/"):
        raise InputError(f"{folder} is inside the lake, which is tagmill's own. Export to another folder.")
    if folder.is_file() or ((names := list_names(folder)) and not {ONNX_FILE, MANIFEST_FILE} <= names):
        raise InputError(f"{folder} is not empty, and holds no earlier export to replace. Name a new folder.")


def export_model(source: Path, model: Model, folder: Path) -> None:
    from tagmill.features.training.onnx_graph import model_graph

    weights = read_weights(source, model)
    thresholds = {row["label"]: row["threshold"] for row in model.classes}
    files = {
        ONNX_FILE: model_graph(weights, model.side, model.is_single).SerializeToString(),
        WEIGHTS_FILE: pack_arrays(weights),
        CLASSES_FILE: "".join(f"{name}\n" for name in model.names).encode(),
        THRESHOLDS_FILE: msgspec.json.format(msgspec.json.encode(thresholds)),
    }
    for name, content in files.items():
        write_whole(folder / name, content)
    write_card(folder, model, is_exported=True)
    write_model(folder, model)
