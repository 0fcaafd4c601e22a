"""The jobs of `events`."""

from tagmill.jobs.declared import Job

EVENT_JOBS: tuple[Job, ...] = ()
