"""A model as files that run without tagmill. docs/deploying.md describes them."""

from pathlib import Path

import msgspec

from tagmill.errors import InputError
from tagmill.features.training.card import write_card
from tagmill.features.training.model import (
    CLASSES_FILE,
    ONNX_FILE,
    THRESHOLDS_FILE,
    WEIGHTS_FILE,
    Model,
    read_model,
    read_weights,
    write_model,
)
from tagmill.features.training.weights import pack_arrays
from tagmill.locations import list_names, write_whole


def require_replaceable(folder: Path) -> None:
    if folder.is_file() or (list_names(folder) and not _is_export(folder)):
        raise InputError(f"{folder} is not empty, and holds no earlier export to replace. Name a new folder.")


def _is_export(folder: Path) -> bool:
    """The manifest is read, as other tools write a model.onnx and a model.json too."""
    try:
        read_model(folder)
    except InputError:
        return False
    return (folder / ONNX_FILE).exists()


def export_model(source: Path, model: Model, folder: Path) -> None:
    from tagmill.features.training.onnx_graph import model_graph

    require_replaceable(folder)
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
