"""Tag every photo in the lake with a model. A photo that it has tagged before costs nothing."""

from functools import partial
from typing import Any

import pyarrow.compute as pc

from tagmill.artifacts import require_extra
from tagmill.cli import submit
from tagmill.features.images.spec import IMAGES
from tagmill.features.training.launcher import machine_of
from tagmill.features.training.model import read_model
from tagmill.features.training.predictions import predict_partition
from tagmill.features.training.registry import find_model
from tagmill.features.training.snapshot import photo_keys
from tagmill.features.training.spec import PREDICTIONS
from tagmill.lake.queries import query_rows
from tagmill.lake.store import Lake
from tagmill.settings import Settings
from tagmill.spark.batches import cogroup
from tagmill.spark.gpus import unscheduled_gpus

PHOTOS_A_TASK = 20_000  # what a lost task costs

_COUNTS = """
    SELECT count(DISTINCT post_id) AS photos, count(*) FILTER (kept) AS labels,
        (SELECT count(*) FROM images ANTI JOIN predictions USING (post_id)) AS unreadable
    FROM predictions
"""


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    require_extra("predict")
    folder = find_model(lake, config.annotate.version)
    model, spark = read_model(folder), lake.spark.sparkContext
    photos = lake.scan(IMAGES, ["post_id", "image", "content", "error"])
    photos = photos.map(lambda rows: rows.filter(pc.field("error").is_null()).drop_columns("error"))
    parts = max(spark.defaultParallelism, lake.rows(IMAGES) // PHOTOS_A_TASK)
    pairs, tasks = cogroup(photos, lake.scan(PREDICTIONS), photo_keys, parts), spark.defaultParallelism
    if gpus := unscheduled_gpus(spark):
        pairs, tasks = pairs.coalesce(gpus), gpus
    tag = partial(predict_partition, str(folder), model, config.annotate.top, machine_of(spark, tasks))
    lake.replace(PREDICTIONS, pairs.flatMap(tag))
    [counts] = query_rows(lake.connect(), _COUNTS)
    return {"version": model.version, "stale": model.summary["stale"]} | counts


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    lines = ["Predictions: {labels:,} labels on {photos:,} photos, by model {version}".format(**details)]
    if details["unreadable"]:
        lines.append(f"  Photos that could not be read: {details['unreadable']:,}")
    return lines


if __name__ == "__main__":
    submit(__file__)
