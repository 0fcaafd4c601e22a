"""The rows of `predictions`, made in Spark's tasks."""

from collections.abc import Callable, Iterator
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.training.devices import Machine, claim_device, has_gpu
from tagmill.features.training.metrics import probabilities
from tagmill.features.training.model import Model, read_model, read_weights
from tagmill.features.training.predictor import Predictor, label_rows, read_pixels
from tagmill.locations import locate
from tagmill.spark.gpus import given_gpus


def predict_partition(
    folder: str, model: Model, top: int, machine: Machine, pair: tuple[pa.Table, pa.Table | None]
) -> Iterator[pa.Table]:
    """Predictions for a partition's photos (post_id, image, content). Earlier ones are reused."""
    photos, earlier = pair
    if earlier is not None:
        yield (reused := reusable(photos, earlier, model, top))
        photos = photos.filter(pc.invert(pc.is_in(photos["post_id"], reused["post_id"].combine_chunks())))
    images = photos["image"].to_pylist()
    for places, pixels in read_pixels(images, model.side, lambda error: None, machine.threads):
        score = _scorer(folder, str(model.summary["trained_at"]), machine)
        yield label_rows(photos.take(places), model, score(pixels), top)


def reusable(photos: pa.Table, earlier: pa.Table, model: Model, top: int) -> pa.Table:
    """The earlier rows that are what the model would give again."""
    rows = earlier.filter(pc.field("version") == model.version).drop_columns("image")
    rows = rows.join(photos, ["post_id", "content"], join_type="inner", use_threads=False)
    enough = rows.filter(pc.field("rank") == min(top, len(model.classes)))["post_id"]
    rows = rows.filter(pc.is_in(rows["post_id"], enough.combine_chunks()))
    return rows.filter(pc.field("kept") | (pc.field("rank") <= top))


@lru_cache(maxsize=1)  # a Spark worker runs task after task; the time tells two models of one folder apart
def _scorer(folder: str, trained_at: str, machine: Machine) -> Callable[[np.ndarray], np.ndarray]:
    """TensorFlow on a GPU, as it has CUDA's libraries for training. Else ONNX Runtime."""
    from pyspark import TaskContext

    task, model = TaskContext.get(), read_model(locate(folder))
    assert task is not None
    weights = read_weights(locate(folder), model)
    if machine.gpu_for(given_gpus(), task.partitionId()):
        claim_device(machine, given_gpus(), task.partitionId())
        if has_gpu():
            from tagmill.features.training.resnet import Network, compiled

            logits = compiled(Network(weights, "float32").logits)
            return lambda pixels: probabilities(logits(pixels), model.is_single)
    return Predictor(model, weights, machine.threads).score_pixels
