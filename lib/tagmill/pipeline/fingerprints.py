"""A job's fingerprint: all that its result depends on. A job whose fingerprint is unchanged is skipped."""

import hashlib
import json
import pkgutil
from collections.abc import Iterable
from typing import Any

from tagmill.errors import InputError
from tagmill.lake.cache import read_cache
from tagmill.lake.store import Lake
from tagmill.pipeline.sources import code_digest
from tagmill.readers.files import describe_files
from tagmill.settings import PATH_SETTINGS, Settings, setting_values
from tagmill.settings.texts import TEXT_SETTINGS
from tagmill.spec.job import Job
from tagmill.spec.registry import JOBS, TABLES, WRITTEN_BY_JOBS
from tagmill.spec.table import Table


def job_fingerprint(lake: Lake, config: Settings, job: Job) -> dict[str, Any]:
    """The job's settings, files, code and input tables, and the state of its result."""
    settings = job_settings(config, job)
    texts = {name: config.texts.get(name) for name in TEXT_SETTINGS if name in settings}
    named = [path for name in PATH_SETTINGS if name not in texts for path in _as_list(settings.get(name))]
    recipe = [settings, texts, describe_files(named, lake.root), code_digest(job)]
    if job.watches:
        recipe.append(pkgutil.resolve_name(job.watches)(lake, config))
    return {
        "recipe": hashlib.sha256(json.dumps(recipe).encode()).hexdigest(),
        "reads": _table_fingerprints(lake, job.reads),
    } | result_state(lake, job)


def result_state(lake: Lake, job: Job) -> dict[str, Any]:
    return {
        "writes": _table_fingerprints(lake, job.writes),
        "files": [name for name in job.files if (lake.root / name).exists()],
    }


def _table_fingerprints(lake: Lake, tables: Iterable[Table]) -> dict[str, str | None]:
    return {table.name: lake.fingerprint(table) for table in tables}


def job_settings(config: Settings, job: Job) -> dict[str, Any]:
    return {name: value for name, value in setting_values(config).items() if job.uses(name)}


def _as_list(paths: str | list[str] | None) -> list[str]:
    return [paths] if isinstance(paths, str) and paths else list(paths or [])


def ran_on_newest_tables(lake: Lake, job: Job) -> bool:
    """Settings are not compared, as only the job's own command was given them."""
    stored = read_cache(lake, f"job-{job.name}")
    tables = stored.get("reads", {}) | stored.get("writes", {})
    # People go on correcting during a run. What they enter late counts in the next one.
    by_jobs = tables.keys() & {table.name for table in WRITTEN_BY_JOBS}
    return bool(stored) and all(lake.fingerprint(TABLES[name]) == tables[name] for name in by_jobs)


def is_out_of_date(lake: Lake, job: str) -> bool:
    """Whether the job's tables, as `lake` shows them, were computed from other rows than it shows."""
    stored = read_cache(lake, f"job-{job}")
    return _has_changed(lake, stored.get("reads", {})) and not _has_changed(lake, stored.get("writes", {}))


def _has_changed(lake: Lake, fingerprints: dict[str, str | None]) -> bool:
    try:
        return any(lake.fingerprint(TABLES[name]) != then for name, then in fingerprints.items())
    except InputError:  # a table that cannot be read refuses only the queries that use it
        return False


def stale_jobs(lake: Lake) -> list[Job]:
    """The jobs whose input has changed since they ran, and those that read the tables of such a job.

    Their own tables are not compared, as a withdrawal changes those too.
    """
    stale: list[Job] = []
    for job in JOBS.values():
        if not job.takes_files and not job.without_refit and (stored := read_cache(lake, f"job-{job.name}")):
            follows = any(table in job.reads for earlier in stale for table in earlier.writes)
            if follows or _has_changed(lake, stored["reads"]):
                stale.append(job)
    return stale
