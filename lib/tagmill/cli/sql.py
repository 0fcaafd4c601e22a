"""`tagmill sql`: a query on the published tables, with no JVM."""

import itertools
import re
import sys
from argparse import Namespace

import duckdb

from tagmill.cli.context import open_published
from tagmill.cli.output import ROWS_A_PAGE, print_rows
from tagmill.errors import InputError
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.pipeline.fingerprints import is_out_of_date, ran_on_newest_tables
from tagmill.spec.registry import JOBS, TABLES, with_upstream


def sql(arguments: Namespace) -> None:
    lake = open_published(arguments)
    words = set(re.findall(r"\w+", arguments.query.lower()))
    if not vars(arguments).get("as_of"):
        _require_published(lake, words)
    quick = [job for job in JOBS.values() if job.without_refit and ran_on_newest_tables(lake, job)]
    # No warning for what `run --no-refit` has kept up to date.
    words -= {table.name for job in quick for table in job.writes}
    writers = [job for job in JOBS.values() if any(table.name in words for table in job.writes)]
    if late := [job.name for job in with_upstream(writers) if is_out_of_date(lake, job.name)]:
        print(f"Some results are older than the lake's input. Run again: {', '.join(late)}.", file=sys.stderr)
    try:
        try:
            result = lake.connect().execute(arguments.query)
        except duckdb.IOException:  # `vacuum` has just merged the files, and a new connection finds that one
            result = lake.connect().execute(arguments.query)
        if result and result.description:
            _print_result(result, arguments.format)
    except duckdb.Error as error:
        raise InputError(str(error).removeprefix("Invalid Input Error: ")) from None


def _require_published(shown: Lake, words: set[str]) -> None:
    """A lake whose publications are lost must not look empty."""
    newest, asked = shown.pinned(None), [table for name, table in TABLES.items() if name in words]
    waiting = any(not shown.exists(table) and newest.exists(table) for table in asked)
    if waiting and not shown.exists(POSTS) and newest.rows(POSTS):
        raise InputError(
            f"{shown.root} has posts, but none are published: they were ingested with --no-publish, or the "
            "table `publications` is lost. Publish them with `tagmill publish ingest`, "
            "or together with their results with `tagmill run`."
        )


def _print_result(result: duckdb.DuckDBPyConnection, form: str) -> None:
    rows = itertools.chain.from_iterable(iter(lambda: result.fetchmany(ROWS_A_PAGE), []))
    print_rows([column[0] for column in result.description], rows, form)
