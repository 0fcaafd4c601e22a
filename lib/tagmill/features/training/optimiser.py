"""One step of training, synchronised with Horovod's other ranks."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

import horovod.tensorflow as hvd
import numpy as np
import tensorflow as tf

from tagmill.features.training.losses import Loss
from tagmill.features.training.weights import Weights

WARM_UP, MOST_WARM_UP = 0.05, 100  # of a stage's steps, and in steps
STAGE_DECAY = 0.5  # each of the network's stages learns at this share of the next one's rate
HEAD_FACTOR = 3.0
AVERAGED_SHARE = 0.1  # the average of the weights spans about this much of the steps so far
BETAS = (0.9, 0.999)
FIRST_LOSS_SCALE = 2.0**10  # float16 would round small gradients to 0


def scheduled_rate(rate: float, ranks: int, step: int, steps: int) -> float:
    """A linear warm-up, then a half cosine. Adam's rate goes with the root of the joined batch's size."""
    warm = min(math.ceil(WARM_UP * steps), MOST_WARM_UP)
    share = (step + 1) / warm if step < warm else (1 + math.cos(math.pi * (step - warm) / (steps - warm))) / 2
    return rate * math.sqrt(ranks) * share


def rate_factors(weights: Weights) -> dict[str, float]:
    """Each array's learning rate in fine-tuning, as a multiple of `train.rate`.

    Adam's steps are as large as the rate, whatever the weights' size, and timm's are ten times
    torchvision's. So a step is a share of the array's root mean square, as in LAMB (You et al. 2020).
    """

    def by_layer(name: str) -> float:
        if name.startswith("head."):
            return HEAD_FACTOR
        return STAGE_DECAY ** (4 - (int(name[len("layer")]) if name.startswith("layer") else 0))

    return {name: by_layer(name) * float(np.sqrt(np.mean(array**2))) for name, array in weights.items()}


def l2_penalty_for(features: int, photos: int) -> float:
    """The weight of the L2 penalty towards the ridge solution, without which Adam overfits few photos.

    It is the ridge's usual penalty, as a feature's variance is about 1/4, and fades once the photos
    outnumber the features.
    """
    return features / 4 * min(1, features / photos) / photos


class Trainer:
    """Adam on the sum of all the ranks' losses over `photos_a_step`, so every photo weighs the same.

    The loss includes `l2_penalty` / 2 times the squared distance of the classifier from its first weights.
    It keeps a moving average of the weights, which is a good model at whichever step training stops.
    """

    def __init__(
        self,
        variables: dict[str, tf.Variable],
        logits: Callable[[tf.Tensor], tf.Tensor],
        loss: Loss,
        photos_a_step: float,
        l2_penalty: float = 0.0,
        scales_loss: bool = False,
        factors: Mapping[str, float] | None = None,
    ) -> None:
        self.variables = variables
        self._logits, self._loss = logits, loss
        self._photos_a_step, self._scales_loss = photos_a_step, scales_loss
        self._l2_penalty, self._first_weights = l2_penalty, tf.identity(variables["head.weight"])
        self._steps = tf.Variable(0.0, dtype=tf.float64)
        self._scale = tf.Variable(FIRST_LOSS_SCALE if scales_loss else 1.0)
        self._moments = {
            f"adam.{order}.{name}": tf.Variable(tf.zeros_like(variable))
            for name, variable in variables.items()
            for order in (1, 2)
        }
        self._averages = {f"average.{name}": tf.Variable(variable) for name, variable in variables.items()}
        self._factors = factors or dict.fromkeys(variables, 1.0)
        self.step = tf.function(self._step, autograph=False)
        self.evaluate = tf.function(self._evaluate, autograph=False)

    @contextmanager
    def averaged(self) -> Iterator[None]:
        """In this block the variables hold their averages."""
        latest = {name: variable.numpy() for name, variable in self.variables.items()}
        for name, variable in self.variables.items():
            variable.assign(self._averages[f"average.{name}"])
        yield
        for name, variable in self.variables.items():
            variable.assign(latest[name])

    def state(self) -> Weights:
        return {name: np.asarray(variable.numpy()) for name, variable in self._state_variables().items()}

    def restore(self, state: Weights) -> None:
        for name, variable in self._state_variables().items():
            variable.assign(state[name])

    def _state_variables(self) -> dict[str, tf.Variable]:
        counters = {"adam.steps": self._steps, "adam.scale": self._scale}
        return self.variables | self._moments | self._averages | counters

    def _evaluate(
        self, inputs: tf.Tensor, targets: tf.Tensor, is_real: tf.Tensor
    ) -> tuple[tf.Tensor, tf.Tensor]:
        """The summed loss of the rows that are not padding, and every row's logits."""
        logits = self._logits(inputs)
        return tf.reduce_sum(tf.where(is_real, self._loss(logits, targets), 0.0)), logits

    def _step(self, inputs: tf.Tensor, targets: tf.Tensor, is_real: tf.Tensor, rate: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            loss, _ = self._evaluate(inputs, targets, is_real)
            scaled = loss * self._scale / self._photos_a_step
        gradients = hvd.DistributedGradientTape(tape, op=hvd.Sum).gradient(
            scaled, list(self.variables.values())
        )
        if self._scales_loss:  # the sums are the same on every rank, and so is the choice
            fits = tf.math.is_finite(tf.linalg.global_norm(gradients))
            unscaled = [gradient / self._scale for gradient in gradients]
            tf.cond(
                fits,
                lambda: self._apply_gradients(unscaled, rate),
                lambda: self._scale.assign(self._scale / 2).op,
            )
        else:
            self._apply_gradients(gradients, rate)
        return loss

    def _apply_gradients(self, gradients: list[tf.Tensor], rate: tf.Tensor) -> tf.Operation:
        steps = tf.cast(self._steps.assign_add(1.0), tf.float32)
        powers = {f"beta{order}_power": beta**steps for order, beta in enumerate(BETAS, 1)}
        by_name = dict(zip(self.variables, gradients, strict=True))
        by_name["head.weight"] += self._l2_penalty * (self.variables["head.weight"] - self._first_weights)
        share, updates = 1 / (1 + AVERAGED_SHARE * (steps - 1)), []
        for name, variable in self.variables.items():
            tf.raw_ops.ResourceApplyAdam(
                var=variable.handle,
                m=self._moments[f"adam.1.{name}"].handle,
                v=self._moments[f"adam.2.{name}"].handle,
                lr=rate * self._factors[name],
                beta1=BETAS[0],
                beta2=BETAS[1],
                epsilon=1e-8,
                grad=by_name[name],
                **powers,
            )
            average = self._averages[f"average.{name}"]
            updates.append(average.assign_add(share * (variable - average), read_value=False))
        return tf.group(updates)
