"""Sides that no owner and no copy group straddles, and that no photo ever changes.

An owner's side comes from a hash of their id, and one photo enters for a whole copy group, so nothing
links two owners. `former` is the split that a photo has had before, which binds its owner and its copies.
Where they are bound to two, the earlier of SPLITS wins: what was trained on must never be tested on.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.dataset import reasons as r
from tagmill.dataset.ranking import least_within, rank_within

SPLITS = ("train", "validation", "test")
UNBOUND = len(SPLITS)


def take_sides(photos: pa.Table, shares: np.ndarray) -> pa.Table:
    """Add each photo's `side`, a place in SPLITS. Households must be whole."""
    household, former = photos["household"].to_numpy(), _former(photos)
    drawn = np.searchsorted(np.cumsum(shares)[:-1], household.view(np.uint64) / 2.0**64, side="right")
    bound = least_within(household, former)
    return r.with_columns(photos, side=np.where(bound == UNBOUND, drawn, bound).astype(np.int8))


def drop_copies(photos: pa.Table) -> pa.Table:
    """Keep one photo of each group: one that has been in the set, else the sharpest. Groups must be whole."""
    group, side, former = photos["group"].to_numpy(), photos["side"].to_numpy(), _former(photos)
    bound = least_within(group, former)
    is_astray = ((former != UNBOUND) & (former != side)) | ((bound != UNBOUND) & (bound != side))
    photos = r.leave_out(photos, is_astray, r.LINKS)

    is_in = r.are_in(photos)
    stands, sharpness, key = (photos[name].to_numpy() for name in ("stands", "sharpness", "key"))
    is_first = rank_within(group, ~is_in, former, ~stands, -sharpness, key) == 0
    first = least_within(group, np.where(is_first, np.arange(len(photos)), len(photos)))
    is_copy = is_in & ~is_first
    copy_of = photos["post_id"].take(pa.array(first, mask=~is_copy))
    return r.with_columns(r.leave_out(photos, is_copy, r.COPY), copy_of=copy_of)


def _former(photos: pa.Table) -> np.ndarray:
    return pc.index_in(photos["former"], pa.array(SPLITS)).fill_null(UNBOUND).to_numpy()
