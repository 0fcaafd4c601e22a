"""The `popularity` job."""

from tagmill.jobs.declared import Job

POPULARITY_JOBS: tuple[Job, ...] = ()
