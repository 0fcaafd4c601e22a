"""The training set as the lake's tables give it now, before anything is stored."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa

from tagmill.features.dataset.classes import as_fair_classes, class_rows, count_outcomes, fair_classes
from tagmill.features.dataset.copy_labels import LABEL_COLUMNS, read_votes
from tagmill.features.dataset.filters import scan_photos, screen
from tagmill.features.dataset.quotas import OwnerRules
from tagmill.features.dataset.selection import choose
from tagmill.features.dataset.spec import DatasetSettings
from tagmill.features.labels.spec import CLASSES, LABELS
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.spark.batches import Batches, count_tasks


@contextmanager
def choose_photos(lake: Lake, settings: DatasetSettings) -> Iterator[tuple[Batches, list[dict[str, Any]]]]:
    """The rows of `dataset`, which are cached until the block ends, and those of `dataset_classes`."""
    parts = count_tasks(lake.rows(POSTS), lake.spark.sparkContext.defaultParallelism)
    names, labels = lake.load(CLASSES)["label"].to_pylist(), lake.scan(LABELS, LABEL_COLUMNS)
    if not names:
        names, labels = fair_classes(lake, settings), labels.map(as_fair_classes)
    classes = pa.array(names, pa.string())

    rules = OwnerRules.of(lake, settings)
    photos = scan_photos(lake, parts).map(partial(screen, settings=settings, owners_together=rules.together))
    votes = labels.map(partial(read_votes, classes=classes, min_score=settings.min_score))
    with choose(photos, votes, classes, settings, rules.cap, parts) as rows:
        outcomes = rows.map(count_outcomes).fold(Counter(), Counter.__add__)
        yield rows, class_rows(names, outcomes, settings.per_class)
