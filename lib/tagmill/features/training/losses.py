"""Each photo's loss, given its logits and its targets."""

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import tensorflow as tf

from tagmill.features.training.plan import Plan
from tagmill.features.training.targets import UNKNOWN

Loss: TypeAlias = Callable[[tf.Tensor, tf.Tensor], tf.Tensor]


def class_loss(plan: Plan) -> Loss:
    return single_loss if plan.classes.is_single else partial(multiple_loss, plan.settings.absent_weight)


def single_loss(logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """Cross-entropy, in which a label counts as much as its score. Several share the photo's weight."""
    scores = tf.maximum(targets, 0)
    scores /= tf.maximum(tf.reduce_sum(scores, 1, keepdims=True), 1)
    return -tf.reduce_sum(scores * tf.nn.log_softmax(logits), 1)


def multiple_loss(absent_weight: float, logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """Binary cross-entropy against the scores, summed over the classes.

    An unknown class costs `absent_weight` x p. That acts like a negative while p is small, and
    fades once the model is sure: then the owner probably left the tag out.
    """
    known = tf.nn.sigmoid_cross_entropy_with_logits(tf.maximum(targets, 0), logits)
    return tf.reduce_sum(tf.where(targets == UNKNOWN, absent_weight * tf.sigmoid(logits), known), 1)


def log_odds_loss(floor: float, logits: tf.Tensor, targets: tf.Tensor) -> tf.Tensor:
    """What ridge.py minimises: the squared error of the log-odds. An unknown class is at the floor."""
    scores = tf.clip_by_value(targets, floor, 1 - floor)
    return tf.reduce_mean(tf.square(logits - tf.math.log(scores / (1 - scores))), 1)
