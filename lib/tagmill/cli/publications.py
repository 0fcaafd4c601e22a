"""The commands that publish a lake's tables, and look back over what was published."""

import pkgutil
import sys
from argparse import Namespace

from tagmill.cli.context import find_lake, open_lake
from tagmill.cli.output import print_records, printable
from tagmill.lake.history import changes_query, default_since, list_publications, write_time
from tagmill.lake.locks import accept_loss, lease
from tagmill.lake.publications import published
from tagmill.lake.store import Lake
from tagmill.spec.registry import JOBS, TABLES


def publish(arguments: Namespace) -> None:
    from tagmill.pipeline.publication import publish_jobs

    lake, config = open_lake(arguments)
    published(lake)
    if arguments.lost:
        accept_loss(lake, [TABLES[name] for name in arguments.lost])
        print(f"Published what is left of {', '.join(arguments.lost)}. Ingest or enter the lost rows again.")
        return
    with lease(lake, JOBS["ingest"].writes if arguments.check else None):
        ingest = pkgutil.resolve_name(JOBS["ingest"].gate)(
            lake, config.publish, vars(arguments)["ingest.files"] and config.ingest.files
        )
        tables = [] if arguments.check else publish_jobs(lake, [JOBS[name] for name in arguments.jobs])
    names = [table.name for table in tables]
    if arguments.format != "table":
        counts = {"posts": ingest.readable, "rejected": ingest.rejected}
        print_records([counts | {"published": names}], arguments.format)
    else:
        counts_told = f"{ingest.readable:,} posts, {ingest.rejected:,} unreadable rows"
        print(printable(f"Passed the gate: {ingest.name} ({counts_told})"))
        if not arguments.check:
            print(f"Published: {', '.join(names)}" if names else "Readers have the newest tables already.")
    if not arguments.check:
        register(lake, config.publish.catalog)


def register(lake: Lake, database: str) -> None:
    """Put the published tables in a database of Spark's catalog, if one is named."""
    if not database:
        return
    from tagmill.lake.catalog import outlives_session, register_tables

    if outlives_session(lake.spark):
        names = register_tables(published(lake), lake.spark, database)
        print(f"Tables in the catalog's database {database}: {len(names)}", file=sys.stderr)
    else:
        print(
            "No table was registered: this Spark has no metastore, so its catalog ends with the command. "
            "Submit it with --conf spark.sql.catalogImplementation=hive.",
            file=sys.stderr,
        )


def history(arguments: Namespace) -> None:
    listed = list_publications(find_lake(arguments))
    print_records(
        [row | {"published_at": write_time(row["published_at"])} for row in listed], arguments.format
    )


def changes(arguments: Namespace) -> None:
    from tagmill.cli.sql import sql

    if arguments.since is None:
        published(lake := find_lake(arguments))
        arguments.since = default_since(lake)
        if arguments.since != "yesterday":
            print("The lake is under a day old, so this is since its first publication.", file=sys.stderr)
    sql(Namespace(**vars(arguments), query=changes_query(arguments.what)))
