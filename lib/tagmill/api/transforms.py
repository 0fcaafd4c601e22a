"""The main job's transforms on your own DataFrame and session, with no lake."""

from __future__ import annotations

import importlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from py4j.protocol import Py4JJavaError
from pyspark.sql import DataFrame

from tagmill.api.frames import store_posts
from tagmill.api.memory import MemoryLake
from tagmill.api.snapshot import find_table
from tagmill.errors import InputError
from tagmill.features.labels.spec import CLASSES, OVERRIDES, RULES
from tagmill.readers.classes import read_classes
from tagmill.readers.frames import NAME, Frame, open_frame
from tagmill.settings import Settings, load_settings
from tagmill.spark.batches import to_frame
from tagmill.spark.session import start_spark
from tagmill.spec.job import Job
from tagmill.spec.registry import MAIN_JOB, with_upstream
from tagmill.spec.table import Table
from tagmill.text.hashtags import normalise

_JOB_OF_TABLE = {table.name: job for job in MAIN_JOB if not job.on_request for table in job.writes}


class Transforms:
    """Each method gives one of a lake's tables as a DataFrame, by running the job that writes it.

    `posts` is a Spark, pandas, Arrow or Polars frame.
    What that job needs runs first, and only once: results stay in Spark's cache until `close`.
    `settings` are as for --set, or a lake's. `config` and `classes` are files, as for those options.
    `overrides` are corrections, as post id, label and whether it is kept. `rules` are those that hold on
    every post with a tag, as tag, label and whether the tag means it.
    """

    def __init__(
        self,
        posts: Any,
        settings: Mapping[str, Any] | Settings | None = None,
        *,
        config: str | Path | None = None,
        classes: str | Path | None = None,
        overrides: Iterable[Sequence[Any]] = (),
        rules: Iterable[Sequence[Any]] = (),
    ) -> None:
        if not isinstance(settings, Settings):
            settings = load_settings(Path(config) if config else None, settings)
        elif config:
            raise InputError("Give a lake's settings or `config`, and not both.")
        self._config = settings
        self._fields = open_frame(posts, NAME, self._config.ingest.columns)
        self._given: dict[Table, Any] = {
            CLASSES: read_classes(Path(classes)) if classes else [],
            OVERRIDES: [(str(post), label, kept) for post, label, kept in overrides],
            RULES: [(normalise(tag), label, kept) for tag, label, kept in rules],
        }
        is_sparks = isinstance(self._fields, Frame)
        self._lake = MemoryLake(posts.sparkSession if is_sparks else start_spark(settings.spark))
        self.details: dict[str, dict[str, Any]] = {}  # what each job that has run measured, as in `runs`

    def posts(self) -> DataFrame:
        """One row for each post, with its hashtags taken from the caption and its tags normalised."""
        return self.table("posts")

    def vocabulary(self) -> DataFrame:
        """Each tag's counts, words and lemmas."""
        return self.table("vocabulary")

    def cooccurrence(self) -> DataFrame:
        """Each tag's strongest neighbours."""
        return self.table("cooccurrence")

    def stophashtags(self) -> DataFrame:
        """How evenly each tag spreads over subjects, and whether it is bait."""
        return self.table("stophashtags")

    def hits(self) -> tuple[DataFrame, DataFrame]:
        """The tags' authorities and the owners' hub values."""
        return self.table("tag_hits"), self.table("user_hits")

    def topics(self) -> tuple[DataFrame, DataFrame]:
        """The topics' words and the posts' topics."""
        return self.table("topics"), self.table("post_topics")

    def labels(self) -> DataFrame:
        """A verdict on every tag of every post, and the inferred labels."""
        return self.table("labels")

    def table(self, name: str) -> DataFrame:
        """Any table of these jobs, such as `rejected_rows` or `word_vectors`."""
        table = find_table(name)
        if name not in _JOB_OF_TABLE:
            raise InputError(f"{name} needs a lake. Without one, there are {', '.join(_JOB_OF_TABLE)}.")
        for job in [_JOB_OF_TABLE["posts"], *with_upstream([_JOB_OF_TABLE[name]])]:
            if job in _JOB_OF_TABLE.values() and job.name not in self.details:
                self.details[job.name] = self._run(job)
        return to_frame(self._lake.scan(table), {column.name: column.type for column in table.columns})

    def close(self) -> None:
        """Free Spark's cache. Write or collect the results first."""
        self._lake.clear()
        self.details.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run(self, job: Job) -> dict[str, Any]:
        if job.takes_files:
            store_posts(self._lake, self._fields, self._config.ingest)
            for table, rows in self._given.items():
                records = [dict(zip(table.names, row, strict=True)) for row in rows]
                self._lake.replace(table, pa.Table.from_pylist(records, table.arrow))
            return {table.name: self._lake.rows(table) for table in job.writes}
        try:
            return importlib.import_module(job.module).run(self._lake, self._config)
        except Py4JJavaError as error:
            if "ClassNotFoundException: org.graphframes" not in str(error):
                raise
            raise InputError(
                "HITS needs GraphFrames' jars. Start the session with tagmill.spark_properties()."
            ) from None
