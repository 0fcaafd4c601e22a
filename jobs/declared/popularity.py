"""The jobs of `popularity`."""

from tagmill.jobs.declared import Job

POPULARITY_JOBS: tuple[Job, ...] = ()
