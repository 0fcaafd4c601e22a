"""The ranks' part in ridge regression: all of them sum their photos, and rank 0 solves."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from typing import TypeAlias

import horovod.tensorflow as hvd
import numpy as np

from tagmill.features.training import ridge
from tagmill.features.training.batches import Batch, DataLoader
from tagmill.features.training.plan import Plan
from tagmill.features.training.snapshot import as_matrix
from tagmill.features.training.spec import CLASSIFIER, RAW_TAGS
from tagmill.features.training.stages import read_epoch
from tagmill.features.training.targets import RAW, TARGETS
from tagmill.features.training.weights import Weights

Encoder: TypeAlias = Callable[[np.ndarray], np.ndarray]  # from a loader's inputs to features

SAMPLE_PHOTOS = 4_000  # to choose the ridge's penalty and the best epoch by, and to calibrate the scores
BATCHES_A_PRODUCT = 64
COLUMNS = {CLASSIFIER: TARGETS, RAW_TAGS: RAW}  # what each stage learns


def score_floor(plan: Plan, features: DataLoader) -> float:
    _, targets = _sample(plan, features, np.asarray)
    return ridge.choose_floor(targets[:, : features.classes])


def solve_classifiers(
    plan: Plan, views: Sequence[DataLoader], floor: float, encode: Encoder = np.asarray
) -> dict[str, Weights]:
    """The classifier of each stage that has targets. The views of a photo share its weight."""
    held_out, held_targets = _sample(plan, views[0], encode)
    guess, width = held_out.mean(0), held_out.shape[1]
    # Of the features, a column of ones and each stage's targets, with the features and the ones.
    products = np.zeros((width + 1 + held_targets.shape[1], width + 1), np.float32)
    parts = chain.from_iterable(_real_rows(read_epoch(view, "train", TARGETS, RAW), encode) for view in views)
    while some := list(islice(parts, BATCHES_A_PRODUCT)):
        inputs, targets = map(np.concatenate, zip(*some, strict=True))
        ones = np.ones((len(inputs), 1), np.float32)
        rows = np.hstack([inputs - guess, ones, ridge.scaled_log_odds(targets, floor)])
        products += rows.T @ rows[:, : width + 1]
    products = hvd.allreduce(products, op=hvd.Sum, name="products").numpy() / len(views)

    if hvd.rank():
        return hvd.broadcast_object(None)
    moments = ridge.Moments(plan.rows("train"), guess, products[width, :width], products[:width, :width])
    sums_and_truths = np.split(products[width + 1 :], len(COLUMNS)), np.hsplit(held_targets, len(COLUMNS))
    by_stage = {
        name: ridge.TargetSums(sums[:, width], sums[:, :width].T, truth, floor)
        for name, sums, truth in zip(COLUMNS, *sums_and_truths, strict=True)
        if name == CLASSIFIER or sums[:, width].any()
    }
    heads = ridge.fit_classifiers(
        moments, [*by_stage.values()], held_out, plan.classes.is_single, plan.rows("validation") > 0
    )
    return hvd.broadcast_object(dict(zip(by_stage, heads, strict=True)))


def _sample(plan: Plan, loader: DataLoader, encode: Encoder) -> tuple[np.ndarray, np.ndarray]:
    """The features and targets of some validation photos, or else training photos, the same on every rank."""
    split = "validation" if plan.rows("validation") else "train"
    most = -(-SAMPLE_PHOTOS // (loader.ranks * loader.steps(split)[1]))
    mine = list(_real_rows(islice(loader.batches(split, TARGETS, RAW), most), encode))
    inputs, targets = map(np.concatenate, zip(*chain(*hvd.allgather_object(mine)), strict=True))
    return inputs, targets


def _real_rows(batches: Iterator[Batch], encode: Encoder) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Features; and the stages' targets side by side, with 0 for what is unknown."""
    for batch in batches:
        if batch.is_real.any():
            targets = np.hstack([as_matrix(batch.rows[column]) for column in COLUMNS.values()])
            features = encode(batch.inputs[batch.is_real])
            yield features.astype(np.float32), np.maximum(targets, 0).astype(np.float32)
