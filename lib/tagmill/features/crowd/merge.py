"""One ballot for each voter and post. The newest counts, and rows of one time, or of none, add up."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_sizes, pair_keys
from tagmill.features.crowd.voter_keys import voter_keys
from tagmill.readers.ballots import LISTS, SCHEMA

NO_TIME = np.iinfo(np.int64).min  # older than any


def merge_ballots(rows: pa.Table) -> pa.Table:
    """A voter's rows for a post become one: their ticks and offers, the highest trust and the newest time."""
    rows = rows.combine_chunks()
    posts = _codes(rows["post_id"])
    if 0 < rows["source"].null_count < len(rows):
        rows = _with_sources(rows, posts)
    keys = pair_keys(posts, _codes(voter_keys(rows)))
    if rows["voted_at"].null_count < len(rows):
        rows, keys = _without_replaced(rows, keys)
    order = np.argsort(keys, kind="stable")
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
    newest = np.maximum.reduceat(_times(rows)[order], starts)
    return pa.table(
        [
            *rows.select(["post_id", "voter_id"]).take(order[starts]).columns,
            ticked.to_arrow(tags.take(ticked.ids)),
            *(_null_if_empty(bags, tags) for bags in (offered, expected)),
            pa.array(trust, from_pandas=True),
            _null_if_empty(typed, tags),
            rows["source"].take(order[starts]),
            pa.array(newest, SCHEMA.field("voted_at").type, mask=newest == NO_TIME),
        ],
        SCHEMA,
    )


def _with_sources(rows: pa.Table, posts: np.ndarray) -> pa.Table:
    """A ballot that was stored without a source takes that of its file, when the file is read again."""
    keys, is_known = pa.array(pair_keys(posts, _codes(rows["voter_id"]))), rows["source"].chunk(0).is_valid()
    theirs = rows["source"].filter(is_known).take(pc.index_in(keys, keys.filter(is_known)))
    return rows.set_column(SCHEMA.get_field_index("source"), "source", pc.coalesce(rows["source"], theirs))


def _without_replaced(rows: pa.Table, keys: np.ndarray) -> tuple[pa.Table, np.ndarray]:
    """A newer row replaces the ticks of the tags that it offers. One that lists no offers replaces all."""
    times, is_listed = _times(rows), list_sizes(rows["offered"]) > 0
    is_left = times >= _newest(keys, keys[~is_listed], times[~is_listed])
    rows, keys, times = rows.filter(is_left).combine_chunks(), keys[is_left], times[is_left]

    ballots = np.unique(keys, return_inverse=True)[1]
    tags = pa.chunked_array([pc.list_flatten(rows[name]).unique() for name in ("ticked", "offered")]).unique()
    ticked, offered = (Bags.from_text(rows[name], tags) for name in ("ticked", "offered"))
    ticks, offers = (pair_keys(ballots[bags.rows], bags.ids) for bags in (ticked, offered))
    ticked = ticked.keep(times[ticked.rows] >= _newest(ticks, offers, times[offered.rows]))
    column = ticked.to_arrow(tags.take(ticked.ids)).cast(SCHEMA.field("ticked").type)
    return rows.set_column(SCHEMA.get_field_index("ticked"), "ticked", column), keys


def _newest(wanted: np.ndarray, keys: np.ndarray, times: np.ndarray) -> np.ndarray:
    """For each of the `wanted` keys, the newest of its times."""
    places = np.unique(np.append(wanted, keys), return_inverse=True)[1]
    newest = np.full(len(places), NO_TIME)
    np.maximum.at(newest, places[len(wanted) :], times)
    return newest[places[: len(wanted)]]


def _times(rows: pa.Table) -> np.ndarray:
    return rows["voted_at"].cast(pa.int64()).fill_null(NO_TIME).to_numpy()


def extent(ballots: pa.Table) -> np.ndarray:
    """Ballots, ticks, and other totals of which one at least changes when a merge changes anything."""
    trust = ballots["trust"].drop_null().to_numpy()
    sizes = [list_sizes(ballots[name]).sum() for name in LISTS]
    marks = [ballots["source"].null_count, (_times(ballots) % 2**31).sum()]
    return np.array([len(ballots), *sizes, len(trust), np.rint(trust * 1e9).sum(), *marks], np.int64)


def as_votes(ballots: pa.Table) -> pa.Table:
    """A row for each tick."""
    ticked = ballots["ticked"].combine_chunks()
    rows = ballots.select(["post_id", "voter_id", "trust", "source"]).take(pc.list_parent_indices(ticked))
    return rows.append_column("tag", ticked.flatten())


def _codes(text: pa.ChunkedArray) -> np.ndarray:
    return text.combine_chunks().dictionary_encode().indices.to_numpy()


def _null_if_empty(bags: Bags, tags: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(
        bags.offsets.astype(np.int32), tags.take(bags.ids), mask=pa.array(bags.sizes == 0)
    )
