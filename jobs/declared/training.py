"""The jobs of `training`."""

from tagmill.jobs.declared import Job

TRAINING_JOBS: tuple[Job, ...] = ()
