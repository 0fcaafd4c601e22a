"""The network's layout, which TensorFlow trains (`resnet`) and ONNX Runtime runs (`onnx_graph`)."""

from typing import NamedTuple

import numpy as np

BLOCKS = {18: (2, 2, 2, 2), 34: (3, 4, 6, 3), 50: (3, 4, 6, 3), 101: (3, 4, 23, 3), 152: (3, 8, 36, 3)}
NORM_PARTS = ("weight", "bias", "running_mean", "running_var")
IMAGENET_MEAN = np.array([123.675, 116.28, 103.53], np.float32)
IMAGENET_DEVIATION = np.array([58.395, 57.12, 57.375], np.float32)
NORM_EPSILON = 1e-5
ROOT_EPSILON = 1e-3  # keeps the gradient of the features' square root finite


class Convolution(NamedTuple):
    """With the batch normalisation that follows it. The names are torchvision's."""

    name: str
    norm: str
    shape: tuple[int, int, int, int]  # outputs, inputs, height and width
    stride: int


class Block(NamedTuple):
    name: str
    path: list[Convolution]  # with a ReLU between each two
    shortcut: Convolution | None

    @property
    def channels(self) -> int:
        return self.path[-1].shape[0]


STEM = Convolution("conv1", "bn1", (64, 3, 7, 7), 2)


def residual_blocks(depth: int) -> list[Block]:
    blocks, inputs = [], STEM.shape[0]
    for stage, count in enumerate(BLOCKS[depth], 1):
        for number in range(count):
            name, width, stride = f"layer{stage}.{number}", 32 << stage, 2 if stage > 1 and not number else 1
            basic, bottleneck = [(width, 3, stride), (width, 3, 1)], [(width, 1, 1), (width, 3, stride)]
            layers = basic if depth < 50 else [*bottleneck, (4 * width, 1, 1)]
            shortcut, path = None, []
            if layers[-1][0] != inputs:
                shape = (layers[-1][0], inputs, 1, 1)
                shortcut = Convolution(f"{name}.downsample.0", f"{name}.downsample.1", shape, stride)
            for place, (outputs, size, step) in enumerate(layers, 1):
                shape, inputs = (outputs, inputs, size, size), outputs
                path.append(Convolution(f"{name}.conv{place}", f"{name}.bn{place}", shape, step))
            blocks.append(Block(name, path, shortcut))
    return blocks


def last_stage(depth: int) -> list[Block]:
    return residual_blocks(depth)[-BLOCKS[depth][-1] :]


def pooled_blocks(depth: int) -> list[Block]:
    """The last block alone has dropped much that ImageNet's classes do not need, and other classes do."""
    blocks, start = residual_blocks(depth), -len(last_stage(depth))
    return [blocks[start - 1], blocks[start], blocks[-1]]


def count_features(depth: int) -> int:
    return sum(block.channels for block in pooled_blocks(depth))


def activation_shape(depth: int, side: int) -> tuple[int, int, int]:
    """Of what goes into the last stage, after four halvings."""
    return -(-side // 16), -(-side // 16), pooled_blocks(depth)[0].channels


def shapes(depth: int) -> dict[str, tuple[int, ...]]:
    """Every array of the ResNet of this depth, less its classifier."""
    layers = [STEM, *(layer for block in residual_blocks(depth) for layer in (*block.path, block.shortcut))]
    found: dict[str, tuple[int, ...]] = {}
    for layer in filter(None, layers):
        found[f"{layer.name}.weight"] = layer.shape
        found |= {f"{layer.norm}.{part}": layer.shape[:1] for part in NORM_PARTS}
    return found
