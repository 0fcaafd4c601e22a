"""A model as an ONNX graph, from RGB bytes to scores. It is built from the weights, with no TensorFlow."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from tagmill.features.training import architecture
from tagmill.features.training.architecture import NORM_PARTS, Block, Convolution
from tagmill.features.training.weights import Weights, depth_of

PIXELS, SCORES, FEATURES = "pixels", "scores", "features"
OPSET, IR_VERSION = 13, 7  # what ONNX Runtime has read since 1.6


def model_graph(weights: Weights, side: int, is_single: bool) -> ModelProto:
    graph = Graph(side)
    return graph.finish({SCORES: graph.scores(weights, is_single)})


class Graph:
    """Several networks over the same photos. Layers that have the very same arrays are computed once."""

    def __init__(self, side: int) -> None:
        self._side = side
        self._nodes: dict[tuple[str, ...], Any] = {}
        self._arrays: dict[int, tuple[str, np.ndarray]] = {}  # by identity
        self._widths: dict[str, int] = {}
        self._root_epsilon = np.array(architecture.ROOT_EPSILON, np.float32)

    def features(self, weights: Weights) -> str:
        depth = depth_of(weights) or 0
        x = self._add("Cast", PIXELS, to=TensorProto.FLOAT)
        x = self._add("Div", self._add("Sub", x, architecture.IMAGENET_MEAN), architecture.IMAGENET_DEVIATION)
        x = self._convolve(self._add("Transpose", x, perm=[0, 3, 1, 2]), architecture.STEM, weights)
        x = self._add("MaxPool", self._add("Relu", x), kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        means = []
        for block in architecture.residual_blocks(depth):
            x = self._block(x, block, weights)
            if block in architecture.pooled_blocks(depth):
                means.append(self._add("Flatten", self._add("GlobalAveragePool", x)))
        features = self._add(
            "Sqrt", self._add("Add", self._add("Concat", *means, axis=1), self._root_epsilon)
        )
        self._widths[features] = architecture.count_features(depth)
        return features

    def scores(self, weights: Weights, is_single: bool) -> str:
        x = self._add("Sub", self.features(weights), weights["head.mean"])
        x = self._add("Mul", x, weights["head.scale"])
        logits = self._add("Gemm", x, weights["head.weight"], weights["head.bias"], transB=1)
        scores = self._add("Softmax" if is_single else "Sigmoid", logits)
        self._widths[scores] = len(weights["head.bias"])
        return scores

    def finish(self, outputs: Mapping[str, str]) -> ModelProto:
        """`outputs` gives names to results of `features` and `scores`."""
        named = [helper.make_node("Identity", [value], [name]) for name, value in outputs.items()]
        graph = helper.make_graph(
            [*self._nodes.values(), *named],
            "tagmill",
            [helper.make_tensor_value_info(PIXELS, TensorProto.UINT8, ["N", self._side, self._side, 3])],
            [
                helper.make_tensor_value_info(name, TensorProto.FLOAT, ["N", self._widths[value]])
                for name, value in outputs.items()
            ],
            [numpy_helper.from_array(array, name) for name, array in self._arrays.values()],
        )
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name="tagmill")

    def _block(self, x: str, block: Block, weights: Weights) -> str:
        y = self._convolve(x, block.path[0], weights)
        for layer in block.path[1:]:
            y = self._convolve(self._add("Relu", y), layer, weights)
        shortcut = self._convolve(x, block.shortcut, weights) if block.shortcut else x
        return self._add("Relu", self._add("Add", y, shortcut))

    def _convolve(self, x: str, layer: Convolution, weights: Weights) -> str:
        options = {"strides": [layer.stride] * 2, "pads": [layer.shape[-1] // 2] * 4}
        x = self._add("Conv", x, weights[f"{layer.name}.weight"], **options)
        norm = (weights[f"{layer.norm}.{part}"] for part in NORM_PARTS)
        return self._add("BatchNormalization", x, *norm, epsilon=architecture.NORM_EPSILON)

    def _add(self, operator: str, *inputs: str | np.ndarray, **options: Any) -> str:
        """The name of the operator's result."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        if (key := (operator, repr(options), *names)) not in self._nodes:
            self._nodes[key] = helper.make_node(operator, names, [f"{operator}{len(self._nodes)}"], **options)
        return self._nodes[key].output[0]

    def _constant(self, array: np.ndarray) -> str:
        return self._arrays.setdefault(id(array), (f"array{len(self._arrays)}", array))[0]


def start_session(graph: ModelProto, threads: int = 0) -> Any:
    """ONNX Runtime on the CPU; with 0 threads, on every core."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Waiting threads would spin on the cores that decode the next photos.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph.SerializeToString(), options, ["CPUExecutionProvider"])


def run_session(session: Any, pixels: np.ndarray) -> list[np.ndarray]:
    """Each output. The photos go one at a time: a CPU is fastest when a layer stays in its cache."""
    rows = [session.run(None, {PIXELS: photo[None]}) for photo in pixels]
    return [np.concatenate(output) for output in zip(*rows, strict=True)]
