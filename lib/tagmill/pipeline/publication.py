"""`tagmill publish`: shows readers what jobs wrote with --no-publish."""

from collections.abc import Sequence

from tagmill.errors import InputError
from tagmill.lake.array_files import has_waiting_build
from tagmill.lake.publications import publish, published
from tagmill.lake.store import Lake
from tagmill.lake.tables import SETTINGS
from tagmill.pipeline.fingerprints import ran_on_newest_tables
from tagmill.spec.job import Job
from tagmill.spec.registry import FITTING, JOBS, MAIN_JOB, TABLES, with_first, with_upstream
from tagmill.spec.table import Table


def publish_jobs(lake: Lake, wanted: Sequence[Job]) -> list[Table]:
    """Show readers the jobs' tables, which must belong together. Returns those that have changed.

    With no job named, it takes the main job, with or without a refit, and whatever else waits.
    The caller holds the lease.
    """
    shown = published(lake)
    waiting = {table for table in TABLES.values() if lake.version(table) != shown.version(table)}
    # Its tables need not have changed with a job's model: they can be empty.
    built = [job for job in JOBS.values() if job.builds and has_waiting_build(lake.root / job.builds)]
    waiting |= {table for job in built for table in job.writes}
    usual = [
        job
        for job in JOBS.values()
        if not job.without_refit and ((job in MAIN_JOB and not job.on_request) or waiting & {*job.writes})
    ]
    quick = [job for job in JOBS.values() if job.without_refit and ran_on_newest_tables(lake, job)]
    if quick and not all(ran_on_newest_tables(lake, job) for job in FITTING if job.writes):
        usual = [job for job in usual if job not in FITTING] + quick
    wanted = [part for job in wanted for part in with_first(job, separately=True)]
    jobs = [job for job in with_upstream(wanted or usual) if job.writes]
    jobs = [job for job in jobs if not job.needed_if or any(map(lake.exists, job.writes))]
    if late := [job.name for job in jobs if not job.takes_files and not ran_on_newest_tables(lake, job)]:
        raise InputError(
            f"Not published. These jobs have not run on the lake's newest tables: {', '.join(late)}. "
            "Run them with --no-publish first, or name the jobs to publish."
        )
    tables = [table for table in TABLES.values() if any(table in job.reads + job.writes for job in jobs)]
    publish(lake, [*tables, SETTINGS], jobs)
    return [table for table in tables if table in waiting and not table.is_internal]
