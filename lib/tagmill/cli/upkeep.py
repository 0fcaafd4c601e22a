"""The commands that look after a lake."""

from argparse import Namespace

from tagmill.artifacts import require_extra
from tagmill.cli.opening import open_lake
from tagmill.cli.printing import print_records
from tagmill.cli.running import run_watched
from tagmill.errors import InputError
from tagmill.jobs import JOBS, REPORT, TRAINING_JOBS, models
from tagmill.jobs.forget import remove_from_inputs
from tagmill.lake.images import IMAGES
from tagmill.lake.records import lease, publish, published
from tagmill.lake.store import TABLES
from tagmill.lake.upkeep import clear_archives, erase_history, vacuum_table
from tagmill.sources.staging import clear_staging


def forget(arguments: Namespace) -> None:
    if not arguments.user and not arguments.post:
        raise InputError("Say what to forget, with --user ID or --post ID.")
    lake, config = open_lake(arguments)
    published(lake)
    if lake.rows(IMAGES):  # before anything is removed: grouping the other photos again needs it
        require_extra("vision")
    with lease(lake, forgetting=True):
        # Counts, topics and the report all hold traces of a post, so whatever exists is computed again.
        jobs = [
            job
            for job in JOBS.values()
            if not job.takes_files
            and job not in TRAINING_JOBS  # hours of work, so models are marked stale instead
            and (any(map(lake.exists, job.writes)) or any((lake.root / name).exists() for name in job.files))
        ]
        removed = remove_from_inputs(lake, arguments.user, arguments.post)
        run_watched(lake, config, [job for job in jobs if job is not REPORT])
        stale = models.forget(lake)
        if REPORT in jobs:
            run_watched(lake, config, [REPORT])
        tables = list(filter(lake.exists, TABLES.values()))
        publish(lake, tables)
        for table in tables:
            erase_history(lake, table, days=0)
        clear_archives(lake)
        clear_staging(lake.root)
    if arguments.format != "table":
        print_records([{"posts_removed": removed}], arguments.format)
        return
    print(f"Posts removed: {removed:,}. These ids will be left out of every later ingest.")
    print("All earlier versions of the tables are erased, so time travel starts again from now.")
    if stale:
        print(f"These models learned from them, and are marked stale: {', '.join(map(str, stale))}")


def vacuum(arguments: Namespace) -> None:
    lake, _ = open_lake(arguments)
    published(lake)
    with lease(lake):
        clear_staging(lake.root)
        tables = filter(lake.exists, TABLES.values())
        print_records([vacuum_table(lake, table, arguments.days) for table in tables], arguments.format)
