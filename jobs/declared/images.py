"""The jobs of `images`."""

from tagmill.jobs.declared import Job

IMAGE_JOBS: tuple[Job, ...] = ()
