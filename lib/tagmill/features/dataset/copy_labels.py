"""One set of labels for a photo and its near-copies.

A copy that has no label for a class has no vote, as an absent tag is unknown. Only the votes with the highest
priority count: corrections, then the crowd, then the user's lists and exclusions, then the evidence. Among
those the majority decides, and a tie drops the label.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_values, pair_keys
from tagmill.features.crowd.spec import VOTED
from tagmill.features.dataset.filters import leave_out, with_columns
from tagmill.features.dataset.spec import NO_CLASS, WRONG_TAG
from tagmill.features.dataset.windows import least_within, rank_within
from tagmill.features.labels.spec import CORRECTED, EXCLUDED, KEEP_LIST, NOT_SHOWN

LABEL_COLUMNS = ["post_id", "label", "origin", "score", "kept", "reason"]
# Any other reason has priority 1 if the label is kept, and else 0: it is about the tag, not the photo.
PRIORITY = {CORRECTED: 4, VOTED: 3, KEEP_LIST: 2, EXCLUDED: 2, NOT_SHOWN: 1}


def read_votes(labels: pa.Table, classes: pa.Array, min_score: float) -> pa.Table:
    """The rows of `labels` about a class. `vote` is their priority, and negative for a dropped label."""
    has_vote = pc.field("kept") | (pc.field("origin") != "inferred")
    labels = labels.filter(has_vote & pc.field("label").isin(classes))
    listed = pc.index_in(labels["reason"], pa.array(PRIORITY)).fill_null(-1).to_numpy()
    priority = np.array([*PRIORITY.values(), 0], np.int8)[listed]
    score = labels["score"].to_numpy()
    vote = np.where(labels["kept"], np.maximum(priority, 1) * (score >= min_score), -priority)
    label = pc.index_in(labels["label"], classes)
    return pa.table(
        {"post_id": labels["post_id"], "label": label, "score": score.astype(np.float32), "vote": vote}
    )


def add_votes(photos: pa.Table, votes: pa.Table) -> pa.Table:
    """Each photo's votes as lists, one for each class. Of two for a class, the stronger counts."""
    votes = votes.append_column("row", pc.index_in(votes["post_id"], photos["post_id"])).drop_null()
    row, label, score, vote = (votes[name].to_numpy() for name in ("row", "label", "score", "vote"))
    best = np.flatnonzero(rank_within(pair_keys(row, label), -np.abs(vote), -vote, -score) == 0)
    best = best[np.argsort(row[best], kind="stable")]
    bags = Bags.of_sizes(np.bincount(row[best], minlength=len(photos)), label[best])
    return with_columns(
        photos, labels=bags.to_arrow(), scores=bags.to_arrow(score[best]), votes=bags.to_arrow(vote[best])
    )


def merge_labels(photos: pa.Table) -> pa.Table:
    """Give each photo its group's `labels`, `scores` and `dropped_labels`. Partition by group first."""
    groups, group = np.unique(photos["group"].to_numpy(), return_inverse=True)
    voted, vote = Bags.from_arrow(photos["labels"]), list_values(photos["votes"])
    pairs, pair = np.unique(pair_keys(group[voted.rows], voted.ids), return_inverse=True)
    is_counted = np.abs(vote) == -least_within(pair, -np.abs(vote))
    is_shown = np.bincount(pair, np.sign(vote) * is_counted, len(pairs)) > 0
    score = np.zeros(len(pairs), np.float32)
    np.maximum.at(score, pair, list_values(photos["scores"]) * (vote > 0))

    def lists(wanted: np.ndarray, values: np.ndarray) -> pa.Array:
        order = np.lexsort((-score, pairs >> 32))
        order = order[wanted[order]]
        bags = Bags.of_sizes(np.bincount(pairs[order] >> 32, minlength=len(groups)), order)
        return bags.to_arrow(values[order]).take(group)

    label = pairs.astype(np.int32)
    photos = with_columns(
        photos.drop_columns("votes"),
        labels=lists(is_shown, label),
        scores=lists(is_shown, score),
        dropped_labels=lists(~is_shown, label),
    )
    none_shown, none_dropped = (
        pc.equal(pc.list_value_length(photos[name]), 0) for name in ("labels", "dropped_labels")
    )
    return leave_out(photos, none_shown, pc.if_else(none_dropped, NO_CLASS, WRONG_TAG))
