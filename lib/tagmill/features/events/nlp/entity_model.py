"""A BERT token classifier from the Hugging Face hub, exported once into the folder that Spark NLP imports."""

from __future__ import annotations

import hashlib
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from tagmill.artifacts import cache_folder, require_extra
from tagmill.errors import InputError

if TYPE_CHECKING:
    import onnx

INPUTS = ["input_ids", "attention_mask", "token_type_ids"]  # the names that Spark NLP feeds
OPSET = 17
# Seven bits, since processors without VNNI add two products of bytes in 16 bits, and eight would overflow.
LARGEST_WEIGHT = 63


def exported_model(name: str) -> Path:
    """The folder with model.onnx and assets/. `name` is the model's on the hub, or its folder."""
    folder = cache_folder() / f"entities-{hashlib.sha256(f'{name} {OPSET}'.encode()).hexdigest()[:16]}"
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            with tempfile.TemporaryDirectory(dir=cache_folder()) as scratch:
                _export(name, Path(scratch, "draft"))
                Path(scratch, "draft").rename(folder)
    return folder


def _export(name: str, folder: Path) -> None:
    require_extra("nlp", "onnx", "torch", "transformers")
    import onnx
    import torch
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        model = transformers.AutoModelForTokenClassification.from_pretrained(
            name, attn_implementation="eager"
        )
        vocabulary = transformers.AutoTokenizer.from_pretrained(name).get_vocab()
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(
            f"Could not load the model {name}: {cause} Offline, set outside.model to a folder that holds it."
        ) from None
    labels = [label for _, label in sorted(model.config.id2label.items())]
    if model.config.model_type != "bert" or "O" not in labels:
        raise InputError(f"outside.model: {name} is not a BERT model that finds named entities.")

    (folder / "assets").mkdir(parents=True)
    (folder / "assets/vocab.txt").write_text(
        "\n".join(sorted(vocabulary, key=vocabulary.__getitem__)), "utf-8"
    )
    (folder / "assets/labels.txt").write_text("\n".join(labels), "utf-8")
    ids = torch.tensor([[1, 2, 3], [1, 2, 0]])  # with padding, or the trace could leave the mask out
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        torch.onnx.export(
            model.eval(),
            (ids, ids.sign(), torch.zeros_like(ids)),
            folder / "model.onnx",
            input_names=INPUTS,
            output_names=["logits"],
            dynamic_axes={tensor: {0: "sentence", 1: "piece"} for tensor in [*INPUTS, "logits"]},
            opset_version=OPSET,
            dynamo=False,
        )
    exported = onnx.load(folder / "model.onnx")
    quantise(exported.graph)
    onnx.save(exported, folder / "model.onnx")


def quantise(graph: onnx.GraphProto) -> None:
    """Quantise the MatMul weights to int8, with a scale for each column. Those are most of BERT's work."""
    from onnx import TensorProto, numpy_helper
    from onnx.helper import make_node

    stored = {tensor.name: tensor for tensor in graph.initializer}
    nodes = []
    for node in graph.node:
        if node.op_type != "MatMul" or node.input[1] not in stored:
            nodes.append(node)
            continue
        (rows, name), (product,) = node.input, node.output
        weights = numpy_helper.to_array(stored[name])
        steps = np.maximum(np.abs(weights).max(0) / LARGEST_WEIGHT, np.finfo(np.float32).tiny)
        stored[name].CopyFrom(numpy_helper.from_array(np.rint(weights / steps).astype(np.int8), name))
        graph.initializer.append(numpy_helper.from_array(steps.astype(np.float32), f"{name}_steps"))
        quantised, step, zero, integers, floats, scale = (f"{product}_{part}" for part in range(6))
        nodes += [
            make_node("DynamicQuantizeLinear", [rows], [quantised, step, zero]),
            make_node("MatMulInteger", [quantised, name, zero], [integers]),
            make_node("Cast", [integers], [floats], to=TensorProto.FLOAT),
            make_node("Mul", [step, f"{name}_steps"], [scale]),
            make_node("Mul", [floats, scale], [product]),
        ]
    graph.ClearField("node")
    graph.node.extend(nodes)
