"""The jobs of `fetch`."""

from tagmill.jobs.declared import Job

FETCH_JOBS: tuple[Job, ...] = ()
