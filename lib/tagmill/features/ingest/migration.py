"""What ingest kept in version 1: `gate.json`, `withdrawn.json`, `ingested.json`, and ids made of counts."""

import json
import re
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.features.ingest.dotted_i import remove_dots, without_dots
from tagmill.features.ingest.quality import count_readable
from tagmill.features.ingest.spec import KEPT_IDS, POST_ORIGINS, PRIVACY_MARKS, REJECTED_ROWS
from tagmill.features.ingest.upsert.marks import MARKS, hash_ids
from tagmill.features.ingest.upsert.origins import ORIGINS
from tagmill.features.ingest.upsert.stored import among, stored_rows
from tagmill.features.ingest.versions import (
    POST,
    VERSIONS,
    content_ids,
    copy_numbers,
    stored_versions,
    with_schema,
)
from tagmill.lake.cache import FOLDER, read_cache
from tagmill.lake.publications import publish, published
from tagmill.lake.store import Lake
from tagmill.lake.tables import POST_SUBJECTS, POSTS, RUNS
from tagmill.spark.batches import hash_text
from tagmill.spark.threads import Partitions, group_by_column, needs_spark
from tagmill.spec.table import Table

_MADE_ID = r"(?s)^(.*)([0-9a-f]{20})(?:-([0-9]{1,9}))?$"  # a prefix, a digest and a copy number


def migrate(lake: Lake) -> None:
    ingested, withdrawn, gate = (
        lake.root / FOLDER / f"{name}.json" for name in ("ingested", "withdrawn", "gate")
    )
    marks = _read_marks(withdrawn)
    if ingested.exists():
        _judge_waiting_days(lake)
        _store_origins_and_ids(lake)
    if marks:
        _store_marks(lake, marks)
    for file in (ingested, withdrawn, gate):
        file.unlink(missing_ok=True)
    remove_dots(lake)  # last, since the ids above were made of the tags as they are stored


def _read_marks(file: Path) -> dict[int, int | None]:
    """Each hash with its post's `updated_at`, in microseconds."""
    try:
        found = msgspec.json.decode(file.read_bytes(), type=dict[int, tuple[int | None, float]])
    except FileNotFoundError:
        return {}
    except msgspec.DecodeError:
        raise InputError(
            f"{file} is damaged, and it lists the posts that turned private. Restore it from a backup, or "
            "delete it and ingest the files that marked them again."
        ) from None
    return {id_hash: updated for id_hash, (updated, _) in found.items()}


def _judge_waiting_days(lake: Lake) -> None:
    """Version 1 committed a day and judged it later. Its default rule is applied one last time."""
    record, shown = read_cache(lake, "gate"), published(lake)
    tables, gated = (REJECTED_ROWS, POST_SUBJECTS, POSTS), record.get("versions", {})
    versions = {table.name: max(shown.version(table) or 0, gated.get(table.name, 0)) for table in tables}
    runs = sorted(lake.load(RUNS).to_pylist(), key=lambda run: run["started_at"])
    ingests = [run for run in runs if run["job"] == "ingest" and run["status"] == "succeeded"]
    reasons = record.get("taken_back", {})
    if posts := lake.delta(POSTS):
        commits = {commit["version"]: commit["timestamp"] / 1000 for commit in posts.history()}
        since = commits.get(versions[POSTS.name], 0) if versions[POSTS.name] else 0
        waiting = [run for run in ingests if run["started_at"].timestamp() > since]
        if reason := next(filter(None, map(_over_half_unreadable, waiting)), None):
            reasons |= {run["run_id"]: reason for run in waiting}
            _roll_back(lake, lake.pinned(versions), tables)
    if refused := [run for run in ingests if run["run_id"] in reasons]:
        for run in refused:
            details = {"error": "RefusedInputError", "reason": f"{reasons[run['run_id']]}. Ingest it again."}
            run.update(status="failed", details=json.dumps(details))
        lake.replace(RUNS, pa.Table.from_pylist(runs, RUNS.arrow))


def _over_half_unreadable(run: dict[str, str]) -> str | None:
    details = json.loads(run["details"])
    readable, rejected = count_readable(details), details["rejected"]
    if not (details["added"] or details["updated"]):
        return None
    return f"{rejected:,} of {readable + rejected:,} rows could not be read" if rejected > readable else None


def _roll_back(lake: Lake, accepted: Lake, tables: tuple[Table, ...]) -> None:
    """Give the tables their accepted rows again, except that a post which has turned private stays out."""
    with lake.connect() as now, accepted.connect() as then:
        then.register("present", now.sql("SELECT post_id FROM posts").to_arrow_reader())
        missing = then.sql("SELECT post_id FROM posts ANTI JOIN present USING (post_id)").fetchall()
    withdrawn = pa.array([post for (post,) in missing], pa.string())
    for table in tables:
        rows = _batches(accepted, table)
        if "post_id" in table.names:
            rows = rows.map(lambda part: part.filter(~among(part, withdrawn)))
        lake.replace(table, rows)


def _store_marks(lake: Lake, record: dict[int, int | None]) -> None:
    """Version 1 kept a mark after its post had returned. Now that would withdraw the post again."""
    hashes = np.array(list(record), np.int64)
    present = _batches(lake, POSTS, ["post_id", "source"]).map(
        lambda posts: hash_ids(posts, with_source=True)
    )
    returned = np.concatenate([hashes[:0], *present.map(lambda part: part[np.isin(part, hashes)]).collect()])
    times = pa.array(record.values(), pa.int64())
    marks = with_schema(
        pa.table({"id_hash": hashes, "updated_at": times}),
        MARKS,
        takedown=False,
        hashes_source=True,
        of_owner=False,
    )
    lake.replace(PRIVACY_MARKS, marks.filter(~np.isin(hashes, returned)))
    publish(lake, [PRIVACY_MARKS])


def _store_origins_and_ids(lake: Lake) -> None:
    """Version 1 knew a time for each data file, which now stands for each of its posts."""
    record, posts = read_cache(lake, "ingested"), stored_rows(lake, POSTS)
    spark = lake.spark if needs_spark(rows=posts.rows) else None
    newest = record.get("newest_file", 0.0)  # also stands for a file that was compacted since
    times = [record.get("files", {}).get(Path(file).name, newest) for file in posts.files]

    def origins(rows: pa.Table, number: int) -> pa.Table:
        return with_schema(rows, ORIGINS, file_hash=0, file_time=float(times[number]))

    lake.replace(POST_ORIGINS, posts.numbered(range(len(times)), origins, spark, ["post_id"]))
    made = posts.batches(spark).map(_with_todays_ids).flatMap(lambda part: [part] if len(part) else [])
    lake.replace(KEPT_IDS, group_by_column(made, "post_id", posts.rows).map(_kept_ids))


def _with_todays_ids(posts: pa.Table) -> pa.Table:
    """The posts whose id was made of their counts too, under the id that they would get today."""
    posts = posts.filter(
        pc.and_(pc.match_substring_regex(posts["post_id"], _MADE_ID), posts["image"].is_null())
    )
    parts = [re.findall(_MADE_ID, post)[0] for post in posts["post_id"].to_pylist()]
    owners = zip(posts["user_id"].to_pylist(), parts, strict=True)
    given = [owner and owner.removeprefix(prefix) for owner, (prefix, _, _) in owners]
    content = with_schema(posts, POST, user_id=pa.array(given, pa.string()))
    prefixes, digests, copies = (pa.array([part[at] for part in parts], pa.string()) for at in range(3))
    versions = with_schema(
        stored_versions(posts, 0),
        VERSIONS,
        post_id=pc.binary_join_element_wise(prefixes, content_ids(without_dots(content, ["tags"])), ""),
        made_id=True,
        row=pc.if_else(pc.equal(copies, ""), "1", copies),
    )
    return versions.append_column("digest", digests).filter(
        pc.equal(content_ids(content, with_counts=True), digests)
    )


def _kept_ids(versions: pa.Table) -> pa.Table:
    digests = pa.array(map(bytes.fromhex, versions["digest"].to_pylist()), pa.binary())
    return with_schema(
        versions,
        KEPT_IDS.arrow,
        content_hash=hash_text(versions["post_id"]),
        copy=copy_numbers(versions),
        kept_digest=digests,
        kept_copy=versions["row"],
    )


def _batches(lake: Lake, table: Table, columns: list[str] | None = None) -> Partitions:
    stored = stored_rows(lake, table)
    return stored.batches(lake.spark if needs_spark(rows=stored.rows) else None, columns)
