"""The rows of `labels` with image evidence."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from tagmill.algorithms.bags import list_sizes, pair_keys
from tagmill.features.labels import weights as w
from tagmill.features.labels.inference import inferred
from tagmill.features.labels.labeller import Labeller
from tagmill.features.labels.pixels.evidence import PixelEvidence, PixelModel, TagEvidence
from tagmill.features.labels.pixels.photos import Photos
from tagmill.features.labels.spec import FINAL_REASONS, NOT_SHOWN, SHOWN, UNSURE, LabelSettings
from tagmill.features.labels.verdicts import NO_ID, LabelRows

LEAST_SCORE = 0.001  # for a target to get a row that no tag gave it
_FINAL = [w.CODES[reason] for reason in FINAL_REASONS]


@dataclass(frozen=True)
class PixelLabeller(Labeller):
    """For posts with a `vector`, where they have a photo. Its rows have `PixelEvidence`'s columns too."""

    target_of: np.ndarray  # by label, or -1
    targets: np.ndarray
    model: PixelModel
    unsure_rows: int  # for each photo, at most
    settings: LabelSettings

    def label_batch(self, posts: pa.Table) -> pa.Table:
        rows = LabelRows.join(self.method.rows(posts, self.catalogue))
        pictured = np.flatnonzero(posts["vector"].is_valid())
        if not len(pictured):
            return self._tabulate(self._finish([rows], posts), posts)
        photo_of = np.full(len(posts), NO_ID)
        photo_of[pictured] = np.arange(len(pictured))
        by_tags = TagEvidence.of(rows, list_sizes(posts["tag_ids"]), self.target_of)
        photos = Photos.of(posts.take(pictured), self.dimensions)
        seen = self.model.weigh(photos, TagEvidence(*(each[pictured] for each in by_tags)))

        scores, photo, target = seen.scores(), photo_of[rows.post], self.target_of[rows.label]
        is_pictured = (photo >= 0) & (target >= 0)
        is_used = is_pictured & ~np.isin(rows.reason, _FINAL)
        revised = revise(rows, is_used, scores[photo, target], self.settings)
        has_row = is_used | (is_pictured & w.is_kept(rows.reason))
        scores[photo[has_row], target[has_row]] = 0
        rows = self._finish([revised, self._missing(scores, pictured)], posts)
        return self._with_evidence(self._tabulate(rows, posts), rows, photo_of[rows.post], seen)

    @property
    def dimensions(self) -> int:
        return self.model.texts.vectors.shape[1]

    def without_photos(self, groups: np.ndarray) -> PixelLabeller:
        """With these groups of copies no longer among the look-alikes."""
        lookalikes = self.model.lookalikes.without(groups)
        return replace(self, model=replace(self.model, lookalikes=lookalikes))

    def _missing(self, scores: np.ndarray, pictured: np.ndarray) -> LabelRows:
        """The targets that no row has: the sure ones, and each photo's best few of the others."""
        is_sure = scores >= self.settings.inferred_threshold
        place = np.argsort(np.argsort(-scores, axis=1, kind="stable"), axis=1)
        is_stored = (is_sure | (place < self.unsure_rows)) & (scores >= LEAST_SCORE)
        photo, target = np.nonzero(is_stored & (self.settings.inferred_rows > 0))
        reason = np.where(is_sure[photo, target], w.CODES[SHOWN], w.CODES[UNSURE])
        via = np.full(len(photo), NO_ID, np.int32)
        return inferred(pictured[photo], self.targets[target], scores[photo, target], reason, via)

    def _with_evidence(
        self, table: pa.Table, rows: LabelRows, photo: np.ndarray, seen: PixelEvidence
    ) -> pa.Table:
        """`is_first` marks one row of each post and label that has evidence."""
        target = self.target_of[rows.label]
        is_blank = (photo < 0) | (target < 0)
        for name, values in seen._asdict().items():
            table = table.append_column(name, pa.array(values[photo, target], pa.float32(), mask=is_blank))
        is_first = np.zeros(len(photo), bool)
        is_first[np.unique(pair_keys(rows.post, rows.label), return_index=True)[1]] = True
        return table.append_column("is_first", pa.array(is_first & ~is_blank))


def revise(rows: LabelRows, is_used: np.ndarray, score: np.ndarray, settings: LabelSettings) -> LabelRows:
    """The rows with these scores where the photo counts. A verdict that holds keeps its reason."""
    was_kept = w.is_kept(rows.reason)
    is_kept = score >= np.where(rows.tag == NO_ID, settings.inferred_threshold, settings.threshold)
    reason = np.select(
        [~is_used | (is_kept == was_kept), is_kept, score < settings.threshold],
        [rows.reason, w.CODES[SHOWN], w.CODES[NOT_SHOWN]],
        w.CODES[UNSURE],
    )
    return rows._replace(score=np.where(is_used, score, rows.score), reason=reason)


def only_evidence(rows: pa.Table, schema: pa.Schema) -> pa.Table:
    """The rows of `pixel_evidence`, from rows of `labels`, which may lack its columns."""
    return rows.filter(rows["is_first"]) if "is_first" in rows.column_names else schema.empty_table()
