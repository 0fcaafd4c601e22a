"""Runs a plan: reads each task's rows, cleans them and stages them, with counts of what became of them."""

from __future__ import annotations

import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.features.ingest.clean import Cleaned, clean
from tagmill.features.ingest.clean.conventions import SAMPLE_ROWS, Conventions
from tagmill.features.ingest.plan import Files, FileSplit, Plan, Task
from tagmill.features.ingest.rejected_ids import mentioned_ids, with_ids
from tagmill.features.ingest.spec import KEPT_IDS, PRIVACY_MARKS, IngestSettings
from tagmill.features.ingest.understanding import Understanding
from tagmill.features.ingest.versions import are_flagged
from tagmill.lake.forgotten import Forgotten, digest
from tagmill.lake.staging import stage
from tagmill.lake.store import Lake
from tagmill.locations import is_local
from tagmill.readers import limits
from tagmill.readers.columns import MARK_FIELDS, has_privacy, is_takedown_list
from tagmill.readers.frames import Frame, FrameBatch, open_delta
from tagmill.readers.records import WHOLE_FILE, RejectedRow
from tagmill.readers.rows import BATCH_ROWS, NO_PLACE, Rows, as_text
from tagmill.spark.batches import from_frame
from tagmill.spark.session import is_one_machine
from tagmill.spark.threads import in_threads, needs_spark, parallelize
from tagmill.stores import stores_named

if TYPE_CHECKING:
    from pyspark import RDD
    from pyspark.sql import SparkSession

REJECTED = pa.schema({"file": pa.string(), "row": pa.int64(), "reason": pa.string(), "text": pa.string()})


@dataclass
class StagedInput:
    posts: list[str] = field(default_factory=list)  # staged files of VERSIONS
    rejected: list[str] = field(default_factory=list)  # staged files from `rejected_table`
    counts: Counter[str] = field(default_factory=Counter)
    error: str | None = None  # what stopped the reading; the input's privacy marks are staged all the same
    first_unread: str | None = None  # the error of the first file that could not be read at all
    understanding: Understanding = field(default_factory=Understanding)

    def add(self, other: StagedInput) -> None:
        self.posts += other.posts
        self.rejected += other.rejected
        self.counts += other.counts
        self.error = self.error or other.error
        self.first_unread = self.first_unread or other.first_unread
        self.understanding.add(other.understanding)


def stage_input(
    lake: Lake, plan: Plan, settings: IngestSettings, forgotten: Forgotten, folder: Path
) -> tuple[StagedInput, SparkSession | None]:
    """Read and clean all the input, once, into a staging folder.

    Spark is returned too, if there is enough to read or to compare to be worth its start.
    """
    lake.stores |= stores_named(plan.delta_tables)
    frames = plan.frames + [(open_delta(lake.spark, at, settings.columns), at) for at in plan.delta_tables]
    spark = lake.spark if frames or needs_spark(plan.parallel_size) else None
    # Workers that share no folder with the driver cannot open its files.
    driver_reads_local = spark and not is_one_machine(spark) and not is_local(lake.root)

    former_ids = lake.exists(KEPT_IDS)  # only the migration writes it
    plan = replace(plan, tasks=[replace(task, former_ids=former_ids) for task in plan.tasks])

    def keep(batches: Iterable[Cleaned]) -> Iterator[StagedInput]:
        return (_stage(batch, forgotten, settings, folder) for batch in _gathered(batches))

    def read(tasks: Iterable[Task], mapping: Callable[..., Iterator[Cleaned]] = map) -> Iterator[StagedInput]:
        tasks, understanding = list(tasks), Understanding()
        try:
            yield from keep(clean_tasks(tasks, settings, mapping, understanding))
            yield StagedInput(understanding=understanding)
        except InputError as error:
            yield StagedInput(error=str(error))
            yield from keep(_readable_marks(tasks, settings))

    here = {
        task.number for task in plan.tasks if not spark or (driver_reads_local and is_local(task.within[0]))
    }
    parts = list(read((task for task in plan.tasks if task.number in here), in_threads))
    if others := [task for task in plan.tasks if task.number not in here]:
        parts += parallelize(others, spark).mapPartitions(read).collect()
    for number, (frame, path) in enumerate(frames, len(plan.tasks)):
        understanding = Understanding()
        list(clean_tasks(first_rows_task(frame, path, SAMPLE_ROWS), settings, understanding=understanding))
        parts.append(StagedInput(understanding=understanding))
        parts += clean_frame(frame, settings, [path], number, former_ids).mapPartitions(keep).collect()

    incoming = StagedInput()
    for part in parts:
        incoming.add(part)
    if 0 < incoming.counts["unread_files"] == incoming.counts["rejected"] and not incoming.counts["posts"]:
        incoming.error = incoming.error or incoming.first_unread
    rows = incoming.counts["posts"] + incoming.counts["rejected"] + lake.rows(PRIVACY_MARKS)
    return incoming, lake.spark if needs_spark(rows=rows) else spark


def clean_tasks(
    tasks: Iterable[Task],
    settings: IngestSettings,
    mapping: Callable[..., Iterator[Cleaned]] = map,
    understanding: Understanding | None = None,
) -> Iterator[Cleaned]:
    """With `in_threads` for `mapping`, batches are cleaned while the next are read."""

    def cleaned(rows: Rows, conventions: Conventions, task: Task) -> Cleaned:
        batch = clean(rows, conventions, settings, task.within, task.number, task.former_ids)
        if understanding and rows.header and rows.files:
            understanding.note(rows.header, rows.files[0], batch.posts)
        return batch

    def cleanings() -> Iterator[Callable[[], Cleaned]]:
        for task in tasks:
            conventions = Conventions(None)
            for rows, file in task.work.readings(settings.columns):
                if file is not conventions.file:
                    conventions = Conventions(file)
                yield partial(cleaned, rows, conventions, task)

    return mapping(operator.call, cleanings())


def _readable_marks(tasks: Iterable[Task], settings: IngestSettings) -> Iterator[Cleaned]:
    """The privacy marks of an input that is refused, read file by file.

    A date that can be day first or month first marks the post at both times.
    """
    orders = [settings.date_order] if settings.date_order else ["dmy", "mdy"]
    for task in tasks:
        for work in task.work.one_by_one() if isinstance(task.work, Files) else [task.work]:
            with suppress(InputError):
                for rows, file in work.readings(settings.columns):
                    if not has_privacy(rows.fields):
                        continue
                    ids = rows.fields.get("post_id")
                    if ids is not None and not ids.null_count and not is_takedown_list(rows.fields):
                        # With an id, a mark needs none of the fields that can stop the reading.
                        needed = {
                            name: rows.fields[name]
                            for name in (MARK_FIELDS | {"user_id"}) & rows.fields.keys()
                        }
                        rows.fields = needed | {"text": pa.nulls(len(ids), pa.string())}
                    for order in orders:
                        stated = msgspec.structs.replace(settings, date_order=order)
                        batch = clean(
                            rows, Conventions(file), stated, task.within, task.number, task.former_ids
                        )
                        yield batch._replace(posts=batch.posts[:0], rejected=[])


def first_rows_task(frame: Frame, table: Path, count: int) -> list[Task]:
    """The start of a Delta table, to show what was understood; no task if it is empty."""
    start = frame.first(count)
    return [Task(0, FileSplit(start, start), 0, (table,))] if start else []


def clean_frame(
    frame: Frame,
    settings: IngestSettings,
    within: Sequence[Path] = (),
    task: int = 0,
    former_ids: bool = False,
) -> RDD[Cleaned]:
    conventions, name, header = Conventions(frame.first(SAMPLE_ROWS)), frame.name, frame.header

    def cleaned(table: pa.Table) -> Iterator[Cleaned]:
        for rows in FrameBatch(name, header, table).read():
            batch = clean(rows, conventions, settings, within, task, former_ids)
            # A row's place changes with every compaction, and a repeat would reject it anew.
            yield batch._replace(rejected=[replace(row, row=NO_PLACE) for row in batch.rejected])

    return from_frame(frame.fields).flatMap(cleaned)


def _gathered(batches: Iterable[Cleaned]) -> Iterator[Cleaned]:
    """Join the small batches that small files give."""
    waiting: list[Cleaned] = []

    def joined() -> Cleaned:
        posts = pa.concat_tables(batch.posts for batch in waiting).combine_chunks()
        rejected = [row for batch in waiting for row in batch.rejected]
        marks = pa.concat_tables(batch.marks for batch in waiting).combine_chunks()
        return Cleaned(posts, rejected, marks, [values for batch in waiting for values in batch.unread])

    rows = 0
    for batch in batches:
        waiting.append(batch)
        rows += len(batch.posts) + len(batch.rejected) + len(batch.marks)
        if rows >= BATCH_ROWS // 2:
            yield joined()
            waiting, rows = [], 0
    if waiting:
        yield joined()


def _stage(batch: Cleaned, forgotten: Forgotten, settings: IngestSettings, folder: Path) -> StagedInput:
    posts = pa.concat_tables([batch.posts, batch.marks]) if len(batch.marks) else batch.posts
    rejected = [with_ids(row, settings) for row in batch.rejected]
    if forgotten.users or forgotten.posts:
        rejected = [row for row in rejected if not _is_forgotten(row, forgotten, settings.id_prefix)]
    unclear = int(are_flagged(batch.marks, "unclear").sum())  # these rows count as rejected
    unread = [f"{row.file}: {row.reason}" for row in rejected if row.row == WHOLE_FILE]
    counts = Counter(
        posts=len(posts),
        without_id=pc.sum(posts["made_id"], min_count=0).as_py(),
        with_former_id=len(posts) - posts["former_id"].null_count,
        with_subject=len(posts) - posts["subject"].null_count,
        private=len(batch.marks) - unclear,
        unclear=unclear,
        private_owners=int(are_flagged(batch.marks, "owner_is_private").sum()),
        forgotten=len(batch.rejected) - len(rejected),
        rejected=len(rejected),
        unread_files=len(unread),
        unread_values=sum(values.number for values in batch.unread),
    )
    return StagedInput(
        [stage(posts, folder)] if len(posts) else [],
        [stage(rejected_table(rejected), folder)] if rejected else [],
        counts,
        first_unread=next(iter(unread), None),
        understanding=Understanding(unread_values=list(batch.unread)),
    )


def _is_forgotten(row: RejectedRow, forgotten: Forgotten, id_prefix: str) -> bool:
    has_ids = bool(row.post_id or row.user_id)
    own = (row.post_id and digest(row.post_id) in forgotten.posts) or (
        row.user_id and digest(row.user_id) in forgotten.users
    )
    return bool(own) or forgotten.has_any(mentioned_ids(row.text, row.file, has_ids, id_prefix))


def rejected_table(rejected: list[RejectedRow]) -> pa.Table:
    """As REJECTED, with columns for the post's id and the owner's where they are known."""
    rows = [
        (as_text(row.file), row.row, as_text(row.reason), as_text(row.text[: limits.REJECTED_CHARACTERS]))
        for row in rejected
    ]
    table = pa.table(list(zip(*rows, strict=True)), REJECTED)
    for name in ("post_id", "user_id"):
        table = table.append_column(name, pa.array([getattr(row, name) for row in rejected], pa.string()))
    return table
