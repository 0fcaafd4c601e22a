"""A stage of training: checkpointed epochs, until time is up or the validation loss stops falling."""

import json
import math
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import horovod.tensorflow as hvd
import numpy as np
from numpy.typing import ArrayLike

from tagmill.errors import InputError
from tagmill.features.training.batches import Batch, DataLoader
from tagmill.features.training.hierarchy import Hierarchy
from tagmill.features.training.optimiser import Trainer, scheduled_rate
from tagmill.features.training.snapshot import as_matrix
from tagmill.features.training.targets import RAW, SHOWN, UNKNOWN
from tagmill.features.training.weights import Weights, pack_arrays, read_arrays
from tagmill.locations import write_whole

_last_logged = -math.inf


@dataclass(frozen=True)
class Stage:
    name: str
    loader: DataLoader
    targets: str
    epochs: int
    rate: float
    hierarchy: Hierarchy
    seconds: float = math.inf  # the time that its epochs may take


@dataclass
class Progress:
    """With the trainer's state, all that a checkpoint holds."""

    best: Weights
    best_epoch: int = 0  # 0 where no epoch beat the weights that the stage began with
    best_loss: float = math.inf
    epochs: list[dict[str, Any]] = field(default_factory=list)
    resumed: int = 0

    def stalled(self) -> int:
        """Epochs since the one with the least loss. Fine-tuning often begins worse than its first weights."""
        losses = [epoch.get("validation_loss", 0) for epoch in self.epochs]
        return int(np.argmin(losses[::-1])) if losses else 0

    @property
    def seconds(self) -> float:
        return sum(epoch["seconds"] for epoch in self.epochs)

    def rows(self) -> list[dict[str, Any]]:
        return [epoch | {"kept": epoch["epoch"] == self.best_epoch} for epoch in self.epochs]


def run_stage(stage: Stage, trainer: Trainer, checkpoint: Path) -> Progress:
    """Carry on from the checkpoint, if there is one. An epoch must beat the first weights to be kept."""
    has_validation = any(shard.split == "validation" for shard in stage.loader.shards)
    if sum_over_ranks(checkpoint.exists()):  # rank 0 writes none until every rank has looked
        progress = _resume(trainer, checkpoint)
    else:
        progress = Progress(_weights(trainer))
        if has_validation:
            progress.best_loss = _validate(stage, trainer)["validation_loss"]
    patience = stage.loader.settings.patience
    while (done := len(progress.epochs)) < stage.epochs and progress.stalled() < patience:
        if progress.seconds >= stage.seconds:
            break
        start = time.perf_counter()
        row: dict[str, Any] = {"stage": stage.name, "epoch": done + 1}
        row |= _train_epoch(stage, trainer, done, deadline=start + stage.seconds - progress.seconds)
        with trainer.averaged():
            row |= _validate(stage, trainer) if has_validation else {}
            if (loss := row.get("validation_loss", -math.inf)) <= progress.best_loss:
                progress.best, progress.best_epoch, progress.best_loss = _weights(trainer), done + 1, loss
        # Every rank must go by the same clock, or some would begin an epoch that the others do not.
        progress.epochs.append(row | {"seconds": max(hvd.allgather_object(time.perf_counter() - start))})
        if hvd.rank() == 0:
            _save(trainer, progress, checkpoint)
        checked = f", validation loss {loss:.3f}" if has_validation else ""
        log_progress(f"{stage.name}: epoch {done + 1}, loss {row['training_loss']:.3f}{checked}")
    return progress


def read_epoch(loader: DataLoader, split: str, *columns: str, epoch: int | None = None) -> Iterator[Batch]:
    """The loader's batches. Afterwards every rank fails, unless together they saw each photo once."""
    seen = np.zeros(2, np.int64)
    for batch in loader.batches(split, *columns, epoch=epoch):
        keys = batch.rows.get("key", np.zeros(0, np.int64))
        seen += len(keys), keys.sum()
        yield batch
    loader.check(split, *sum_over_ranks(seen).tolist())


def sum_over_ranks(values: ArrayLike) -> np.ndarray:
    array = np.asarray(values)
    wide = array.astype(np.float64 if array.dtype.kind == "f" else np.int64)
    return hvd.allreduce(wide, op=hvd.Sum, name=f"total_{wide.dtype}_{wide.size}").numpy()


def log_progress(line: str, every: float = 2.0) -> None:
    """Rank 0's progress, at most a line `every` seconds."""
    global _last_logged
    if hvd.rank() == 0 and time.monotonic() - _last_logged >= every:
        _last_logged = time.monotonic()
        print(f"  {line}", flush=True)


def _train_epoch(stage: Stage, trainer: Trainer, epoch: int, deadline: float) -> dict[str, Any]:
    loader, (steps, _) = stage.loader, stage.loader.steps("train")
    losses, photos = 0.0, 0
    for step, batch in enumerate(read_epoch(loader, "train", stage.targets, epoch=epoch)):
        rate = scheduled_rate(stage.rate, loader.ranks, epoch * steps + step, stage.epochs * steps)
        losses += trainer.step(*batch[:3], np.array(rate, np.float32))
        photos += batch.is_real.sum()
        log_progress(f"{stage.name}: epoch {epoch + 1}, step {step + 1:,} of {steps:,}", every=30)
        if step + 1 < steps and math.isfinite(deadline) and sum_over_ranks(time.perf_counter() > deadline):
            break
    loss, photos = sum_over_ranks([float(losses), photos]).tolist()
    if not math.isfinite(loss):
        raise InputError(
            f"The loss of the {stage.name} stage overflowed. Lower train.rate or train.head_rate."
        )
    return {"photos": int(photos), "steps": step + 1, "rate": rate, "training_loss": loss / photos}


def _validate(stage: Stage, trainer: Trainer) -> dict[str, float]:
    truth = RAW if stage.targets == RAW else SHOWN
    sums = np.zeros(3)
    for batch in read_epoch(stage.loader, "validation", stage.targets, truth):
        if batch.is_real.any():
            loss, logits = trainer.evaluate(*batch[:3])
            has = as_matrix(batch.rows[truth]) != UNKNOWN
            is_right = stage.hierarchy.is_best_right(logits.numpy()[batch.is_real], has)
            sums += float(loss), is_right.sum(), len(is_right)
    loss, right, photos = sum_over_ranks(sums).tolist()
    return {"validation_loss": loss / photos, "validation_accuracy": right / photos}


def _weights(trainer: Trainer) -> Weights:
    return {name: variable.numpy() for name, variable in trainer.variables.items()}


def _save(trainer: Trainer, progress: Progress, checkpoint: Path) -> None:
    history = json.dumps([progress.best_epoch, progress.best_loss, progress.epochs]).encode()
    arrays = trainer.state() | {f"best.{name}": array for name, array in progress.best.items()}
    write_whole(checkpoint, pack_arrays(arrays | {"history": np.frombuffer(history, np.uint8)}))


def _resume(trainer: Trainer, checkpoint: Path) -> Progress:
    arrays = read_arrays(checkpoint)
    trainer.restore(arrays)
    best_epoch, best_loss, epochs = json.loads(arrays["history"].tobytes())
    best = {name: arrays[f"best.{name}"] for name in trainer.variables}
    return Progress(best, best_epoch, best_loss, epochs, resumed=len(epochs))
