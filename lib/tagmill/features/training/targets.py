"""The training targets, for each photo and class."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_values
from tagmill.features.training.hierarchy import Hierarchy

UNKNOWN = -1.0
SINGLE_SHARE = 0.9  # of the photos must have one label, for the task to be taken as single
# The snapshot's columns of targets.
TARGETS = "targets"  # what is learned: a label's score, or UNKNOWN where there is no evidence
SHOWN = "shown"  # what is scored against: the scores of the labels in `dataset`, and else UNKNOWN
RAW = "raw"  # what the baseline learns: 1 where one of the owner's tags reads as the class, and else UNKNOWN


@dataclass(frozen=True)
class Classes:
    names: tuple[str, ...]
    is_single: bool
    parents: tuple[tuple[str, ...], ...] = ()  # of each: all the classes above it

    @property
    def hierarchy(self) -> Hierarchy:
        return Hierarchy(self.names, self.parents)

    def mentioning(self, labels: pa.Table) -> pa.Table:
        """The rows of `labels` that are about one of the classes."""
        return labels.filter(pc.is_in(labels["label"], pa.array(self.names)))


def encode_targets(dataset: pa.Table, labels: pa.Table | None, classes: Classes) -> dict[str, np.ndarray]:
    """A matrix of photos by classes for each column of targets.

    Labels that were not kept are evidence too: a dropped tag or a weak suggestion has its low score
    as the target. With one class a photo, they count only for a photo that has no label.
    """
    names = pa.array(classes.names)
    shown, dropped_scores, raw = np.full((3, len(dataset), len(names)), UNKNOWN, np.float32)
    bags = Bags.from_text(dataset["labels"], names)
    is_class = bags.ids >= 0
    shown[bags.rows[is_class], bags.ids[is_class]] = list_values(dataset["scores"])[is_class]
    if labels is not None:
        labels = labels.filter(pc.is_in(labels["post_id"], dataset["post_id"].combine_chunks()))
        photo = pc.index_in(labels["post_id"], dataset["post_id"].combine_chunks()).to_numpy()
        label = pc.index_in(labels["label"], names).to_numpy()
        # A kept label is in `shown` unless the dataset left it out, as when a copy refutes it.
        dropped = ~labels["kept"].to_numpy()
        np.maximum.at(
            dropped_scores, (photo[dropped], label[dropped]), labels["score"].fill_null(0).to_numpy()[dropped]
        )
        is_owners = pc.equal(labels["origin"], "owner").to_numpy()
        raw[photo[is_owners], label[is_owners]] = 1
    is_settled = classes.is_single & (shown != UNKNOWN).any(1, keepdims=True)
    targets = np.where((shown == UNKNOWN) & ~is_settled, dropped_scores, shown)
    return {TARGETS: targets, SHOWN: shown, RAW: raw}
