"""Runs a plan: reads each task's rows, cleans them and stages them, with counts of what became of them."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.batches import from_frame
from tagmill.errors import InputError
from tagmill.locations import is_local
from tagmill.settings.main_job import IngestSettings
from tagmill.sources import limits
from tagmill.sources.clean import Cleaned, clean
from tagmill.sources.clean.conventions import SAMPLE_ROWS, Conventions
from tagmill.sources.forgotten import Forgotten
from tagmill.sources.formats.frames import FrameBatch, open_delta
from tagmill.sources.plan import Plan, Task
from tagmill.sources.records import WHOLE_FILE, RejectedRow
from tagmill.sources.rows import BATCH_ROWS, NO_PLACE, as_text
from tagmill.sources.spread import grouped, in_threads, spread
from tagmill.sources.staging import stage, staged
from tagmill.sources.versions import number_copies

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import DataFrame, SparkSession

REJECTED = pa.schema({"file": pa.string(), "row": pa.int64(), "reason": pa.string(), "text": pa.string()})


@dataclass
class Intake:
    posts: list[str] = field(default_factory=list)  # staged files of VERSIONS
    rejected: list[str] = field(default_factory=list)  # staged files of REJECTED
    counts: Counter[str] = field(default_factory=Counter)
    newest_file: float = 0.0
    first_unread: str | None = None  # why the first file that gave nothing did not

    def add(self, other: Intake) -> None:
        self.posts += other.posts
        self.rejected += other.rejected
        self.counts += other.counts
        self.newest_file = max(self.newest_file, other.newest_file)
        self.first_unread = self.first_unread or other.first_unread


def take_in(
    plan: Plan,
    settings: IngestSettings,
    forgotten: Forgotten,
    folder: Path,
    spark: SparkSession | None,
    driver_reads_local: bool = False,
) -> Intake:
    """Read and clean all the input, once, into a staging folder."""

    def keep(batches: Iterable[Cleaned]) -> Iterator[Intake]:
        return (_stage(batch, forgotten, settings.id_prefix, folder) for batch in _gathered(batches))

    here = {
        task.number for task in plan.tasks if not spark or (driver_reads_local and is_local(task.within[0]))
    }
    parts = list(
        keep(clean_tasks((task for task in plan.tasks if task.number in here), settings, in_threads))
    )
    if others := [task for task in plan.tasks if task.number not in here]:
        parts += (
            spread(others, spark).mapPartitions(lambda tasks: keep(clean_tasks(tasks, settings))).collect()
        )
    for number, path in enumerate(plan.delta_tables, len(plan.tasks)):
        assert spark, "Delta tables are read by Spark"
        fields = open_delta(spark, path, settings.columns)
        # The slash makes relative image paths start from the table's own folder.
        parts += clean_frame(fields, f"{path}/", settings, [path], number).mapPartitions(keep).collect()

    intake = Intake()
    for part in parts:
        intake.add(part)
    if 0 < intake.counts["unread_files"] == intake.counts["rejected"] and not intake.counts["posts"]:
        raise InputError(intake.first_unread)
    return intake


def clean_tasks(
    tasks: Iterable[Task], settings: IngestSettings, mapping: Callable[..., Iterator[Cleaned]] = map
) -> Iterator[Cleaned]:
    """With `in_threads` for `mapping`, batches are cleaned while the next are read."""

    def cleanings() -> Iterator[Callable[[], Cleaned]]:
        for task in tasks:
            conventions = Conventions(None)
            for rows, file in task.work.readings(settings.columns):
                if file is not conventions.file:
                    conventions = Conventions(file)
                yield partial(clean, rows, conventions, settings, task.within, task.number)

    return mapping(operator.call, cleanings())


def clean_frame(
    fields: DataFrame, name: str, settings: IngestSettings, within: Sequence[Path] = (), task: int = 0
) -> RDD[Cleaned]:
    """`fields` are as `select_fields` gives them, and `name` stands for their file."""
    start = from_frame(fields.limit(SAMPLE_ROWS)).collect()
    conventions = Conventions(FrameBatch(name, pa.concat_tables(start)) if start else None)

    def cleaned(table: pa.Table) -> Iterator[Cleaned]:
        for rows in FrameBatch(name, table).read():
            batch = clean(rows, conventions, settings, within, task)
            # A row's place changes with every compaction, and a repeat would reject it anew.
            yield batch._replace(rejected=[replace(row, row=NO_PLACE) for row in batch.rejected])

    return from_frame(fields).flatMap(cleaned)


def with_copies_numbered(intake: Intake, folder: Path, spark: SparkSession | None) -> Intake:
    """Equal rows without an id were all given the same one, whichever tasks read them."""
    if not intake.counts["without_id"]:
        return intake
    rows = intake.counts["posts"]
    equals = grouped(spread(intake.posts, spark, rows).map(staged), "post_id", rows)
    return replace(intake, posts=equals.map(lambda posts: stage(number_copies(posts), folder)).collect())


def _gathered(batches: Iterable[Cleaned]) -> Iterator[Cleaned]:
    """The small batches of small files, joined."""
    waiting: list[Cleaned] = []

    def joined() -> Cleaned:
        posts = pa.concat_tables(batch.posts for batch in waiting).combine_chunks()
        rejected = [row for batch in waiting for row in batch.rejected]
        return Cleaned(posts, rejected, pa.concat_tables(batch.marks for batch in waiting).combine_chunks())

    rows = 0
    for batch in batches:
        waiting.append(batch)
        rows += len(batch.posts) + len(batch.rejected) + len(batch.marks)
        if rows >= BATCH_ROWS // 2:
            yield joined()
            waiting, rows = [], 0
    if waiting:
        yield joined()


def _stage(batch: Cleaned, forgotten: Forgotten, id_prefix: str, folder: Path) -> Intake:
    posts = pa.concat_tables([batch.posts, batch.marks]) if len(batch.marks) else batch.posts
    rejected = [row for row in batch.rejected if not forgotten.mentioned_in(row.text, id_prefix, row.file)]
    unread = [f"{row.file}: {row.reason}" for row in rejected if row.row == WHOLE_FILE]
    counts = Counter(
        posts=len(posts),
        without_id=pc.sum(posts["made_id"], min_count=0).as_py(),
        with_subject=len(posts) - posts["subject"].null_count,
        private=len(batch.marks),
        forgotten=len(batch.rejected) - len(rejected),
        rejected=len(rejected),
        unread_files=len(unread),
    )
    return Intake(
        [stage(posts, folder)] if len(posts) else [],
        [stage(rejected_table(rejected), folder)] if rejected else [],
        counts,
        pc.max(posts["modified"]).as_py() or 0.0,
        next(iter(unread), None),
    )


def rejected_table(rejected: list[RejectedRow]) -> pa.Table:
    rows = [
        (as_text(row.file), row.row, as_text(row.reason), as_text(row.text[: limits.REJECTED_CHARACTERS]))
        for row in rejected
    ]
    return pa.table(list(zip(*rows, strict=True)), REJECTED)
