"""Every feature, with all their tables, jobs and sections of settings."""

from collections.abc import Sequence
from importlib import import_module

from msgspec import Struct

from tagmill.spec import Feature
from tagmill.spec.job import Job
from tagmill.spec.settings import CopySettings, FetchSettings, PublishSettings, SparkSettings, WordSettings
from tagmill.spec.table import Table

_SPECS = [import_module(f"{package}.spec") for package in import_module("tagmill.features").PACKAGES]
FEATURES: list[Feature] = [spec.FEATURE for spec in _SPECS]

TABLES = {
    table.name: table
    for module in (import_module("tagmill.lake.tables"), *_SPECS)
    for table in vars(module).values()
    if isinstance(table, Table)
}
SHOWN_TABLES = {name: table for name, table in TABLES.items() if not table.is_internal}

SECTIONS: dict[str, type[Struct]] = {
    "spark": SparkSettings,
    "words": WordSettings,
    "fetch": FetchSettings,
    "copies": CopySettings,
    "publish": PublishSettings,
    **{name: section for feature in FEATURES for name, section in feature.settings.items()},
}

JOBS = {job.name: job for feature in FEATURES for job in feature.jobs}  # in running order
MAIN_JOB = tuple(job for job in JOBS.values() if job.in_main_job)
FITTING = tuple(job for job in MAIN_JOB if not job.takes_files and not job.on_request)
WITHOUT_REFIT = tuple(
    job for job in JOBS.values() if job.without_refit or (job in MAIN_JOB and job not in FITTING)
)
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
