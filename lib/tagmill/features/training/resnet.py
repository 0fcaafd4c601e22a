"""The network, in TensorFlow: a ResNet that gives features, and a linear classifier on those.

Batch normalisation keeps ImageNet's statistics and is folded into the convolutions. So a photo's result
does not depend on the rest of its batch, and any number of ranks compute the same gradient.
"""

from collections.abc import Callable, Collection
from typing import Any

import numpy as np
import tensorflow as tf

from tagmill.features.training import architecture
from tagmill.features.training.activations import MIDDLE
from tagmill.features.training.architecture import NORM_PARTS, Block, Convolution
from tagmill.features.training.devices import has_gpu
from tagmill.features.training.weights import Weights, depth_of

HEAD = ("head.weight", "head.bias")
CPU_BATCH, GPU_BATCH = 4, 64  # a CPU is fastest when a layer's output stays in its cache


def compiled(function: Callable[[tf.Tensor], tf.Tensor]) -> Callable[[np.ndarray], np.ndarray]:
    """A part of the network for any number of rows. They go in batches of one size, which compile once."""
    graph, size = tf.function(function, autograph=False), GPU_BATCH if has_gpu() else CPU_BATCH

    def apply(rows: np.ndarray) -> np.ndarray:
        padded = np.concatenate([rows, np.zeros((-len(rows) % size, *rows.shape[1:]), rows.dtype)])
        return np.concatenate([graph(batch) for batch in np.split(padded, len(padded) // size)])[: len(rows)]

    return apply


def tuned_names(weights: Weights, blocks: int) -> list[str]:
    """What fine-tuning the last `blocks` blocks changes. With all of them goes the first convolution."""
    names = [block.name for block in architecture.residual_blocks(depth_of(weights) or 0)]
    starts = ("",) if blocks >= len(names) else tuple(f"{name}." for name in names[len(names) - blocks :])
    tuned = [name for name in weights if name.startswith(starts) and name.endswith((".weight", ".bias"))]
    return sorted({*tuned, *HEAD})


class Network:
    """The weights named in `tuned` are variables, and the others constants."""

    def __init__(self, weights: Weights, precision: str, tuned: Collection[str] = ()) -> None:
        self.variables = {name: tf.Variable(weights[name]) for name in tuned}
        self.dtype = tf.as_dtype(precision)
        self._weights: dict[str, Any] = weights | self.variables
        self._depth = depth_of(weights) or 0

    def activations(self, pixels: tf.Tensor) -> tf.Tensor:
        """What goes into the last stage."""
        x = (tf.cast(pixels, tf.float32) - architecture.IMAGENET_MEAN) / architecture.IMAGENET_DEVIATION
        x = tf.nn.relu(self._convolve(tf.cast(x, self.dtype), architecture.STEM))
        x = tf.nn.max_pool2d(tf.pad(x, [[0, 0], [1, 1], [1, 1], [0, 0]]), 3, 2, "VALID")
        for block in architecture.residual_blocks(self._depth)[: -len(architecture.last_stage(self._depth))]:
            x = self._block(x, block)
        return x

    def pooled(self, activations: tf.Tensor) -> tf.Tensor:
        """The features: square roots of the channels' means, after each of the pooled blocks."""
        maps = [x := tf.cast(activations, self.dtype)]
        for block in architecture.last_stage(self._depth):
            x = self._block(x, block)
            if block in architecture.pooled_blocks(self._depth):
                maps.append(x)
        means = [tf.reduce_mean(tf.cast(each, tf.float32), [1, 2]) for each in maps]
        return tf.sqrt(tf.concat(means, 1) + architecture.ROOT_EPSILON)

    def features(self, pixels: tf.Tensor) -> tf.Tensor:
        return self.pooled(self.activations(pixels))

    def classify(self, features: tf.Tensor) -> tf.Tensor:
        weights = self._weights
        standard = (tf.cast(features, tf.float32) - weights["head.mean"]) * weights["head.scale"]
        return tf.matmul(standard, weights["head.weight"], transpose_b=True) + weights["head.bias"]

    def logits(self, pixels: tf.Tensor) -> tf.Tensor:
        return self.classify(self.features(pixels))

    def logits_from(self, column: str) -> Callable[[tf.Tensor], tf.Tensor]:
        """The part of the network that follows the inputs in this column of a snapshot."""
        parts = {"photo": self.features, MIDDLE: self.pooled, "features": tf.identity}
        return lambda inputs: self.classify(parts[column](inputs))

    def _block(self, x: tf.Tensor, block: Block) -> tf.Tensor:
        y = self._convolve(x, block.path[0])
        for layer in block.path[1:]:
            y = self._convolve(tf.nn.relu(y), layer)
        return tf.nn.relu(y + (self._convolve(x, block.shortcut) if block.shortcut else x))

    def _convolve(self, x: tf.Tensor, layer: Convolution) -> tf.Tensor:
        gain, shift, mean, variance = (self._weights[f"{layer.norm}.{part}"] for part in NORM_PARTS)
        kernel, stride = self._weights[f"{layer.name}.weight"], layer.stride
        scale = gain / np.sqrt(variance + architecture.NORM_EPSILON)
        # NumPy folds a frozen layer now, where TensorFlow would at every step.
        is_frozen = isinstance(kernel, np.ndarray)
        kernel = (np.transpose if is_frozen else tf.transpose)(kernel, (2, 3, 1, 0)) * scale
        kernel, bias = (
            part.astype(self.dtype.as_numpy_dtype) if is_frozen else tf.cast(part, self.dtype)
            for part in (kernel, shift - scale * mean)
        )
        # With a stride, "SAME" would pad one side only. Explicit padding has no oneDNN kernel for the
        # gradient, which then takes 26 times as long.
        if stride > 1 and (margin := layer.shape[-1] // 2):
            x = tf.pad(x, [[0, 0], [margin, margin], [margin, margin], [0, 0]])
        return tf.nn.bias_add(tf.nn.conv2d(x, kernel, stride, "SAME" if stride == 1 else "VALID"), bias)
