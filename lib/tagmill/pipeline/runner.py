"""How any job is run: skipped when up to date, recorded, then published."""

from __future__ import annotations

import importlib
import json
import pkgutil
import time
import uuid
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
from msgspec.structs import replace

from tagmill.errors import InputError, RefusedInputError
from tagmill.lake.cache import read_cache, write_cache
from tagmill.lake.leases import short_lock
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish
from tagmill.lake.store import Lake
from tagmill.lake.stored_settings import remember
from tagmill.lake.tables import POSTS, RUNS, SETTINGS
from tagmill.locations import remove_tree
from tagmill.pipeline.fingerprints import job_fingerprint, job_settings, result_state
from tagmill.settings import Settings
from tagmill.spark.archives import send_deferred
from tagmill.spark.session import is_submitted
from tagmill.spec.job import Job
from tagmill.spec.registry import WRITTEN_BY_JOBS, with_upstream


@dataclass(frozen=True)
class Outcome:
    job: Job
    seconds: float
    details: dict[str, Any] | None  # None where the job was skipped


def run_jobs(
    lake: Lake,
    config: Settings,
    wanted: Sequence[Job],
    watch: Callable[[Job], AbstractContextManager[Any]] = lambda job: nullcontext(),
    publishing: bool = True,
) -> list[Outcome]:
    """Bring the wanted jobs' tables up to date, and publish them.

    A job that they depend on runs too if it is out of date: tag ids from two versions of the
    vocabulary must never meet.
    """
    jobs = with_upstream(wanted)
    used = {table for job in jobs for table in job.reads + job.writes}
    # Tables that people edit by hand are read once and not locked, so editing goes on during a long run.
    computed = used & WRITTEN_BY_JOBS
    run_id = uuid.uuid4().hex
    with ExitStack() as leases:
        leases.enter_context(lease(lake, [table for job in wanted for table in job.writes], reading=computed))
        leases.callback(remove_tree, lake.checkpoints)
        if POSTS in used and not any(POSTS in job.writes for job in jobs) and not lake.exists(POSTS):
            raise InputError(f"There are no posts in {lake.root}. Give files to `tagmill run` or `ingest`.")
        outcomes = []
        for job in jobs:
            if job.needed_if and not pkgutil.resolve_name(job.needed_if)(lake, config):
                continue
            now = job_fingerprint(lake, config, job)
            is_forced = job.forced_if and pkgutil.resolve_name(job.forced_if)(lake, config)
            if not is_forced and now == read_cache(lake, f"job-{job.name}"):
                outcomes.append(Outcome(job, 0, None))
                continue
            if job not in wanted:
                leases.enter_context(lease(lake, job.writes))
            if job.takes_files:
                # After a failure, the previous files must not be skipped: the last run would stay failed.
                write_cache(lake, f"job-{job.name}", {})
            with watch(job):
                outcomes.append(_run_job(lake, config, job, run_id))
            write_cache(lake, f"job-{job.name}", now | result_state(lake, job))
        remember(lake, config.to_remember)
        if publishing:
            publish(lake, {*used, SETTINGS}, jobs)
    return outcomes


def _run_job(lake: Lake, config: Settings, job: Job, run_id: str) -> Outcome:
    row: dict[str, Any] = {
        "run_id": run_id,
        "job": job.name,
        "started_at": datetime.now(UTC),
        "settings": json.dumps(job_settings(config, job)),
        "input_versions": json.dumps({table.name: lake.version(table) for table in job.reads}),
    }
    start = time.perf_counter()

    def record(status: str, rows: int, details: dict[str, Any]) -> None:
        row.update(seconds=time.perf_counter() - start, status=status, rows=rows, details=json.dumps(details))
        with short_lock(lake, RUNS.name):
            lake.append(RUNS, pa.Table.from_pylist([row], RUNS.arrow))

    before = {file for table in job.writes for file in lake.files(table)}
    try:
        if job.extras and is_submitted():
            send_deferred(lake.spark)
        own = config if job.takes_files else replace(config, frame=None)  # tasks can be sent the settings
        details = importlib.import_module(job.module).run(lake, own)
    except BaseException as error:
        # The error's text is not stored, as it can quote a post. Failing to record it must not hide it.
        with suppress(Exception):
            reason = {"reason": error.reason} if isinstance(error, RefusedInputError) else {}
            record("failed", 0, {"error": type(error).__name__} | reason)
        raise
    after = {file: rows for table in job.writes for file, rows in lake.rows_by_file(table).items()}
    record("succeeded", sum(rows for file, rows in after.items() if file not in before), details)
    return Outcome(job, row["seconds"], details)
