"""A voter is an id and its source. One string stands for both while the votes are merged and scored."""

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.readers.ballots import PLAIN

_SEPARATOR = "\x1f"


def voter_keys(ballots: pa.Table) -> pa.ChunkedArray:
    """A ballot without a source counts as a plain table's."""
    return pc.binary_join_element_wise(ballots["voter_id"], ballots["source"].fill_null(PLAIN), _SEPARATOR)


def split_keys(keys: pa.Array) -> dict[str, pa.Array]:
    parts = pc.split_pattern(keys, _SEPARATOR, max_splits=1, reverse=True)
    return {"voter_id": pc.list_element(parts, 0), "source": pc.list_element(parts, 1)}
