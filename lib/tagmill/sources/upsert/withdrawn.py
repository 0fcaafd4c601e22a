"""Posts that turned private. The lake keeps a hash of each and when it turned, to keep older versions out."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.batches import hash_text
from tagmill.sources.versions import STORED, are_marks


@dataclass(frozen=True)
class Withdrawn:
    """By a post's hash: its `updated_at` in microseconds, if it had one, and the time of its file."""

    since: Mapping[str, tuple[int | None, float]]

    def covers(self, versions: pa.Table) -> np.ndarray:
        """Which of the input's public versions are no newer than their post's withdrawal."""
        covered = np.zeros(len(versions), bool)
        if not self.since or not len(versions):
            return covered
        keys = _keys(versions)
        listed = np.isin(keys, np.array(list(map(int, self.since)), keys.dtype))
        rows = np.flatnonzero(listed & ~are_marks(versions) & (versions["task"].to_numpy() != STORED))
        for row, (updated, modified) in zip(rows, _times(versions.take(rows)), strict=True):
            updated_then, modified_then = self.since[str(keys[row])]
            if updated is None or updated_then is None or updated == updated_then:
                covered[row] = modified <= modified_then
            else:
                covered[row] = updated < updated_then
        return covered

    def including(self, marks: pa.Table) -> "Withdrawn":
        since = dict(self.since)
        for key, (updated, modified) in zip(map(str, _keys(marks)), _times(marks), strict=True):
            updated_then, modified_then = since.get(key, (None, modified))
            known = [time for time in (updated, updated_then) if time is not None]
            since[key] = (max(known, default=None), max(modified, modified_then))
        return Withdrawn(since)


def _keys(versions: pa.Table) -> np.ndarray:
    return hash_text(
        pc.binary_join_element_wise(versions["source"].fill_null(""), versions["post_id"], "\x1f")
    )


def _times(versions: pa.Table) -> list[tuple[int | None, float]]:
    updated = versions["updated_at"].cast(pa.int64())
    return list(zip(updated.to_pylist(), versions["modified"].to_pylist(), strict=True))
