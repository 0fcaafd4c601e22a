"""The jobs of `dataset`."""

from tagmill.jobs.declared import Job

DATASET_JOBS: tuple[Job, ...] = ()
