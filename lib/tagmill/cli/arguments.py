"""The command line: the commands of every lake, and those that the features declare."""

import argparse
from pathlib import Path

from tagmill.spec.commands import LABELLING, UPKEEP, USES, Commands, count, positive
from tagmill.spec.registry import FEATURES, JOBS, TABLES
from tagmill.spec.table import Input

_TIMES = "yesterday, previous, '3 days ago' or 2026-03-01T06:00Z"


def _add_publication_commands(commands: Commands) -> None:
    publish = commands.add(
        UPKEEP,
        "publish",
        "tagmill.cli.publications:publish",
        "check the last ingest, then show readers the new tables",
    )
    add = publish.add_argument
    add("jobs", nargs="*", type=_job, metavar="JOB", help="default: the main job, and any other that waits")
    add("--check", action="store_true", help="only check that the last ingest was accepted")
    add(
        "--lost",
        action="append",
        choices=[name for name, table in TABLES.items() if isinstance(table.role, Input)],
        metavar="TABLE",
        help="only publish what is left of a damaged input table",
    )
    add(
        "--input",
        dest="ingest.files",
        action="append",
        default=[],
        metavar="FILE",
        help="refuse unless this is what was last ingested",
    )

    commands.add(
        USES, "history", "tagmill.cli.publications:history", "list what was published when", quick=True
    )
    changes = commands.add(
        USES, "changes", "tagmill.cli.publications:changes", "show what has changed since yesterday"
    )
    changes.add_argument(
        "what", nargs="?", metavar="WHAT", help="posts, tags, stophashtags, labels or dataset; default: all"
    )
    changes.add_argument("--since", metavar="TIME", help=f"{_TIMES} (yesterday, or the first publication)")
    changes.add_argument("--as-of", metavar="TIME", help="up to this time, and not until now")

    commands["sql"].add_argument("--as-of", metavar="TIME", help=f"the lake as it was then: {_TIMES}")
    commands["sql"].add_argument("--since", metavar="TIME", help="add the tables of then, as before.NAME")


def _job(name: str) -> str:
    if name not in JOBS:
        raise argparse.ArgumentTypeError(f"{name} is no job; the jobs are {', '.join(JOBS)}")
    return name


def _add_maintenance_commands(commands: Commands) -> None:
    forget = commands.add(
        UPKEEP,
        "forget",
        "tagmill.cli.maintenance:forget",
        "remove owners or posts for good, history included",
    )
    forget.add_argument("--user", action="append", default=[], metavar="ID")
    forget.add_argument("--post", action="append", default=[], metavar="ID")
    forget.add_argument(
        "--even-if-absent", action="store_true", help="also take ids that the lake lacks, to keep them out"
    )
    settings = commands.add(
        UPKEEP,
        "settings",
        "tagmill.cli.settings:settings",
        "show or reset the settings that the lake remembers",
    )
    settings.add_argument(
        "--reset", nargs="*", metavar="NAME", help="settings or sections to return to their defaults (all)"
    )
    settings.add_argument("--input", metavar="PATH", help="only ingest's options for this file or folder")
    vacuum = commands.add(
        UPKEEP, "vacuum", "tagmill.cli.maintenance:vacuum", "compact the tables and delete old versions"
    )
    vacuum.add_argument("--days", type=count, default=7, help="days of history to keep (7)")
    commands.add(
        UPKEEP,
        "prepare",
        "tagmill.cli.installation:prepare",
        "fill the caches once, so that every run starts sooner",
    )
    doctor = commands.add(
        UPKEEP, "doctor", "tagmill.cli.doctor:doctor", "check that the executors have what jobs will need"
    )
    doctor.add_argument(
        "jobs", nargs="*", type=_job, metavar="JOB", help="also check these jobs' libraries, models and GPU"
    )
    doctor.add_argument("--wait", type=positive, default=55, metavar="SECONDS", help="for all answers (55)")
    jars = commands.add(
        UPKEEP, "jars", "tagmill.cli.installation:jars", "download every jar, for a machine that is offline"
    )
    jars.add_argument("folder", type=Path, metavar="DIR", help="there, set TAGMILL_JARS to its copy")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tagmill",
        usage="tagmill COMMAND [options]",
        description="Turn tagged photos into clean labels, a training set and a model.\n"
        "Start with `tagmill demo`. `tagmill COMMAND --help` lists a command's options.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = Commands(parser, JOBS)
    run = commands.add(
        LABELLING,
        "run",
        "tagmill.cli.jobs:run",
        "the main job: read posts, label them and write a report",
    )
    run.add_argument(
        "--no-refit", action="store_true", help="label only new and changed posts, as last fitted"
    )
    sql = commands.add(LABELLING, "sql", "tagmill.cli.sql:sql", "query the tables with SQL", quick=True)
    sql.add_argument("query", metavar="QUERY")
    for feature in FEATURES:
        feature.add_commands(commands)
    _add_publication_commands(commands)
    _add_maintenance_commands(commands)
    parser.epilog = commands.overview()
    return parser
