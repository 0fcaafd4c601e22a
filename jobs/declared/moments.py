"""The jobs of `moments`."""

from tagmill.jobs.declared import Job

MOMENT_JOBS: tuple[Job, ...] = ()
