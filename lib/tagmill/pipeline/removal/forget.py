"""Remove owners and posts from every table, file and earlier version, and keep them out.

`_forgetting` holds what is left to do, so the next `forget` finishes one that was killed.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.lake.forgotten import digest
from tagmill.lake.maintenance import clear_archives, erase_history
from tagmill.lake.publications import publish, published
from tagmill.lake.staging import clear_staging
from tagmill.lake.store import Lake
from tagmill.lake.tables import FORGETTING, FORGOTTEN, POSTS
from tagmill.pipeline.removal import Removal
from tagmill.pipeline.removal.files import is_among, read_files, search_files
from tagmill.pipeline.removal.known_ids import Ids, owned_posts
from tagmill.pipeline.removal.withdrawal import hide_withdrawn
from tagmill.spec.job import Job
from tagmill.spec.registry import JOBS, TABLES
from tagmill.spec.table import Input, Table

# What jobs bring in about posts. An unpublished version of one of these cannot be computed again.
_INGESTED = [
    table
    for job in JOBS.values()
    for table in job.writes
    if (job.takes_files or isinstance(table.role, Input)) and (table.role.post or table.role.step)
]


class Forgetting(NamedTuple):
    posts_removed: int
    notes: list[str]


def unfinished(lake: Lake) -> Ids:
    """The ids of a `forget` that was killed."""
    rows = lake.load(FORGETTING).to_pylist()
    return Ids(*([row["name"] for row in rows if row["kind"] == kind] for kind in ("user", "post")))


def forget(lake: Lake, asked: Ids, run: Callable[[Sequence[Job]], object]) -> Forgetting:
    """`run` runs jobs without publishing them. The caller holds the lease on the lake."""
    _restore_unpublished(lake)
    earlier = unfinished(lake)
    users = sorted({*earlier.users, *asked.users})
    # Other tables and later files do not say whose a post is, so an owner's posts go by their own ids too.
    ids = Ids(users, sorted({*earlier.posts, *asked.posts, *owned_posts(lake, users)}))
    posts, tables = pa.array(ids.posts, pa.string()), list(TABLES.values())
    _record_progress(lake, ids)
    keep_out(lake, ids)

    before, removal = lake.rows(POSTS), Removal(lake, posts, users, is_final=True)
    removal.run(tables)
    removed = before - lake.rows(POSTS)

    # Readers need new versions, as theirs are about to be erased. Those are made of the input that they
    # already see, so an ingest that waits to be published is rolled back meanwhile.
    shown = published(lake)
    visible = tables if shown.exists(POSTS) else list(filter(shown.exists, tables))
    if waiting := [t for t in _INGESTED if t in visible and lake.fingerprint(t) != shown.fingerprint(t)]:
        _record_progress(lake, ids, waiting)
        for table in waiting:
            _roll_back(lake, table, shown)
        hide_withdrawn(lake, waiting)
        Removal(lake, posts, users, is_final=True).run(tables)
        removal.notes.append("Input that was not published still waits. Its jobs must run again first.")
    run(jobs := _jobs_with_results(lake))
    publish(lake, filter(lake.exists, visible), [job for job in jobs if {*job.writes} <= {*visible}])
    _restore_unpublished(lake)

    lake.replace(FORGETTING, pa.Table.from_pylist([{"kind": "history"}], FORGETTING.arrow))
    publish(lake, [FORGETTING])
    for table in filter(lake.exists, tables):
        erase_history(lake, table, days=0)
    clear_archives(lake)
    clear_staging(lake.root)
    _require_gone(lake, ids)
    lake.replace(FORGETTING, FORGETTING.arrow.empty_table())
    return Forgetting(removed, removal.notes)


def keep_out(lake: Lake, ids: Ids) -> None:
    """Store the digests by which later ingests leave the ids out."""
    asked = {("user", digest(user)) for user in ids.users} | {("post", digest(post)) for post in ids.posts}
    known = {(row["kind"], row["digest"]) for row in lake.load(FORGOTTEN).to_pylist()}
    rows = [{"kind": kind, "digest": value} for kind, value in sorted(asked - known)]
    lake.append(FORGOTTEN, pa.Table.from_pylist(rows, FORGOTTEN.arrow))
    publish(lake, [FORGOTTEN])


def _jobs_with_results(lake: Lake) -> list[Job]:
    """Counts, topics and the report all hold traces of a post, so whatever exists is computed again."""
    return [
        job
        for job in JOBS.values()
        if not job.takes_files
        and job.rerun_by_forget
        and (any(map(lake.exists, job.writes)) or any((lake.root / name).exists() for name in job.files))
    ]


def _record_progress(lake: Lake, ids: Ids, waiting: Iterable[Table] = ()) -> None:
    rows: list[dict[str, object]] = [{"kind": "history"}]
    rows += [{"kind": "user", "name": user} for user in ids.users]
    rows += [{"kind": "post", "name": post} for post in ids.posts]
    rows += [{"kind": "table", "name": table.name, "version": lake.version(table)} for table in waiting]
    lake.replace(FORGETTING, pa.Table.from_pylist(rows, FORGETTING.arrow))


def _restore_unpublished(lake: Lake) -> None:
    """Give the tables that were rolled back their unpublished rows again."""
    if waiting := lake.load(FORGETTING).filter(pc.field("kind") == "table").to_pylist():
        unpublished = lake.pinned({row["name"]: row["version"] for row in waiting})
        for row in waiting:
            _roll_back(lake, TABLES[row["name"]], unpublished)
        _record_progress(lake, unfinished(lake))


def _roll_back(lake: Lake, table: Table, earlier: Lake) -> None:
    lake.replace(table, read_files(earlier, table, earlier.files(table)))


def _require_gone(lake: Lake, ids: Ids) -> None:
    """Search every data file that is left, whichever version it belongs to."""
    posts, users = pa.array(ids.posts, pa.string()), pa.array(ids.users, pa.string())
    for table in filter(lake.exists, TABLES.values()):
        values = {name: of for name, of in ((table.role.post, posts), (table.role.owner, users)) if name}
        found = (lake.root / table.name).rglob("*.parquet") if values else ()
        files = [str(file) for file in found if file.parent.name != "_delta_log"]
        if left := search_files(lake, table, files, list(values), partial(is_among, values)):
            _record_progress(lake, ids)
            raise InputError(
                f"{left[0]} still holds one of the ids. Stop whatever else writes to {table.name}, "
                "and run `tagmill forget` again."
            )
