"""Everything that the input gave: its posts, its rejected rows, and how many of each."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.locations import is_local
from tagmill.sources import limits
from tagmill.sources.clean import Cleaned
from tagmill.sources.delta import read_delta
from tagmill.sources.forgotten import Forgotten
from tagmill.sources.identity import number_copies
from tagmill.sources.options import Options
from tagmill.sources.plan import Plan
from tagmill.sources.records import WHOLE_FILE, RejectedRow
from tagmill.sources.rows import BATCH_ROWS, as_text
from tagmill.sources.spread import grouped, spread
from tagmill.sources.staging import stage, staged
from tagmill.sources.tasks import Task

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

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
    options: Options,
    forgotten: Forgotten,
    folder: Path,
    spark: SparkSession | None,
    driver_reads_local: bool = False,
) -> Intake:
    """Read and clean all the input, once, into a staging folder."""

    def keep(batches: Iterable[Cleaned]) -> Iterator[Intake]:
        return (_stage(batch, forgotten, options.id_prefix, folder) for batch in _gathered(batches))

    def read(tasks: Iterable[Task]) -> Iterator[Intake]:
        return keep(batch for task in tasks for batch in task.run(options))

    here = {task.number for task in plan.tasks if driver_reads_local and is_local(task.within[0])}
    parts = list(read(task for task in plan.tasks if task.number in here))
    if others := [task for task in plan.tasks if task.number not in here]:
        parts += spread(others, spark).mapPartitions(read).collect()
    for number, path in enumerate(plan.delta_tables, len(plan.tasks)):
        assert spark, "Delta tables are read by Spark"
        parts += read_delta(spark, path, options, number).mapPartitions(keep).collect()
    intake = Intake()
    for part in parts:
        intake.add(part)

    counts = intake.counts
    if 0 < counts["unread_files"] == counts["rejected"] and not counts["posts"]:
        raise InputError(intake.first_unread)
    if not counts["without_id"]:
        return intake
    equals = grouped(spread(intake.posts, spark, counts["posts"]).map(staged), "post_id", counts["posts"])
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
        [stage(_as_table(rejected), folder)] if rejected else [],
        counts,
        pc.max(posts["modified"]).as_py() or 0.0,
        next(iter(unread), None),
    )


def _as_table(rejected: list[RejectedRow]) -> pa.Table:
    rows = [
        (as_text(row.file), row.row, as_text(row.reason), as_text(row.text[: limits.REJECTED_CHARACTERS]))
        for row in rejected
    ]
    return pa.table(list(zip(*rows, strict=True)), REJECTED)
