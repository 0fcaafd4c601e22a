"""What each rank does: cache the frozen features, train the classifier on them, then fine-tune."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import horovod.tensorflow as hvd
import numpy as np
import tensorflow as tf

from tagmill.features.training import ridge
from tagmill.features.training.activations import MIDDLE
from tagmill.features.training.architecture import activation_shape, count_features, last_stage
from tagmill.features.training.batches import Batch, DataLoader
from tagmill.features.training.caching import cache_features
from tagmill.features.training.devices import best_precision, has_gpu
from tagmill.features.training.metrics import ScoreCounts, probabilities
from tagmill.features.training.model import BASELINE_FILES, WEIGHTS_FILE
from tagmill.features.training.optimiser import (
    Trainer,
    l2_penalty_for,
    multiple_loss,
    rate_factors,
    single_loss,
)
from tagmill.features.training.plan import Plan, tuning_budget
from tagmill.features.training.resnet import HEAD, Network, compiled, tuned_names
from tagmill.features.training.results import RankResult
from tagmill.features.training.snapshot import as_matrix
from tagmill.features.training.spec import CLASSIFIER, FINE_TUNING, RAW_TAGS
from tagmill.features.training.stages import (
    Progress,
    Stage,
    read_epoch,
    run_stage,
    sum_over_ranks,
)
from tagmill.features.training.targets import RAW, SHOWN, TARGETS
from tagmill.features.training.weights import Weights, depth_of, pack_arrays, read_arrays
from tagmill.locations import locate, write_whole

SAMPLE_PHOTOS = 4_000  # to choose the ridge's penalty and the best epoch by, and to calibrate the scores
BATCHES_A_PRODUCT = 64
_COLUMNS = {CLASSIFIER: TARGETS, RAW_TAGS: RAW}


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
    stages, baselines, hierarchy = {}, {}, plan.classes.hierarchy
    for name, head in _first_classifiers(plan, features).items():
        network = Network(pretrained | head, precision, HEAD)
        stage = Stage(name, features, _COLUMNS[name], settings.head_epochs, settings.head_rate, hierarchy)
        stages[name] = _run(plan, stage, network, network.classify)
        baselines[name] = head | stages[name].best
    weights = pretrained | baselines[CLASSIFIER]

    blocks, seconds = tuning_budget(settings, depth, on_gpus)
    loader = photos
    if plan.caches_activations and blocks <= len(last_stage(depth)):
        loader = replace(features, column=MIDDLE, shape=activation_shape(depth, settings.side))
    if blocks:
        network = Network(weights, precision, tuned_names(weights, blocks))
        stage = Stage(
            FINE_TUNING,
            _with_less_validation(loader),
            TARGETS,
            settings.epochs,
            settings.rate,
            hierarchy,
            seconds,
        )
        stages[FINE_TUNING] = _run(plan, stage, network, _logits(network, loader))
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
    score = partial(_score, plan, loader, compiled(_logits(Network(weights, precision), loader)))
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


def _logits(network: Network, loader: DataLoader) -> Callable[[tf.Tensor], tf.Tensor]:
    """The part of the network that follows the loader's inputs."""
    return {"photo": network.logits, MIDDLE: network.logits_of_activations, "features": network.classify}[
        loader.column
    ]


def _with_less_validation(loader: DataLoader) -> DataLoader:
    """A large set's validation photos would take longer than the time allows. A shard is a random sample."""
    held_out = [shard for shard in loader.shards if shard.split == "validation"]
    ends = np.cumsum([shard.rows for shard in held_out])
    spare = set(held_out[np.searchsorted(ends, SAMPLE_PHOTOS) + 1 :])
    return replace(loader, shards=[shard for shard in loader.shards if shard not in spare])


def _first_classifiers(plan: Plan, features: DataLoader) -> dict[str, Weights]:
    """The ridge solution of each stage that has targets. All ranks sum their photos; rank 0 solves."""
    split = "validation" if plan.rows("validation") else "train"
    held_out, held_targets = _sample(features, split)
    guess, width = held_out.mean(0), features.shape[0]
    floor = ridge.choose_floor(held_targets[:, : features.classes])
    # Of the features, a column of ones and each stage's targets, with the features and the ones.
    products = np.zeros((width + 1 + len(_COLUMNS) * features.classes, width + 1), np.float32)
    batches = read_epoch(features, "train", TARGETS, RAW)
    while some := list(islice(filter(lambda batch: batch.is_real.any(), batches), BATCHES_A_PRODUCT)):
        inputs, targets = map(np.concatenate, zip(*map(_real_rows, some), strict=True))
        ones = np.ones((len(inputs), 1), np.float32)
        rows = np.hstack([inputs - guess, ones, ridge.scaled_log_odds(targets, floor)])
        products += rows.T @ rows[:, : width + 1]
    products = hvd.allreduce(products, op=hvd.Sum, name="products").numpy()

    if hvd.rank():
        return hvd.broadcast_object(None)
    moments = ridge.Moments(plan.rows("train"), guess, products[width, :width], products[:width, :width])
    parts = np.split(products[width + 1 :], len(_COLUMNS)), np.hsplit(held_targets, len(_COLUMNS))
    by_stage = {
        name: ridge.TargetSums(sums[:, width], sums[:, :width].T, truth, floor)
        for name, sums, truth in zip(_COLUMNS, *parts, strict=True)
        if name == CLASSIFIER or sums[:, width].any()
    }
    heads = ridge.fit_classifiers(
        moments, [*by_stage.values()], held_out, plan.classes.is_single, split != "train"
    )
    return hvd.broadcast_object(dict(zip(by_stage, heads, strict=True)))


def _sample(features: DataLoader, split: str) -> tuple[np.ndarray, np.ndarray]:
    """The features and targets of some of the split's photos, the same on every rank."""
    most = -(-SAMPLE_PHOTOS // (features.ranks * features.steps(split)[1]))
    mine = [
        _real_rows(batch)
        for batch in islice(features.batches(split, TARGETS, RAW), most)
        if batch.is_real.any()
    ]
    inputs, targets = map(np.concatenate, zip(*chain(*hvd.allgather_object(mine)), strict=True))
    return inputs, targets


def _real_rows(batch: Batch) -> tuple[np.ndarray, np.ndarray]:
    """Features; and the stages' targets side by side, with 0 for what is unknown."""
    targets = np.hstack([as_matrix(batch.rows[column]) for column in _COLUMNS.values()])
    return batch.inputs[batch.is_real].astype(np.float32), np.maximum(targets, 0).astype(np.float32)


def _run(plan: Plan, stage: Stage, network: Network, logits: Callable[[tf.Tensor], tf.Tensor]) -> Progress:
    loss = single_loss if plan.classes.is_single else partial(multiple_loss, plan.settings.absent_weight)
    photos_a_step = plan.rows("train") / stage.loader.steps("train")[0]
    l2_penalty = l2_penalty_for(network.variables["head.weight"].shape[1], plan.rows("train"))
    scales_loss = stage.name == FINE_TUNING and network.dtype == tf.float16
    first = {name: variable.numpy() for name, variable in network.variables.items()}
    factors = rate_factors(first) if stage.name == FINE_TUNING else None
    trainer = Trainer(network.variables, logits, loss, photos_a_step, l2_penalty, scales_loss, factors)
    checkpoint = locate(plan.checkpoints) / f"{stage.name.replace(' ', '-')}.safetensors"
    return run_stage(stage, trainer, checkpoint)


def _score(
    plan: Plan, loader: DataLoader, logits: Callable[[np.ndarray], np.ndarray], split: str
) -> ScoreCounts:
    counts, hierarchy = ScoreCounts.empty(loader.classes), plan.classes.hierarchy
    for batch in read_epoch(loader, split, SHOWN, "post_id") if plan.rows(split) else ():
        if batch.is_real.any():
            scores = probabilities(logits(batch.inputs[batch.is_real]), plan.classes.is_single)
            counts.count(batch.rows["post_id"].tolist(), scores, batch.targets[batch.is_real], hierarchy)
    return counts
