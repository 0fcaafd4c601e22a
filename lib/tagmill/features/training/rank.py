"""What each rank does: cache the frozen features, train the classifier on them, then fine-tune."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import horovod.tensorflow as hvd
import numpy as np
import tensorflow as tf

from tagmill.features.training.activations import MIDDLE, cropped_shape
from tagmill.features.training.architecture import activation_shape, count_features, last_stage
from tagmill.features.training.batches import DataLoader
from tagmill.features.training.caching import cache_features
from tagmill.features.training.devices import best_precision, has_gpu
from tagmill.features.training.fine_tuning import fine_tune
from tagmill.features.training.losses import class_loss
from tagmill.features.training.metrics import ScoreCounts, probabilities
from tagmill.features.training.model import BASELINE_FILES, WEIGHTS_FILE
from tagmill.features.training.optimiser import Trainer, l2_penalty_for
from tagmill.features.training.plan import Plan, tuning_budget
from tagmill.features.training.resnet import HEAD, Network, compiled
from tagmill.features.training.results import RankResult
from tagmill.features.training.ridge_sums import COLUMNS, score_floor, solve_classifiers
from tagmill.features.training.spec import CLASSIFIER, FINE_TUNING
from tagmill.features.training.stages import Progress, Stage, read_epoch, run_stage, sum_over_ranks
from tagmill.features.training.targets import SHOWN
from tagmill.features.training.weights import depth_of, pack_arrays, read_arrays
from tagmill.locations import locate, write_whole


def train(plan: Plan) -> RankResult:
    settings, pretrained = plan.settings, read_arrays(locate(plan.pretrained))
    precision = best_precision() if settings.precision == "auto" else settings.precision
    on_gpus, depth = sum_over_ranks(has_gpu()) == hvd.size(), depth_of(pretrained) or 0
    # A rank that waits for its GPU has cores to spare for decoding.
    threads = tf.config.threading.get_intra_op_parallelism_threads() if on_gpus else 1
    shape, classes = (settings.side, settings.side, 3), len(plan.classes.names)
    photos = DataLoader(
        plan.photos, plan.shards, "photo", shape, classes, settings, hvd.rank(), hvd.size(), min(threads, 8)
    )
    features = replace(photos, folder=plan.features, column="features", shape=(count_features(depth),))

    computed = cache_features(plan, photos, Network(pretrained, precision))
    stages, baselines, floor = {}, {}, score_floor(plan, features)
    for name, head in solve_classifiers(plan, [features], floor).items():
        stages[name] = _refine(plan, name, Network(pretrained | head, precision, HEAD), features)
        baselines[name] = head | stages[name].best
    weights = pretrained | baselines[CLASSIFIER]

    blocks, seconds = tuning_budget(settings, depth, on_gpus)
    loader = photos
    if plan.caches_activations and blocks <= len(last_stage(depth)):
        whole = activation_shape(depth, settings.side)
        window = cropped_shape(whole, plan.classes.is_single)
        loader = replace(features, column=MIDDLE, shape=whole, window=window)
    if blocks:
        stages[FINE_TUNING] = fine_tune(plan, weights, blocks, seconds, loader, features, floor, precision)
        blocks *= stages[FINE_TUNING].best_epoch > 0
    if blocks:
        weights |= stages[FINE_TUNING].best
        frozen = {name: pretrained[name] for name in stages[FINE_TUNING].best if name in pretrained}
        baselines = {name: frozen | head for name, head in baselines.items()}
    else:
        del baselines[CLASSIFIER]  # it is the model
        loader = features

    packed = pack_arrays(weights)
    if hvd.rank() == 0:
        write_whole(locate(plan.model) / WEIGHTS_FILE, packed)
        for name, changes in baselines.items():
            write_whole(locate(plan.model) / BASELINE_FILES[name], pack_arrays(changes))
    score = partial(_score, plan, loader, compiled(Network(weights, precision).logits_from(loader.column)))
    return RankResult(
        digest=hashlib.sha256(packed).hexdigest(),
        device=f"{'GPU' if on_gpus else 'CPU'}, {precision}",
        tuned_blocks=blocks,
        is_out_of_time=FINE_TUNING in stages and stages[FINE_TUNING].seconds >= seconds,
        epochs=[row for progress in stages.values() for row in progress.rows()],
        resumed=sum(progress.resumed for progress in stages.values()),
        computed=computed,
        validation=score("validation"),
        scored=score(plan.scored_on),
    )


def _refine(plan: Plan, name: str, network: Network, features: DataLoader) -> Progress:
    """Gradient descent from a ridge solution."""
    settings, photos = plan.settings, plan.rows("train")
    stage = Stage(
        name, features, COLUMNS[name], settings.head_epochs, settings.head_rate, plan.classes.hierarchy
    )
    photos_a_step, l2_penalty = photos / features.steps("train")[0], l2_penalty_for(features.shape[0], photos)
    trainer = Trainer(network.variables, network.classify, class_loss(plan), photos_a_step, l2_penalty)
    return run_stage(stage, trainer, plan.checkpoint(name))


def _score(
    plan: Plan, loader: DataLoader, logits: Callable[[np.ndarray], np.ndarray], split: str
) -> ScoreCounts:
    counts, hierarchy = ScoreCounts.empty(loader.classes), plan.classes.hierarchy
    for batch in read_epoch(loader, split, SHOWN, "post_id") if plan.rows(split) else ():
        if batch.is_real.any():
            scores = probabilities(logits(batch.inputs[batch.is_real]), plan.classes.is_single)
            counts.count(batch.rows["post_id"].tolist(), scores, batch.targets[batch.is_real], hierarchy)
    return counts
