"""Which posts are private. A mark hides its post, or its owner's, unless `updated_at` proves it public later.

Neither the order of arrival nor a file's time counts, so a copy of an old file never brings a post back.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.features.ingest.spec import PRIVACY_MARKS
from tagmill.features.ingest.staged_input import StagedInput
from tagmill.features.ingest.upsert.marks import (
    MARKS,
    NO_HASHES,
    hash_ids,
    hash_owner_ids,
    latest_marks,
    list_hashes,
)
from tagmill.features.ingest.upsert.stored import IDS_A_POST, among, stored_rows
from tagmill.features.ingest.versions import are_flagged, are_marks, other_sites, with_schema
from tagmill.lake.staging import staged
from tagmill.lake.store import Lake
from tagmill.lake.tables import HIDDEN_ROWS, POSTS
from tagmill.spark.threads import Partitions, group_with_matches, parallelize, reused

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# A row of privacy states is a mark or a readable version of a post, from the input or from the lake.
_FLAGS = [(name, pa.bool_()) for name in ("mark", "stored", "is_private", "unclear")]
_STATES = pa.schema([*MARKS, ("post_id", pa.string()), *_FLAGS])


@dataclass(frozen=True)
class Privacy:
    new_marks: Partitions | None  # the whole table of marks, if the input adds to it
    hidden: pa.Array  # the ids of the marked posts of which the input or the lake has a public version
    withdrawn: list[str]  # those of them that are in the lake
    newly_marked: list[str]  # ids that `posts` lacks, but that other tables may hold
    lifted: np.ndarray  # the hashes of the marks that --private overrules
    missed: list[str]  # the ids in the input's takedown lists that hide no post


class _Part(NamedTuple):
    marks: pa.Table
    has_new_marks: bool
    hidden: pa.Table  # post_id, stored
    newly_marked: list[str]
    lifted: np.ndarray
    missed: list[str]


class _Keys(NamedTuple):
    """What a post can be marked under, besides the hash of its id."""

    older: np.ndarray  # the hashes of format version 1 that have a mark
    owners: np.ndarray  # the hashes of the owners who have one
    withdrawn: pa.Table | None = None  # the owners of withdrawn posts, for versions that name none


def compare_marks(
    lake: Lake, incoming: StagedInput, older_hashes: np.ndarray, is_refused: bool, spark: SparkSession | None
) -> Privacy:
    """All the lake's posts are compared, so any later ingest completes a withdrawal that was killed."""
    posts, marks = stored_rows(lake, POSTS), stored_rows(lake, PRIVACY_MARKS)
    if not (marks.rows or incoming.counts["private"] or incoming.counts["unclear"]):
        return Privacy(None, pa.array([], pa.string()), [], [], NO_HASHES, [])

    given = parallelize(incoming.posts, spark, incoming.counts["posts"]).map(staged)
    new_owners = given.map(_marked_owners).collect() if incoming.counts["private_owners"] else []
    keys = _Keys(
        older_hashes, np.unique(np.concatenate([list_hashes(marks, "of_owner", spark), *new_owners]))
    )
    if len(keys.owners):
        hidden_rows = lake.load(HIDDEN_ROWS, ["post_id", "user_id", "table_name"])
        keys = keys._replace(withdrawn=hidden_rows.filter(pc.field("table_name") == POSTS.name))
    columns = ["post_id", "source", "updated_at", *(["user_id"] if len(keys.owners) else [])]
    states = given.map(lambda versions: _states(versions, keys, stored=False))
    states = states.union(
        marks.batches(spark).map(lambda rows: with_schema(rows, _STATES, mark=True, stored=True))
    )
    stored = posts.batches(spark, columns).map(lambda rows: _states(rows, keys, stored=True))
    size = (incoming.counts["posts"] + posts.rows + marks.rows) // IDS_A_POST
    by_hash = group_with_matches(states, stored, "id_hash", size)
    parts = reused(by_hash.map(lambda table: _compare(table, is_refused)))
    is_first = not posts.rows  # then no table knows of any post, and the driver is spared the ids
    outcomes = parts.map(
        lambda part: part._replace(marks=None, newly_marked=[] if is_first else part.newly_marked)
    ).collect()
    hidden = pa.concat_tables(part.hidden for part in outcomes)
    return Privacy(
        parts.map(lambda part: part.marks) if any(part.has_new_marks for part in outcomes) else None,
        hidden["post_id"].unique(),
        hidden.filter(hidden["stored"])["post_id"].unique().to_pylist(),
        [post for part in outcomes for post in part.newly_marked],
        np.concatenate([part.lifted for part in outcomes]),
        sorted(post for part in outcomes for post in part.missed),
    )


@contextmanager
def noting_withdrawn(count: int) -> Iterator[None]:
    """A refusal within this says that the input's privacy marks have removed posts."""
    try:
        yield
    except InputError as error:
        if count:
            error.args = (f"{error} Posts removed all the same, as they are now private: {count:,}.",)
        raise


def without_private(versions: pa.Table) -> pa.Table:
    """For an input that is compared with no lake. The table must hold every version of its posts."""
    marks = are_marks(versions)
    if not marks.any():
        return versions
    hidden = _compare(_states(versions, _Keys(NO_HASHES, _marked_owners(versions)), stored=False)).hidden
    return versions.filter(~marks & ~among(versions, hidden["post_id"].unique()))


def _marked_owners(versions: pa.Table) -> np.ndarray:
    owners = versions["user_id"].filter(are_marks(versions) & are_flagged(versions, "owner_is_private"))
    return hash_owner_ids(owners.drop_null().unique())


def _states(rows: pa.Table, keys: _Keys, stored: bool) -> pa.Table:
    """The input's versions or the lake's posts, once for each hash under which they can be marked."""
    marks = np.zeros(len(rows), bool) if stored else are_marks(rows)
    states = [with_schema(rows, _STATES, id_hash=hash_ids(rows), mark=marks, stored=stored)]
    if len(keys.older):
        hashes = hash_ids(rows, with_source=True)
        states.append(
            with_schema(states[0], _STATES, id_hash=hashes).filter(np.isin(hashes, keys.older) & ~marks)
        )
    if len(keys.owners):
        owners = rows["user_id"]
        if keys.withdrawn and owners.null_count:
            places = pc.index_in(rows["post_id"], keys.withdrawn["post_id"].combine_chunks())
            owners = pc.coalesce(owners, keys.withdrawn["user_id"].take(places))
        hashes = hash_owner_ids(owners)
        private = np.zeros(len(rows), bool) if stored else are_flagged(rows, "owner_is_private")
        owned = with_schema(
            states[0], _STATES, id_hash=hashes, is_private=private, takedown=None, of_owner=True
        )
        states.append(owned.filter(np.isin(hashes, keys.owners) & (private | ~marks)))
    return pa.concat_tables(states)


def _compare(states: pa.Table, is_refused: bool = False) -> _Part:
    """The table must hold all the rows that have its hashes."""
    marks = states.filter(states["mark"])
    public = states.filter(pc.and_not(pc.is_in(states["id_hash"], marks["id_hash"].unique()), states["mark"]))
    given = ~pc.field("stored")
    if is_refused:
        public = public.filter(~given)  # these will not be stored, so they overrule no mark
        # Its privacy column may be a misread one, which must not keep its own posts out for good.
        is_held = np.isin(marks["id_hash"].to_numpy(), public["id_hash"].to_numpy())
        marks = marks.filter(is_held | ~are_flagged(marks, "unclear"))
    cancels = given & pc.coalesce(~pc.field("takedown"), pc.scalar(False))
    cancelled, marks = _hashes(marks, cancels), marks.filter(~cancels)
    latest, before = latest_marks(marks), latest_marks(marks.filter(marks["stored"]))

    # --private may be remembered from an old run, so it lifts no takedown, and a public row lifts nothing.
    read = np.setdiff1d(_hashes(public, pc.field("is_private")), _hashes(latest, pc.field("takedown")))
    lifted = np.setdiff1d(np.union1d(read, cancelled), _hashes(marks, given))
    binding = latest.filter(~np.isin(latest["id_hash"].to_numpy(), lifted))

    posts = public.group_by(["id_hash", "post_id", "source"], use_threads=False).aggregate(
        [("updated_at", "max"), ("stored", "any")]
    )
    pairs = posts.join(binding, "id_hash", join_type="inner", right_suffix="_marked", use_threads=False)
    other_site = other_sites(pairs["source"], pairs["source_marked"]).fill_null(False)
    public_later = pc.greater(pairs["updated_at_max"], pairs["updated_at"]).fill_null(False)
    pairs = pairs.filter(pc.invert(pc.or_(other_site, public_later)))
    hidden = pairs.select(["post_id", "stored_any"]).rename_columns(["post_id", "stored"])
    shown = public.filter(~among(public, hidden["post_id"].unique()))
    known = pa.concat_arrays([rows["id_hash"].combine_chunks() for rows in (before, shown)])
    of_posts = marks.filter(given & pc.field("of_owner").is_null())
    newly_marked = of_posts.filter(~pc.field("id_hash").isin(known))["post_id"].unique().to_pylist()
    missed = of_posts.filter(pc.field("takedown") & ~pc.field("id_hash").isin(pairs["id_hash"].unique()))
    return _Part(
        latest,
        not latest.equals(before),
        hidden,
        newly_marked,
        lifted,
        missed["post_id"].unique().to_pylist(),
    )


def _hashes(states: pa.Table, wanted: pc.Expression) -> np.ndarray:
    return states.filter(wanted)["id_hash"].to_numpy()
