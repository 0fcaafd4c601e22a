"""The commands that run jobs."""

import pkgutil
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

from msgspec.structs import replace

from tagmill.cli.context import find_lake, open_to_run
from tagmill.cli.progress import RunProgress
from tagmill.cli.summary import print_notices, print_summary
from tagmill.errors import InputError
from tagmill.lake.store import Lake
from tagmill.pipeline.runner import Outcome, run_jobs
from tagmill.settings import Settings
from tagmill.spec.job import Job
from tagmill.spec.registry import JOBS, MAIN_JOB, WITHOUT_REFIT, with_first, with_upstream


def run(arguments: Namespace) -> None:
    jobs = WITHOUT_REFIT if vars(arguments).get("no_refit") else MAIN_JOB
    for job in jobs:
        if job.without_refit:
            pkgutil.resolve_name(job.without_refit)(find_lake(arguments))
    run_and_sum_up(arguments, jobs)


def stage(arguments: Namespace) -> None:
    run_and_sum_up(arguments, [JOBS[arguments.command]])


def run_and_sum_up(arguments: Namespace, jobs: Sequence[Job]) -> None:
    lake, config = open_to_run(arguments)
    run_in(lake, config, [job for job in jobs if config.has_input or not job.takes_files], arguments)


def run_in(lake: Lake, config: Settings, jobs: Sequence[Job], arguments: Namespace) -> None:
    """Run the jobs, and say what they did."""
    if config.fetch.requested and any(job.name in ("images", "pages") for job in jobs):
        jobs = [JOBS["fetch"], *jobs]
    dropped = sorted({key.name for key, stored in config.to_remember.items() if stored is None})
    if arguments.config and dropped:
        print(f"With --config, these return to their defaults: {', '.join(dropped)}", file=sys.stderr)
    with pkgutil.resolve_name(arguments.around)(lake, jobs, arguments) if arguments.around else nullcontext():
        settings, outcomes = _prepare(lake, config, jobs)
        if config.fetch.requested and not settings.fetch.requested:
            jobs = [job for job in jobs if job.name != "fetch"]
        outcomes += run_watched(lake, settings, jobs, arguments.publishing)
        print_summary(lake, outcomes, arguments.format)
    if arguments.publishing:
        print_notices(lake, replace(settings, fetch=config.fetch), jobs, arguments.format)
    if arguments.publishing and config.publish.catalog:
        from tagmill.cli.publications import register

        register(lake, config.publish.catalog)


def _prepare(lake: Lake, config: Settings, jobs: Sequence[Job]) -> tuple[Settings, list[Outcome]]:
    """The settings for the jobs, and the outcomes of what had to run before them."""
    outcomes: list[Outcome] = []

    def run_first(settings: Settings, first: Sequence[Job]) -> None:
        outcomes.extend(run_watched(lake, settings, first, publishing=False))

    for job in jobs:
        if job.prepare and all(JOBS[name] in jobs for name in job.first):
            config = pkgutil.resolve_name(job.prepare)(lake, config, run_first)
    if any("images" in job.first for job in jobs):  # a command that is about photos has asked for them all
        config = replace(config, images=replace(config.images, most_unasked=sys.maxsize))
    return config, outcomes


def jobs_for(arguments: Namespace, name: str, then: Sequence[str] = ()) -> list[Job]:
    """A command's jobs. Under `--no-publish`, a scheduler runs those that have commands of their own."""
    later = [JOBS[later] for later in then] if arguments.publishing else []
    return [*with_first(JOBS[name], separately=not arguments.publishing), *later]


def require_photos(lake: Lake) -> None:
    if not lake.connect().sql("FROM posts WHERE image IS NOT NULL LIMIT 1").fetchall():
        raise InputError(
            f"No post in {lake.root} has a photo. Give `tagmill run` posts with an image column."
        )


def require_outside(lake: Lake, export: Path) -> None:
    if f"{export.resolve()}/".startswith(f"{str(lake.root.resolve()).rstrip('/')}/"):
        raise InputError(f"{export} is inside the lake, which is tagmill's own. Export to another folder.")


def run_watched(lake: Lake, config: Settings, jobs: Sequence[Job], publishing: bool = True) -> list[Outcome]:
    return run_jobs(lake, config, jobs, RunProgress(with_upstream(jobs)).watch, publishing)
