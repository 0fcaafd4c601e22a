"""Fits the image evidence to a bounded sample of tagged photos, and writes `labels` with it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np
import pyarrow as pa

from tagmill.algorithms.bags import list_sizes
from tagmill.errors import InputError
from tagmill.features.images.spec import IMAGES
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.classes import Naming
from tagmill.features.labels.evidence import Evidence
from tagmill.features.labels.fit import TARGET_POSTS, most_used, worth_inferring
from tagmill.features.labels.labeller import Labeller
from tagmill.features.labels.pixels.evidence import PixelModel, TagEvidence
from tagmill.features.labels.pixels.photos import (
    IMAGE_COLUMNS,
    PACKED,
    Photos,
    count_labels,
    draw_sample,
    pack,
    worth_labelling,
)
from tagmill.features.labels.pixels.scores import PixelLabeller, only_evidence
from tagmill.features.labels.pixels.texts import Texts
from tagmill.features.labels.spec import LABELS, PIXEL_EVIDENCE
from tagmill.features.labels.verdicts import NO_ID, LabelRows
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.settings import Settings
from tagmill.spark.batches import Batches, cached, count_tasks, map_with, sum_with
from tagmill.spark.joins import left_join
from tagmill.text.user_lists import WantedClass
from tagmill.vision.siglip import Siglip, has_vision, load_siglip

UNSURE_ROWS = 15  # for each photo
PHOTOS_A_TASK = 100_000  # with their embeddings, about 150 MB


def label_with_pixels(
    lake: Lake,
    config: Settings,
    tagged: Batches,
    schema: pa.Schema,
    by_tags: Labeller,
    evidence: Evidence,
    naming: Naming,
    label: Callable[[Batches, Labeller], Batches],
) -> bool:
    """Write `labels` and `pixel_evidence`, unless there is no embedding or no label to look for."""
    if not (name := find_image_model(lake)):
        return False
    model = _load_model(name)
    with cached(_with_photos(lake, tagged, schema)) as posts:
        if not (labeller := fit_pixels(posts, lake.rows(IMAGES), by_tags, evidence, naming, model, config)):
            return False
        with cached(label(posts, labeller)) as rows:
            lake.replace(PIXEL_EVIDENCE, rows.map(partial(only_evidence, schema=PIXEL_EVIDENCE.arrow)))
            lake.replace(LABELS, rows)
    return True


def fit_pixels(
    posts: Batches,
    photo_count: int,
    by_tags: Labeller,
    evidence: Evidence,
    naming: Naming,
    model: Siglip,
    config: Settings,
) -> PixelLabeller | None:
    """A labeller that uses the photos too, or None where there is no label to look for."""
    catalogue, labels = by_tags.catalogue, len(by_tags.catalogue.names)
    labels_of_tag = catalogue.of_tag.keep(evidence.total() > 0).translate(catalogue.broadened())
    counts = sum_with(posts, count_labels, (labels_of_tag, labels), lambda: np.zeros(labels + 1, int))
    targets = _choose_targets(catalogue, evidence, counts[:-1], config.pixels.labels)
    if not len(targets):
        return None
    target_of = np.full(labels, NO_ID, np.int32)
    target_of[targets] = np.arange(len(targets))
    classes, names = {wanted.label: wanted for wanted in naming.classes}, catalogue.names.take(targets)
    wanted = [classes.get(name, WantedClass(name, [], [])) for name in names.to_pylist()]
    texts = Texts.of(wanted, naming, model, config.pixels.prompt)

    # Half of the sample is drawn evenly, and half is shared out among the targets.
    half, most = config.pixels.known_photos / 2, max(counts[-1], 1)
    least = 1.0 if most <= 2 * half else half / most
    plan = labels_of_tag.restrict(targets), half / len(targets) / np.maximum(counts[targets], 1), least
    known = pa.concat_tables(map_with(posts, draw_sample, plan).collect()).sort_by("post_id")

    rows = LabelRows.join(by_tags.method.rows(known, catalogue))
    tags = TagEvidence.of(rows, list_sizes(known["tag_ids"]), target_of)
    fitted = PixelModel.fit(texts, Photos.of(known, texts.vectors.shape[1]), tags, catalogue.has_classes)
    unsure_rows = min(UNSURE_ROWS, config.labels.most_unsure // photo_count)
    inherited = catalogue, by_tags.method, by_tags.corrections
    return PixelLabeller(*inherited, target_of, targets, fitted, unsure_rows, config.labels)


def _choose_targets(catalogue: Catalogue, evidence: Evidence, photos: np.ndarray, most: int) -> np.ndarray:
    """Every class, even one that no tag gives; without classes, the most used labels that can be seen."""
    is_wanted = worth_inferring(catalogue, evidence)
    if catalogue.has_classes:
        return np.flatnonzero(is_wanted).astype(np.int32)
    return most_used(photos * is_wanted, TARGET_POSTS)[:most]


def find_image_model(lake: Lake) -> str:
    """The name of the model that embedded the lake's photos; empty if none did."""
    query = "SELECT min(model) FROM images SEMI JOIN posts USING (post_id)"
    return lake.connect().sql(query).fetchall()[0][0] or ""


def _load_model(name: str) -> Siglip:
    if not has_vision():
        raise InputError(
            "Using the lake's photos needs the [vision] extra. In tagmill's checkout, run `make install`; "
            "or judge by the tags alone, with --set pixels.use=false."
        )
    return load_siglip(name)


def _with_photos(lake: Lake, tagged: Batches, schema: pa.Schema) -> Batches:
    """The `tagged` posts, which have this schema, and those that have only a photo."""
    cores = lake.spark.sparkContext.defaultParallelism
    parts = max(count_tasks(lake.rows(POSTS), cores), -(-lake.rows(IMAGES) // PHOTOS_A_TASK))
    posts = left_join(lake.scan(POSTS, ["post_id", "user_id"]), tagged, schema, parts)
    return left_join(posts, lake.scan(IMAGES, IMAGE_COLUMNS).map(pack), PACKED, parts).map(worth_labelling)
