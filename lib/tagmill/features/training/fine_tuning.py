"""Fine-tuning on a rank. Its result is kept unless the classifier beats it on the validation photos."""

import math
from dataclasses import replace
from functools import partial

import numpy as np
import tensorflow as tf

from tagmill.features.training.activations import MIDDLE, MIRRORED
from tagmill.features.training.batches import DataLoader
from tagmill.features.training.losses import class_loss, log_odds_loss
from tagmill.features.training.optimiser import Trainer, rate_factors
from tagmill.features.training.plan import Plan
from tagmill.features.training.resnet import Network, compiled, tuned_names
from tagmill.features.training.ridge_sums import SAMPLE_PHOTOS, solve_classifiers
from tagmill.features.training.spec import CLASSIFIER, FINE_TUNING
from tagmill.features.training.stages import Progress, Stage, read_epoch, run_stage, sum_over_ranks
from tagmill.features.training.targets import TARGETS
from tagmill.features.training.weights import Weights

# The classifier already fits its training photos, and would leave the blocks no error to learn from.
HEAD_SHRINKAGE = 0.3
STEPS_AT_FULL_RATE = 500  # a longer run's rate is lower, so that its weights drift no farther by noise


def fine_tune(
    plan: Plan,
    weights: Weights,
    blocks: int,
    seconds: float,
    loader: DataLoader,
    features: DataLoader,
    floor: float,
    precision: str,
) -> Progress:
    """`best` is empty where `weights` were better. `features` are those of the frozen network."""
    loader, features = _with_less_validation(loader), _with_less_validation(features)
    # A pass over activations is cheap enough to solve the classifier again, so the blocks learn for that.
    solves_again = loader.column == MIDDLE
    is_regression = solves_again and not plan.classes.is_single
    loss = partial(log_odds_loss, floor) if is_regression else class_loss(plan)

    first = {name: weights[name] for name in tuned_names(weights, blocks)}
    first["head.weight"] = HEAD_SHRINKAGE * first["head.weight"]
    network, steps = Network(weights | first, precision, first), loader.steps("train")[0]
    trainer = Trainer(
        network.variables,
        network.logits_from(loader.column),
        loss,
        plan.rows("train") / steps,
        scales_loss=network.dtype == tf.float16,
        factors=rate_factors(first),
    )
    epochs = plan.settings.epochs
    rate = plan.settings.rate * math.sqrt(min(1, STEPS_AT_FULL_RATE / (epochs * steps)))
    stage = Stage(FINE_TUNING, loader, TARGETS, epochs, rate, plan.classes.hierarchy, seconds)
    progress = run_stage(stage, trainer, plan.checkpoint(FINE_TUNING))
    dropped = replace(progress, best={}, best_epoch=0)
    if not progress.best_epoch:
        return dropped

    if solves_again:
        encode = compiled(Network(weights | progress.best, precision).pooled)
        views = [loader, replace(loader, column=MIRRORED)]
        progress.best |= solve_classifiers(plan, views, floor, encode)[CLASSIFIER]
    before = _validation_losses(plan, Network(weights, precision), features)
    after = _validation_losses(plan, Network(weights | progress.best, precision), loader)
    return dropped if _is_clearly_positive(after - before) else progress


def _with_less_validation(loader: DataLoader) -> DataLoader:
    """A large set's validation photos would take longer than the time allows. A shard is a random sample."""
    held_out = [shard for shard in loader.shards if shard.split == "validation"]
    ends = np.cumsum([shard.rows for shard in held_out])
    spare = set(held_out[np.searchsorted(ends, SAMPLE_PHOTOS) + 1 :])
    return replace(loader, shards=[shard for shard in loader.shards if shard not in spare])


def _validation_losses(plan: Plan, network: Network, loader: DataLoader) -> np.ndarray:
    """Of each of this rank's validation photos."""
    logits, loss, losses = compiled(network.logits_from(loader.column)), class_loss(plan), [np.zeros(0)]
    for batch in read_epoch(loader, "validation", TARGETS) if plan.rows("validation") else ():
        if batch.is_real.any():
            losses.append(loss(logits(batch.inputs[batch.is_real]), batch.targets[batch.is_real]))
    return np.concatenate(losses)


def _is_clearly_positive(differences: np.ndarray) -> bool:
    """Whether their mean over all ranks is above its standard error. With few photos, less is chance."""
    count, total, squares = sum_over_ranks([len(differences), differences.sum(), differences @ differences])
    return not total <= math.sqrt(max(squares - total**2 / max(count, 1), 0))  # true of NaN too
