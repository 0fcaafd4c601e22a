"""The few lines that end a run."""

import importlib
import json
import pkgutil
import sys
from collections.abc import Sequence
from typing import Any

from tagmill.cli.output import print_records, printable
from tagmill.lake.store import Lake
from tagmill.pipeline.fingerprints import stale_jobs
from tagmill.pipeline.runner import Outcome
from tagmill.settings import Settings
from tagmill.spec.job import Job
from tagmill.spec.registry import JOBS


def print_summary(lake: Lake, outcomes: Sequence[Outcome], form: str) -> None:
    outcomes = _once_each(outcomes)
    if form != "table":
        print_records([_as_record(outcome, form) for outcome in outcomes], form)
        return
    ran = {outcome.job.name: outcome.details for outcome in outcomes if outcome.details is not None}
    if not ran:
        print("Nothing has changed: the tables are up to date.")
    for job, details in ran.items():
        for line in _describe(lake, job, details):
            print(printable(line))
    if any(outcome.job.name == "report" for outcome in outcomes):
        print(f"Report: {lake.root / 'report.html'}")


def print_notices(lake: Lake, config: Settings, jobs: Sequence[Job], form: str) -> None:
    """What the command has left undone, and what it has left out of date."""
    lines = [line for job in jobs if job.notice for line in pkgutil.resolve_name(job.notice)(lake, config)]
    if stale := [job for job in stale_jobs(lake) if job.has_command and not job.in_main_job]:
        lines.append("Out of date, as tables that they were made from have changed:")
        lines += [f"  `tagmill {job.name}` to {job.summary} again" for job in stale]
    for line in lines:
        print(line, file=sys.stdout if form == "table" else sys.stderr)


def _once_each(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """A job that ran several times has its last details, unless its module can `combine` two runs'."""
    merged: dict[str, Outcome] = {}
    for outcome in outcomes:
        job, details, earlier = outcome.job, outcome.details, merged.get(outcome.job.name)
        if earlier and earlier.details is not None:
            combine = getattr(importlib.import_module(job.module), "combine", dict.__or__)
            details = earlier.details if details is None else combine(earlier.details, details)
            outcome = Outcome(job, earlier.seconds + outcome.seconds, details)
        merged[job.name] = outcome
    return [merged[name] for name in JOBS if name in merged]


def _as_record(outcome: Outcome, form: str) -> dict[str, Any]:
    return {
        "job": outcome.job.name,
        "status": "skipped" if outcome.details is None else "succeeded",
        "seconds": round(outcome.seconds, 2),
        "details": outcome.details if form == "json" else json.dumps(outcome.details),
    }


def _describe(lake: Lake, job: str, details: dict[str, Any]) -> list[str]:
    describe = getattr(importlib.import_module(JOBS[job].module), "describe", None)
    return describe(lake, details) if describe else []
