"""The steps from screened photos to the rows of `dataset`, and the shuffles between them."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags
from tagmill.features.dataset import quotas, splits
from tagmill.features.dataset.copy_labels import add_votes, merge_labels
from tagmill.features.dataset.filters import is_included, with_columns
from tagmill.features.dataset.spec import SPLIT_NAMES, DatasetSettings
from tagmill.spark.batches import Batches, Key, cached, cogroup, repartition, sum_with
from tagmill.spark.joins import by_post

_VOTES = pa.schema({"post_id": "string", "label": "int32", "score": "float32", "vote": "int8"})


@contextmanager
def choose(
    photos: Batches,
    votes: Batches,
    classes: pa.Array,
    settings: DatasetSettings,
    per_owner: int,
    parts: int,
) -> Iterator[Batches]:
    """The rows of `dataset`, with each photo's `previous_split`. They are cached until the block ends."""
    shares = np.array([1 - settings.validation - settings.test, settings.validation, settings.test])

    def count(photos: Batches) -> np.ndarray:
        return sum_with(photos, quotas.count_classes, len(classes), lambda: np.zeros(len(classes), int))

    photos = cogroup(photos, votes, by_post, parts).map(
        lambda pair: add_votes(pair[0], pair[1] or _VOTES.empty_table())
    )
    photos = repartition(photos, _by("unit"), parts).map(partial(splits.assign_splits, shares=shares))
    with cached(repartition(photos, _by("group"), parts).map(merge_labels).map(splits.drop_copies)) as photos:
        if moves := _moves_to_empty_splits(photos, shares, parts):
            photos = photos.map(partial(splits.move_units, moves=moves))
        if per_owner:
            cap = partial(quotas.cap_owners, counts=count(photos), most=per_owner)
            photos = repartition(photos, _by("owner"), parts).map(cap)
        if limit := quotas.class_limit(count(photos), settings.per_class, settings.balance):
            photos = photos.map(partial(quotas.shortlist, limit=limit))
            # Classes share photos, so one task fills them all. It sees only the shortlists.
            listed = repartition(photos.map(lambda rows: rows.filter(is_included(rows))), _by("key"), 1)
            filled = listed.map(partial(quotas.fill_classes, limit=limit, shares=shares))
            photos = photos.map(lambda rows: rows.filter(~is_included(rows))).union(filled)
        with cached(photos.map(partial(_ids_to_names, classes=classes))) as rows:
            yield rows


def split_history(rows: pa.Table) -> pa.Table:
    """The rows of the `splits` table."""
    split = pc.coalesce(rows["previous_split"], rows["split"])
    return pa.table({"post_id": rows["post_id"], "split": split}).drop_null()


def _moves_to_empty_splits(photos: Batches, shares: np.ndarray, parts: int) -> dict[int, int]:
    counts = photos.map(splits.count_splits).fold(np.zeros(len(SPLIT_NAMES), int), np.add)
    if not counts.any() or counts[shares > 0].all():
        return {}
    units = repartition(photos, _by("unit"), parts).flatMap(splits.smallest_units).collect()
    return splits.fill_empty_splits(units, shares)


def _by(column: str) -> Key:
    return lambda rows: rows[column].to_numpy()


def _ids_to_names(photos: pa.Table, classes: pa.Array) -> pa.Table:
    shown, dropped = (Bags.from_arrow(photos[name]) for name in ("labels", "dropped_labels"))
    return with_columns(
        photos,
        split=pa.array(SPLIT_NAMES).take(pa.array(photos["split_id"].to_numpy(), mask=~is_included(photos))),
        labels=shown.to_arrow(classes.take(shown.ids)),
        dropped_labels=dropped.to_arrow(classes.take(dropped.ids)),
    )
