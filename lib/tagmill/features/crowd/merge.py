"""One ballot for each voter and post. Merging only adds, so neither order nor repeats matter."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_sizes, pair_keys
from tagmill.readers.ballots import LISTS, SCHEMA


def merge_ballots(rows: pa.Table) -> pa.Table:
    """A voter's rows for a post become one: all their ticks and offers, and the highest trust."""
    rows = rows.combine_chunks()
    posts, voters = (_codes(rows[name]) for name in ("post_id", "voter_id"))
    order = np.argsort(keys := pair_keys(posts, voters), kind="stable")
    starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
    if len(starts) == len(rows) and [rows[name].null_count for name in LISTS] == [0, *[len(rows)] * 3]:
        return rows  # one row a ballot, with ticks alone: nothing to join or to complete
    groups = Bags.of_sizes(np.diff(starts, append=len(rows)), order)

    tags = pa.chunked_array([pc.list_flatten(rows[name]).unique() for name in LISTS]).unique().sort()
    ticked, offered, expected, typed = (groups.translate(Bags.from_text(rows[name], tags)) for name in LISTS)
    if len(offered.ids):  # a tag that a voter wrote in was theirs to tick
        own = ticked.keep(np.repeat(offered.sizes > 0, ticked.sizes))
        halves = np.arange(2 * len(own)).reshape(2, -1).T.ravel()
        offered = Bags.of_sizes(np.full(len(own), 2), halves).translate(Bags.join([offered, own]))
    trust = np.fmax.reduceat(rows["trust"].to_numpy()[order], starts)
    return pa.table(
        [
            *rows.select(["post_id", "voter_id"]).take(order[starts]).columns,
            ticked.to_arrow(tags.take(ticked.ids)),
            *(_null_if_empty(bags, tags) for bags in (offered, expected)),
            pa.array(trust, from_pandas=True),
            _null_if_empty(typed, tags),
        ],
        SCHEMA,
    )


def extent(ballots: pa.Table) -> np.ndarray:
    """Ballots, ticks, and other totals of which one at least grows when a merge adds anything."""
    trust = ballots["trust"].drop_null().to_numpy()
    sizes = [list_sizes(ballots[name]).sum() for name in LISTS]
    return np.array([len(ballots), *sizes, len(trust), np.rint(trust * 1e9).sum()], np.int64)


def as_votes(ballots: pa.Table) -> pa.Table:
    """A row for each tick."""
    ticked = ballots["ticked"].combine_chunks()
    rows = ballots.select(["post_id", "voter_id", "trust"]).take(pc.list_parent_indices(ticked))
    return rows.append_column("tag", ticked.flatten())


def _codes(text: pa.ChunkedArray) -> np.ndarray:
    return text.combine_chunks().dictionary_encode().indices.to_numpy()


def _null_if_empty(bags: Bags, tags: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(
        bags.offsets.astype(np.int32), tags.take(bags.ids), mask=pa.array(bags.sizes == 0)
    )
