"""The recipe of Keras's guide to transfer learning, until it is accurate enough or out of time.

A new top on the frozen base until its loss stops falling, then the whole model at a low rate, with the
batch normalisation in inference mode throughout. It starts from the same ResNet-50 weights as tagmill.

Usage: python -m benchmarks.peers.keras_training PHOTOS.json ACCURACY SECONDS
"""

import json
import math
import sys
import time
from pathlib import Path

import psutil
import tensorflow as tf
from tensorflow import keras

from tagmill.features.training.architecture import (
    IMAGENET_DEVIATION,
    IMAGENET_MEAN,
    NORM_EPSILON,
    NORM_PARTS,
    residual_blocks,
)
from tagmill.features.training.weights import (
    Weights,
    find_pretrained,
    read_pretrained,
)
from tagmill.settings import load_settings

SIDE, BATCH = 224, 32
# The guide's top has 0.001. These weights give features a tenth the size of torchvision's, and at that rate
# the top needs eight times the epochs.
TOP_RATE, WHOLE_RATE = 1e-2, 1e-5


def resnet50(weights: Weights) -> keras.Model:
    """`keras.applications` has its strides elsewhere, and fetches other weights."""

    def convolve(x: tf.Tensor, name: str, norm: str, stride: int = 1) -> tf.Tensor:
        kernel = weights[f"{name}.weight"].transpose(2, 3, 1, 0)
        x = keras.layers.ZeroPadding2D(len(kernel) // 2)(x) if stride > 1 and len(kernel) > 1 else x
        padding = "same" if stride == 1 else "valid"
        x = keras.layers.Conv2D(
            kernel.shape[3], len(kernel), stride, padding, use_bias=False, weights=[kernel]
        )(x)
        statistics = [weights[f"{norm}.{part}"] for part in NORM_PARTS]
        return keras.layers.BatchNormalization(epsilon=NORM_EPSILON, weights=statistics)(x)

    inputs, relu = keras.Input((SIDE, SIDE, 3)), keras.layers.ReLU()
    x = keras.layers.ZeroPadding2D(1)(relu(convolve(inputs, "conv1", "bn1", 2)))
    x = keras.layers.MaxPool2D(3, 2)(x)
    for name in (block.name for block in residual_blocks(50)):
        stride = 2 if name.endswith(".0") and name != "layer1.0" else 1
        y = relu(convolve(x, f"{name}.conv1", f"{name}.bn1"))
        y = convolve(
            relu(convolve(y, f"{name}.conv2", f"{name}.bn2", stride)), f"{name}.conv3", f"{name}.bn3"
        )
        x = convolve(x, f"{name}.downsample.0", f"{name}.downsample.1", stride) if name.endswith(".0") else x
        x = relu(x + y)
    return keras.Model(inputs, x)


def batches(photos: list[dict], split: str, names: list[str]) -> tf.data.Dataset:
    def load(image: tf.Tensor, label: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        pixels = tf.io.decode_jpeg(tf.io.read_file(image), 3)
        return keras.preprocessing.image.smart_resize(pixels, (SIDE, SIDE)), label

    rows = [(row["image"], names.index(row["labels"][0])) for row in photos if row["split"] == split]
    loaded = tf.data.Dataset.from_tensor_slices(tuple(map(list, zip(*rows, strict=True)))).map(
        load, tf.data.AUTOTUNE
    )
    return loaded.cache().shuffle(len(rows), seed=0).batch(BATCH).prefetch(tf.data.AUTOTUNE)


def main(listed: str, accuracy: str, seconds: str) -> None:
    started = psutil.Process().create_time()
    photos = json.loads(Path(listed).read_text())
    names = sorted({row["labels"][0] for row in photos})
    base = resnet50(read_pretrained(find_pretrained(load_settings().train)[1]))
    inputs = keras.Input((SIDE, SIDE, 3))
    x = keras.layers.RandomRotation(0.1)(keras.layers.RandomFlip("horizontal")(inputs))
    x = keras.layers.Normalization(mean=IMAGENET_MEAN, variance=IMAGENET_DEVIATION**2)(x)
    x = keras.layers.Dropout(0.2)(keras.layers.GlobalAveragePooling2D()(base(x, training=False)))
    model = keras.Model(inputs, keras.layers.Dense(len(names))(x))

    curve: list[tuple[float, float]] = []  # seconds, less those of scoring, and accuracy
    scoring = 0.0

    def elapsed() -> float:
        return time.time() - started - scoring

    def stop_in_time(batch: int, logs: object = None) -> None:
        model.stop_training = elapsed() > float(seconds)

    def start_stage(tunes_base: bool) -> None:
        base.trainable = tunes_base
        loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
        model.compile(keras.optimizers.Adam(WHOLE_RATE if tunes_base else TOP_RATE), loss, ["accuracy"])

    training, test = batches(photos, "train", names), batches(photos, "test", names)
    timer, losses = keras.callbacks.LambdaCallback(on_batch_end=stop_in_time), [math.inf]
    start_stage(tunes_base=False)
    while not curve or (curve[-1][0] < float(seconds) and curve[-1][1] < float(accuracy)):
        losses += model.fit(training, verbose=0, callbacks=timer).history["loss"]
        took = elapsed()
        curve.append((took, model.evaluate(test, verbose=0)[1]))
        scoring += elapsed() - took
        if not base.trainable and losses[-1] >= losses[-2]:
            start_stage(tunes_base=True)
    print(json.dumps(curve))


if __name__ == "__main__":
    main(*sys.argv[1:])
