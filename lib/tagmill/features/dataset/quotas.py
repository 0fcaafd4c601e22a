"""The caps on an owner's photos and on a class's."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagmill.algorithms.bags import Bags, list_values, pair_keys
from tagmill.features.dataset.filters import is_included, leave_out
from tagmill.features.dataset.spec import ENOUGH, OWNER_CAP, DatasetSettings
from tagmill.features.dataset.windows import rank_within
from tagmill.lake.store import Lake

FEWEST_OWNERS = 5  # with fewer, validation and test would take half of the owners or more
PER_OWNER = 20  # McParlane's cap


class OwnerRules(NamedTuple):
    """These suit a crowd's photos, and not one person's or one family's."""

    cap: int  # an owner's photos, at most; 0 for any number
    together: bool  # whether they share a split

    @staticmethod
    def of(lake: Lake, settings: DatasetSettings) -> "OwnerRules":
        # Photos without an owner count as one owner's, as they may be one person's folder.
        query = "SELECT count(*) FROM (SELECT DISTINCT user_id FROM posts WHERE image IS NOT NULL)"
        [(owners,)] = lake.connect().sql(query).fetchall()
        cap, together, has_many = settings.per_owner, settings.owners_together, owners >= FEWEST_OWNERS
        if cap == "auto":
            cap = PER_OWNER if has_many else 0
        return OwnerRules(cap, has_many if together == "auto" else together)


def count_classes(photos: pa.Table, classes: int) -> np.ndarray:
    """The photos of each class that are still in."""
    return np.bincount(list_values(photos["labels"].filter(is_included(photos))), minlength=classes)


def cap_owners(photos: pa.Table, counts: np.ndarray, most: int) -> pa.Table:
    """Keep `most` of each owner's photos: round-robin over the classes. Partition by owner first."""
    rows = np.flatnonzero(is_included(photos))
    left = photos.take(rows)
    labels, owner, key = Bags.from_arrow(left["labels"]), left["owner"].to_numpy(), left["key"].to_numpy()
    # A photo goes by its rarest class, which needs it most.
    is_rarest = rank_within(labels.rows, counts[labels.ids], labels.ids) == 0
    label, score = labels.ids[is_rarest], list_values(left["scores"])[is_rarest]
    rank = rank_within(pair_keys(np.unique(owner, return_inverse=True)[1], label), -score, key)
    is_over = np.zeros(len(photos), bool)
    is_over[rows] = rank_within(owner, rank, counts[label], -score, key) >= most
    return leave_out(photos, is_over, OWNER_CAP)


def class_limit(counts: np.ndarray, per_class: int, balance: float) -> int:
    """The photos that a class may have, or 0 where no class has more than that."""
    limit = per_class or (int(balance * np.median(counts[counts > 0])) if counts.any() else 0)
    return limit if limit < counts.max(initial=0) else 0


def shortlist(photos: pa.Table, limit: int) -> pa.Table:
    """Leave out the photos that are among no class's best. It is safe to do on each partition first."""
    rows, labels, rank = _rank_labels(photos)
    is_listed = np.zeros(len(photos), bool)
    is_listed[rows[labels.rows[rank < limit]]] = True
    return leave_out(photos, ~is_listed, ENOUGH)


def fill_classes(photos: pa.Table, limit: int, shares: np.ndarray) -> pa.Table:
    """Keep the surest `limit` photos of each class, from each split by its share as far as it has them.

    A photo keeps all its labels, but takes no place from the surer photos of its other classes.
    """
    rows, labels, rank = _rank_labels(photos)
    split_id = photos["split_id"].to_numpy()[rows][labels.rows]
    position = (rank + 0.5) / np.maximum(shares, 1e-9)[split_id]
    is_chosen = np.zeros(len(photos), bool)
    is_chosen[rows[labels.rows[rank_within(labels.ids, position, split_id) < limit]]] = True
    return leave_out(photos, ~is_chosen, ENOUGH)


def _rank_labels(photos: pa.Table) -> tuple[np.ndarray, Bags, np.ndarray]:
    """The rows that are still in, their labels, and each label's rank in its class and split."""
    rows = np.flatnonzero(is_included(photos))
    left = photos.select(["labels", "scores", "split_id", "key"]).take(rows)
    labels = Bags.from_arrow(left["labels"])
    split_id, key = (left[name].to_numpy()[labels.rows] for name in ("split_id", "key"))
    return rows, labels, rank_within(pair_keys(labels.ids, split_id), -list_values(left["scores"]), key)
