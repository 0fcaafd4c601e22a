"""What each rank does: cache the frozen features, train the classifier on them, then fine-tune on photos."""

import hashlib
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import horovod.tensorflow as hvd
import numpy as np
import pyarrow as pa
import tensorflow as tf

from tagmill.locations import locate, write_whole
from tagmill.training.devices import best_precision, has_gpu
from tagmill.training.feeding import Feed
from tagmill.training.learning import Learner, multiple_loss, single_loss
from tagmill.training.model import BASELINE_FILES, WEIGHTS_FILE
from tagmill.training.photos import unpack_photos
from tagmill.training.plan import CLASSIFIER, FINE_TUNING, RAW_TAGS, Outcome, Plan
from tagmill.training.reading import read_shards
from tagmill.training.resnet import HEAD, Network, compiled, count_features, tuned_names
from tagmill.training.scoring import Tally, probabilities
from tagmill.training.snapshot import SPLITS, EarlierFeatures, as_cells, write_shard
from tagmill.training.stages import Progress, Stage, counted, run_stage, say, total
from tagmill.training.targets import RAW, SHOWN, TARGETS, UNKNOWN
from tagmill.training.weights import Weights, block_names, depth_of, pack_arrays, read_arrays


def train(plan: Plan) -> Outcome:
    settings, pretrained = plan.settings, read_arrays(locate(plan.pretrained))
    precision = best_precision() if settings.precision == "auto" else settings.precision
    on_gpus = total(has_gpu()) == hvd.size()
    # A rank that waits for its GPU has cores to spare for decoding.
    threads = max(1, min(8, (os.cpu_count() or 1) // hvd.local_size())) if on_gpus else 1
    shape, classes = (settings.side, settings.side, 3), len(plan.classes.names)
    photos = Feed(
        plan.photos, plan.shards, "photo", shape, classes, settings, hvd.rank(), hvd.size(), threads
    )
    features = replace(photos, folder=plan.features, column="features", shape=(count_features(pretrained),))

    computed = _cache_features(plan, photos, compiled(Network(pretrained, precision).features))
    stages, baselines = {}, {}
    for name, targets in ((CLASSIFIER, TARGETS), (RAW_TAGS, RAW)):
        if head := _new_head(features, targets, plan.classes.is_single):
            network = Network(pretrained | head, precision, HEAD)
            stage = Stage(name, features, targets, settings.head_epochs, settings.head_rate)
            stages[name] = _run(plan, stage, network, network.classify)
            baselines[name] = head | stages[name].best
    weights = pretrained | baselines[CLASSIFIER]

    most = len(block_names(depth_of(pretrained) or 0))
    asked = {"auto": most if on_gpus else 0, "all": most}.get(str(settings.blocks), settings.blocks)
    if blocks := min(most, int(asked)):
        network = Network(weights, precision, tuned_names(weights, blocks))
        stage = Stage(FINE_TUNING, photos, TARGETS, settings.epochs, settings.rate)
        stages[FINE_TUNING] = _run(plan, stage, network, network.logits)
        blocks *= stages[FINE_TUNING].best_epoch > 0
    if blocks:
        weights |= stages[FINE_TUNING].best
        frozen = {name: pretrained[name] for name in stages[FINE_TUNING].best if name in pretrained}
        baselines = {name: frozen | head for name, head in baselines.items()}
    else:
        del baselines[CLASSIFIER]  # it is the model

    packed = pack_arrays(weights)
    if hvd.rank() == 0:
        write_whole(locate(plan.model) / WEIGHTS_FILE, packed)
        for name, changes in baselines.items():
            write_whole(locate(plan.model) / BASELINE_FILES[name], pack_arrays(changes))
    network = Network(weights, precision)
    feed, logits = (photos, network.logits) if blocks else (features, network.classify)
    score = partial(_score, plan, feed, compiled(logits))
    return Outcome(
        digest=hashlib.sha256(packed).hexdigest(),
        device=f"{'GPU' if on_gpus else 'CPU'}, {precision}",
        tuned_blocks=blocks,
        epochs=[row for progress in stages.values() for row in progress.rows()],
        resumed=sum(progress.resumed for progress in stages.values()),
        computed=computed,
        validation=score("validation"),
        scored=score(plan.scored_on),
    )


def _cache_features(plan: Plan, photos: Feed, extract: Callable[[np.ndarray], np.ndarray]) -> int:
    """Write the features of this rank's shards, which only it will read. Returns how many were new."""
    folder, earlier = locate(plan.features), EarlierFeatures(plan.earlier_features)
    shards = [
        shard for split in SPLITS for shard in photos.share(split) if not (folder / shard.name).exists()
    ]
    columns = ["post_id", "key", "content", "photo", TARGETS, SHOWN, RAW]
    computed = 0
    for done, rows in enumerate(read_shards(locate(plan.photos), shards, columns)):
        say(f"features: shard {done + 1:,} of {len(shards):,}", every=10)
        known = earlier.near(shards[done])
        packed = dict(zip(rows["content"], rows.pop("photo"), strict=True))
        if new := [content for content in packed if content not in known]:
            pixels = unpack_photos([packed[content] for content in new], plan.settings.side)
            known.update(zip(new, as_cells(extract(pixels)), strict=True))
            computed += len(new)
        table = {name: column.tolist() for name, column in rows.items()}
        table["features"] = [known[content] for content in rows["content"]]
        write_shard(folder / shards[done].name, pa.table(table))
    return computed


def _new_head(features: Feed, targets: str, is_single: bool) -> Weights | None:
    """A classifier that standardises the features and knows each class's share. None without any label."""
    (width,), photos = features.shape, sum(shard.rows for shard in features.shards if shard.split == "train")
    moments, having = np.zeros((2, width)), np.zeros(features.classes)
    for batch in counted(features, "train", features.batches("train", targets)):
        inputs = batch.inputs.astype(np.float64)
        moments += inputs.sum(0), np.square(inputs).sum(0)
        having += np.where(batch.targets == UNKNOWN, 0, batch.targets).sum(0)
    (mean, square), having = total(moments) / photos, total(having)
    if not having.any():
        return None
    deviation = np.sqrt(np.maximum(square - mean**2, 0))
    share = (having + 0.5) / (photos + 1)
    head = {
        "head.mean": mean,
        "head.scale": 1 / (deviation + max(deviation.mean(), 1e-3)),
        "head.weight": np.zeros((features.classes, width)),
        "head.bias": np.log(share if is_single else share / (1 - share)),
    }
    return {name: array.astype(np.float32) for name, array in head.items()}


def _run(plan: Plan, stage: Stage, network: Network, logits: Callable[[tf.Tensor], tf.Tensor]) -> Progress:
    loss = single_loss if plan.classes.is_single else partial(multiple_loss, plan.settings.absent_weight)
    photos_a_step = plan.rows("train") / stage.feed.steps("train")[0]
    is_tuning = stage.name == FINE_TUNING
    learner = Learner(
        network.variables, logits, loss, photos_a_step, is_tuning and network.dtype == tf.float16
    )
    checkpoint = locate(plan.checkpoints) / f"{stage.name.replace(' ', '-')}.safetensors"
    return run_stage(stage, learner, checkpoint, is_trained=is_tuning)


def _score(plan: Plan, feed: Feed, logits: Callable[[np.ndarray], np.ndarray], split: str) -> Tally:
    tally = Tally.empty(feed.classes)
    for batch in counted(feed, split, feed.batches(split, SHOWN, "post_id")) if plan.rows(split) else ():
        if batch.is_real.any():
            scores = probabilities(logits(batch.inputs[batch.is_real]), plan.classes.is_single)
            tally.count(batch.rows["post_id"].tolist(), scores, batch.targets[batch.is_real])
    return tally
