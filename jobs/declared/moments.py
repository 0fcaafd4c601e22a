"""The `moments` job."""

from tagmill.jobs.declared import Job

MOMENT_JOBS: tuple[Job, ...] = ()
