"""The jobs of `recommending`."""

from tagmill.jobs.declared import Job

RECOMMENDING_JOBS: tuple[Job, ...] = ()
