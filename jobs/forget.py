"""Remove owners or posts from the tables that hold what users gave us, and keep them out."""

import json
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tagmill.jobs import JOBS
from tagmill.jobs.votes import store_ballots
from tagmill.jobs.withdrawing import remove_rows_about
from tagmill.lake.crowd import BALLOTS
from tagmill.lake.inputs import FORGOTTEN, POSTS, REJECTED_ROWS
from tagmill.lake.results import RUNS
from tagmill.lake.store import Lake
from tagmill.sources.forgotten import Forgotten, digest


def remove_from_inputs(lake: Lake, users: Sequence[str], posts: Sequence[str]) -> int:
    """Returns the number of posts removed. Repeating it finishes the work of a call that was killed."""
    # Other tables and later files do not say whose a post is, so an owner's posts go by their own ids too.
    owned = lake.connect().execute("SELECT post_id FROM posts WHERE user_id IN ?", [list(users)]).fetchall()
    forgotten = _remember(lake, users, [*posts, *(post for (post,) in owned)])

    before = lake.rows(POSTS)
    if before:  # written anew even if none of them is left there, so that every job runs again
        lake.replace(POSTS, lake.scan(POSTS).map(lambda rows: rows.filter(~forgotten.covers(rows))))
    remove_rows_about(lake, forgotten.covers)
    if lake.exists(BALLOTS):
        store_ballots(lake)
    runs = lake.load(RUNS).to_pylist()
    if lake.rows(REJECTED_ROWS):
        prefixes = {json.loads(run["settings"]).get("ingest.id_prefix", "") for run in runs} | {""}
        rejected = lake.scan(REJECTED_ROWS)
        lake.replace(REJECTED_ROWS, rejected.map(lambda rows: _unmentioned(rows, forgotten, prefixes)))
    for run in runs:  # the files that a job was given can be named after an owner
        if JOBS[run["job"]].takes_files:
            settings = json.loads(run["settings"])
            run["settings"] = json.dumps({k: v for k, v in settings.items() if not k.endswith(".files")})
    lake.replace(RUNS, pa.Table.from_pylist(runs, RUNS.arrow))
    return before - lake.rows(POSTS)


def _remember(lake: Lake, users: Sequence[str], posts: Sequence[str]) -> Forgotten:
    asked = {("user", digest(user)) for user in users} | {("post", digest(post)) for post in posts}
    known = {(row["kind"], row["digest"]) for row in lake.load(FORGOTTEN).to_pylist()}
    rows = [{"kind": kind, "digest": value} for kind, value in sorted(asked - known)]
    lake.append(FORGOTTEN, pa.Table.from_pylist(rows, FORGOTTEN.arrow))
    return Forgotten.from_table(lake.load(FORGOTTEN))


def _unmentioned(rejected: pa.Table, forgotten: Forgotten, prefixes: set[str]) -> pa.Table:
    mentioned = [
        any(forgotten.mentioned_in(row["text"] or "", prefix, row["file"]) for prefix in prefixes)
        for row in rejected.select(["file", "text"]).to_pylist()
    ]
    return rejected.filter(~np.array(mentioned, bool))
