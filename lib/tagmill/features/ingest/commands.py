"""`tagmill ingest`, and its dry run."""

import sys
from argparse import Namespace
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.cli.context import open_to_run
from tagmill.cli.jobs import stage
from tagmill.cli.output import print_rows, printable
from tagmill.features.ingest.plan import plan_reading
from tagmill.features.ingest.staged_input import clean_tasks, first_rows_task
from tagmill.features.ingest.understanding import Understanding
from tagmill.features.ingest.upsert.merge import merge
from tagmill.features.ingest.versions import POST, VERSIONS, number_copies
from tagmill.lake.forgotten import Forgotten
from tagmill.lake.tables import FORGOTTEN
from tagmill.readers.frames import open_delta
from tagmill.readers.records import WHOLE_FILE
from tagmill.stores import stores_named

POSTS_SHOWN = 10
_REJECTIONS_SHOWN = 5
_ROWS_READ = 200_000  # at least, so that a small input is seen whole


def ingest(arguments: Namespace) -> None:
    if arguments.dry_run:
        dry_run(arguments)
    else:
        stage(arguments)


def dry_run(arguments: Namespace) -> None:
    """Read the start of the input as ingest would, and show its first posts."""
    lake, config = open_to_run(arguments)
    understanding, versions, rejected, private = Understanding(), [VERSIONS.empty_table()], [], 0
    with TemporaryDirectory() as archives:
        plan = plan_reading(config.ingest, lake.root, Path(archives))
        lake.stores |= stores_named(plan.delta_tables)
        for table in plan.delta_tables:
            frame = open_delta(lake.spark, table, config.ingest.columns)
            plan.tasks += first_rows_task(frame, table, _ROWS_READ)
        for batch in clean_tasks(plan.tasks, config.ingest, understanding=understanding):
            versions.append(batch.posts)
            rejected += batch.rejected
            understanding.unread_values += batch.unread
            private += len(batch.marks)
            if sum(map(len, versions)) + len(rejected) + private >= _ROWS_READ:
                break
    rows = number_copies(pa.concat_tables(versions))
    rows = rows.filter(~Forgotten.from_table(lake.load(FORGOTTEN)).covers(rows))
    posts = _first_posts(rows)

    notes = [*understanding.lines()]
    notes.append(f"Rows looked at: {len(rows):,} readable, {len(rejected):,} unreadable, {private:,} private")
    for row in rejected[:_REJECTIONS_SHOWN]:
        place = f", row {row.row}" if row.row > WHOLE_FILE else ""
        notes.append(f"  {Path(row.file).name}{place}: {row.reason}")
    notes.append("Nothing was written.")
    names = [name for name in POST.names if name != "typed_tags" and posts[name].null_count < len(posts)]
    if names:
        print_rows(names, (list(post.values()) for post in posts.select(names).to_pylist()), arguments.format)
    for note in notes:
        print(printable(note), file=sys.stdout if arguments.format == "table" else sys.stderr)


def _first_posts(versions: pa.Table) -> pa.Table:
    """In the order of the input, each merged from all its rows."""
    if not len(versions):
        return POST.empty_table()
    first = versions["post_id"].unique()[:POSTS_SHOWN]
    posts = merge(versions.filter(pc.is_in(versions["post_id"], first))).posts
    return posts.take(pc.index_in(first, posts["post_id"]))
