"""The jobs, and what each reads and writes. Importing this costs nothing: no Spark, no Arrow.

A job is a file here with `run(lake, config)`, which returns what it measured for the `runs` table.
"""

import runpy
import sys
from collections.abc import Sequence
from pathlib import Path

from tagmill.jobs.declared import Job as Job
from tagmill.jobs.declared.crowd import CROWD_JOBS
from tagmill.jobs.declared.dataset import DATASET_JOBS
from tagmill.jobs.declared.events import EVENT_JOBS
from tagmill.jobs.declared.fetch import FETCH_JOBS
from tagmill.jobs.declared.images import IMAGE_JOBS
from tagmill.jobs.declared.labels import LABEL_JOBS
from tagmill.jobs.declared.moments import MOMENT_JOBS
from tagmill.jobs.declared.popularity import POPULARITY_JOBS
from tagmill.jobs.declared.recommending import RECOMMENDING_JOBS
from tagmill.jobs.declared.report import REPORT
from tagmill.jobs.declared.tags import TAG_JOBS
from tagmill.jobs.declared.training import TRAINING_JOBS

MAIN_JOB = (*TAG_JOBS, *FETCH_JOBS, *IMAGE_JOBS, *LABEL_JOBS, REPORT)
_LATER = DATASET_JOBS + TRAINING_JOBS + RECOMMENDING_JOBS + EVENT_JOBS + MOMENT_JOBS + POPULARITY_JOBS
JOBS = {job.name: job for job in (*CROWD_JOBS, *MAIN_JOB[:-1], *_LATER, REPORT)}  # in running order
WRITTEN_BY_JOBS = frozenset(table for job in JOBS.values() for table in job.writes)


def with_upstream(wanted: Sequence[Job]) -> list[Job]:
    """The wanted jobs and those that compute what they read, in running order."""
    needed = set(wanted)
    for job in reversed(JOBS.values()):
        feeds = any(table in later.reads for later in needed for table in job.writes)
        if feeds and not job.takes_files and not job.on_request:
            needed.add(job)
    return [job for job in JOBS.values() if job in needed]


def with_first(job: Job, separately: bool = False) -> list[Job]:
    """What a job's command runs. `separately`, a scheduler runs those that have commands of their own."""
    return [*(JOBS[name] for name in job.first if not (separately and JOBS[name].has_command)), job]


def submit(file: str) -> None:
    """Run a job's file, handed to spark-submit, as the command of the same name."""
    sys.argv.insert(1, Path(file).stem)
    runpy.run_module("tagmill", run_name="__main__")
