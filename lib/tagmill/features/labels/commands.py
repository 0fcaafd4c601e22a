"""`tagmill override` and `--classes`: the user's corrections, and the classes that they want."""

from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pyarrow as pa

from tagmill.cli.context import open_lake
from tagmill.cli.output import print_records
from tagmill.errors import InputError
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.classes import load_naming
from tagmill.features.labels.corrections import Corrections, merge_latest
from tagmill.features.labels.spec import CLASSES, LABELS, OVERRIDES, RULES
from tagmill.features.labels.stored.storing import store_rules
from tagmill.features.tags.spec import VOCABULARY
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish, published
from tagmill.lake.queries import Row
from tagmill.lake.store import Lake
from tagmill.readers.answers import read_table
from tagmill.readers.classes import read_classes
from tagmill.settings import Settings
from tagmill.spec.job import Job
from tagmill.spec.table import Table
from tagmill.text.hashtags import normalise
from tagmill.text.vocabulary import in_id_order

MOST_ROWS_IN_MEMORY = 3_000_000  # a larger `labels` is left to its job
WAIT_SECONDS = 10  # for the review grid, which holds `overrides` for a moment at each click


def override(arguments: Namespace) -> None:
    lake, config = open_lake(arguments)
    published(lake)
    corrections, rules = read_overrides(arguments.file)
    is_applied = store_corrections(lake, config, corrections, rules, arguments.file)
    stored = len(corrections) + len(rules)
    if arguments.format != "table":
        print_records([{"corrections": stored, "applied": is_applied}], arguments.format)
        return
    where = "They are in `labels` now" if is_applied else "Run `tagmill labels` to apply them"
    print(f"Corrections stored: {stored:,}. {where}, and every later run keeps them.")


def store_corrections(
    lake: Lake, config: Settings, corrections: pa.Table, rules: pa.Table, path: Path
) -> bool:
    """Store and publish them. Returns whether `labels` has them now, or is left to its job."""
    with ExitStack() as leases:
        leases.enter_context(lease(lake, [OVERRIDES, RULES], wait=WAIT_SECONDS))
        _require_posts(lake, corrections, path)
        for table, rows in {OVERRIDES: corrections, RULES: rules}.items():
            replace_if_changed(lake, table, merge_latest(lake.load(table), rows))
        is_free = False
        with suppress(InputError):  # a job has `labels`, and it is left to the next one
            leases.enter_context(lease(lake, [LABELS], reading=[VOCABULARY, CLASSES]))
            is_free = True
        # After a killed run the newest `labels` may not belong with the published tables.
        is_settled = lake.exists(LABELS) and lake.version(LABELS) == published(lake).version(LABELS)
        is_applied = is_free and is_settled and lake.rows(LABELS) <= MOST_ROWS_IN_MEMORY
        if is_applied:
            _correct_labels(lake, config)
        publish(lake, [OVERRIDES, RULES, LABELS] if is_applied else [OVERRIDES, RULES])
        store_rules(lake)
    return is_applied


@contextmanager
def with_classes(lake: Lake, jobs: Sequence[Job], arguments: Namespace) -> Iterator[None]:
    """Store the classes of `--classes`, if given, once it is certain that the jobs can have their locks."""
    with ExitStack() as leases:
        if arguments.classes:
            leases.enter_context(lease(lake, [CLASSES, *(table for job in jobs for table in job.writes)]))
            store_classes(lake, arguments.classes)
        yield


def store_classes(lake: Lake, path: Path) -> None:
    """Replace the lake's classes. An empty file leaves it with none."""
    rows = [wanted._asdict() for wanted in read_classes(path)]
    replace_if_changed(lake, CLASSES, pa.Table.from_pylist(rows, CLASSES.arrow))


def read_overrides(path: Path) -> tuple[pa.Table, pa.Table]:
    """The file's rows of `overrides` and of `rules`. A row with a tag and no post is a rule."""
    rows = read_table([path], [], ["post_id", "hashtag", "label", "correct"])
    if rows["label"].null_count == len(rows) and not rows["post_id"].null_count:  # `tag` holds the labels
        rows = read_table([path], ["post_id", "label"], ["correct", "hashtag"])
    corrections: list[Row] = []
    rules: list[Row] = []
    for row in rows.to_pylist():
        post, tag = row["post_id"], normalise(row["hashtag"] or "")
        if not post and not tag:
            raise InputError(f"{path}: a row has no post_id. Give it one or, to make it a rule, a tag.")
        subject = f"post {post}" if post else f"tag {tag}"
        if not row["label"]:
            raise InputError(f"{path}: a row of {subject} has no label. Give it one, or delete the row.")
        if row["correct"] is None:
            raise InputError(f"{path}: {subject} has no `kept`. Give each row a label, and true or false.")
        for label in row["label"]:
            verdict = {"post_id": post, "tag": tag, "label": label, "kept": row["correct"]}
            (corrections if post else rules).append(verdict)
    return pa.Table.from_pylist(corrections, OVERRIDES.arrow), pa.Table.from_pylist(rules, RULES.arrow)


def _require_posts(lake: Lake, corrections: pa.Table, path: Path) -> None:
    db = lake.connect()
    db.register("corrections", corrections)
    query = "SELECT DISTINCT post_id FROM corrections ANTI JOIN posts USING (post_id) ORDER BY post_id"
    if unknown := db.sql(query).fetchall():
        others = f" (nor are {len(unknown) - 1:,} more)" if len(unknown) > 1 else ""
        raise InputError(f"{path}: post {unknown[0][0]} is not in the lake{others}. Nothing was stored.")


def _correct_labels(lake: Lake, config: Settings) -> None:
    tags = in_id_order(lake.load(VOCABULARY))
    naming = load_naming(lake, config, tags)
    corrections = Corrections.of(lake.load(OVERRIDES), lake.load(RULES), naming, Catalogue.of(tags, naming))
    labels = corrections.apply(lake.load(LABELS))
    lake.replace(LABELS, pa.concat_tables([labels, corrections.rows(labels.schema)]))


def replace_if_changed(lake: Lake, table: Table, rows: pa.Table) -> None:
    """The same rows again must not make the next run think that there is work to do."""
    if rows.to_pylist() != lake.load(table).to_pylist():
        lake.replace(table, rows)
