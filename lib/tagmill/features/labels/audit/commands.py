"""`tagmill audit`: draws the sample, takes the verdicts on it, and prints precision."""

import sys
from argparse import Namespace
from pathlib import Path

import pyarrow as pa

from tagmill.cli.context import open_lake
from tagmill.cli.output import print_records
from tagmill.errors import InputError
from tagmill.features.labels.audit.precision import describe_precision, measure_precision
from tagmill.features.labels.audit.sampling import draw_sample
from tagmill.features.labels.classes import Naming, load_naming
from tagmill.features.labels.commands import WAIT_SECONDS, replace_if_changed, store_corrections
from tagmill.features.labels.corrections import merge_latest
from tagmill.features.labels.spec import AUDIT_SAMPLE, RULES
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish, published
from tagmill.lake.queries import query_rows
from tagmill.lake.store import Lake
from tagmill.readers.answers import read_gold
from tagmill.settings import Settings
from tagmill.text.hashtags import normalise


def audit(arguments: Namespace) -> None:
    lake, config = open_lake(arguments)
    published(lake)
    if arguments.size:
        _print_sample(lake, arguments)
        return
    if arguments.file:
        _store_verdicts(lake, config, arguments.file)
    db = published(lake).connect()
    if rows := measure_precision(db):
        print_records(rows, arguments.format)
    else:
        print(describe_precision(db), file=sys.stdout if arguments.format == "table" else sys.stderr)


def store_sample(lake: Lake, size: int, seed: int) -> pa.Table:
    """Draw rows, add them to `audit_sample` and publish it. The caller holds its lease."""
    earlier = lake.load(AUDIT_SAMPLE)
    answered = earlier.filter(earlier["kept"].is_valid())
    with published(lake).connect() as db:
        db.register("answered", answered)  # `labels` has them as corrected only once a run has applied them
        db.execute(
            "CREATE TEMP VIEW labels AS FROM memory.main.labels ANTI JOIN answered USING (post_id, label)"
        )
        drawn = draw_sample(db, size, seed)
    if not len(drawn):
        raise InputError(f"{lake.root} has no unjudged labels to audit. Make some with `tagmill run`.")
    rows = merge_latest(merge_latest(earlier, drawn), answered)
    replace_if_changed(lake, AUDIT_SAMPLE, rows.sort_by([("post_id", "ascending"), ("label", "ascending")]))
    publish(lake, [AUDIT_SAMPLE])
    return drawn


def _print_sample(lake: Lake, arguments: Namespace) -> None:
    with lease(lake, [AUDIT_SAMPLE], wait=WAIT_SECONDS):
        drawn = store_sample(lake, arguments.size, arguments.seed)
    db = published(lake).connect()
    db.register("drawn", drawn.append_column("place", [range(len(drawn))]))
    query = "SELECT post_id, label, image FROM drawn LEFT JOIN posts USING (post_id) ORDER BY place"
    print_records(query_rows(db, query), arguments.format)
    print(
        "Save this with --format csv, add a column `kept` of yes or no, and give it to `tagmill audit`.",
        file=sys.stderr,
    )


def _store_verdicts(lake: Lake, config: Settings, path: Path) -> None:
    rows = read_gold(path, needs_label=True)
    verdicts = pa.table(
        {"post_id": rows["post_id"], "label": rows["tag"], "kept": rows["correct"]}
    ).drop_null()
    if not len(verdicts):
        raise InputError(f"{path}: no row has a verdict. Add a column `kept` that says yes or no.")
    with lease(lake, [AUDIT_SAMPLE], wait=WAIT_SECONDS):
        store_corrections(lake, config, verdicts, RULES.arrow.empty_table(), path)
        sample, others = with_verdicts(lake.load(AUDIT_SAMPLE), verdicts, load_naming(lake, config))
        replace_if_changed(lake, AUDIT_SAMPLE, sample)
        publish(lake, [AUDIT_SAMPLE])
    said = [f"Verdicts stored as corrections: {len(verdicts):,}."]
    if others:
        said.append(f"Not in the random sample, and so in no estimate: {others:,}.")
    if others < len(verdicts):
        said.append("`tagmill run` recalibrates the scores and the report.")
    print(*said, file=sys.stderr)


def with_verdicts(sample: pa.Table, verdicts: pa.Table, naming: Naming) -> tuple[pa.Table, int]:
    """The sample with the verdicts on it, and how many of them are on something else."""
    rows, others = sample.to_pylist(), 0
    by_pair = {(row["post_id"], normalise(row["label"])): row for row in rows}
    for post, label, kept in (verdict.values() for verdict in verdicts.to_pylist()):
        if row := by_pair.get((post, label)) or by_pair.get((post, normalise(naming.label_for(label)))):
            row["kept"] = kept
        else:
            others += 1
    return pa.Table.from_pylist(rows, sample.schema), others
