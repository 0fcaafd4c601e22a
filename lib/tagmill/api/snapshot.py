"""A lake's published tables, as pandas, Arrow or Spark frames."""

from __future__ import annotations

import difflib
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import pyarrow as pa

from tagmill.api.display import lake_as_html
from tagmill.errors import InputError
from tagmill.lake.catalog import register_tables
from tagmill.lake.history import LakeWithPast, When, changes_query, default_since, list_publications
from tagmill.lake.history import as_of as lake_as_of
from tagmill.lake.own_photos import OwnPhotos
from tagmill.lake.store import Lake
from tagmill.lake.stored_settings import read_remembered
from tagmill.locations import for_spark, locate
from tagmill.settings import Settings, load_settings
from tagmill.settings.remembered import settings_to_read
from tagmill.spec.registry import SHOWN_TABLES
from tagmill.spec.table import Table

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame, SparkSession

    from tagmill.features.labels.stored.labeller import StoredLabeller
    from tagmill.features.training.predictor import Predictor
    from tagmill.recommend.suggester import Suggester
    from tagmill.serving.view import View


def open_lake(where: str | Path = "lake", as_of: When | None = None) -> Snapshot:
    """The lake in a folder or a store, as it is published now or was at a time."""
    return Snapshot(Lake(locate(where), load_settings().spark), as_of)


class Snapshot:
    """One publication of a lake. Its tables belong together, and stay the same whatever runs meanwhile."""

    def __init__(self, lake: Lake, when: When | None = None) -> None:
        self._newest = lake
        self._lake = lake_as_of(lake, when)

    def __repr__(self) -> str:
        return f"<lake {self._lake.root}: {', '.join(self.versions)}>"

    def _repr_html_(self) -> str:
        return lake_as_html(self._lake)

    @property
    def versions(self) -> dict[str, int]:
        """The Delta version of each table that there is."""
        found = {name: self._lake.version(table) for name, table in SHOWN_TABLES.items()}
        return {name: version for name, version in found.items() if version is not None}

    @property
    def settings(self) -> Settings:
        """The settings that the lake remembers now, with its copies of the lists. `Transforms` takes them."""
        return settings_to_read(read_remembered(self._newest), {})

    def arrow(self, table: str, columns: Sequence[str] | None = None) -> pa.Table:
        """A whole table in memory; one that no job has written yet is empty."""
        return self._lake.load(find_table(table, columns), columns)

    def pandas(self, table: str, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """A whole table in memory. Integers and booleans have pandas's nullable types."""
        import pandas as pd

        nullable = {pa.int32(): pd.Int32Dtype(), pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}
        return self.arrow(table, columns).to_pandas(types_mapper=nullable.get)

    def spark(self, table: str, session: SparkSession | None = None) -> DataFrame:
        """A table in your session, which needs no Delta jars; with none, in the active one or tagmill's."""
        declared, session = find_table(table), self._session(session)
        schema = ", ".join(f"`{name}` {kind}" for name, kind, _ in declared.columns)
        # Hadoop takes a file name as a pattern.
        files = [
            re.sub(r"([\\*?\[\]{}])", r"\\\1", for_spark(locate(file))) for file in self._lake.files(declared)
        ]
        rows = session.read.schema(schema).parquet(*files) if files else session.createDataFrame([], schema)
        if withdrawn := [(post,) for post in self._lake.withdrawn(declared).to_pylist()]:
            post = declared.role.post
            rows = rows.join(session.createDataFrame(withdrawn, f"{post} string"), post, "anti")
            rows = rows.select(declared.names)
        if photos := OwnPhotos.of(self._lake.root, declared):
            from pyspark.sql.functions import expr

            return rows.withColumn("image", expr(photos.as_sql("startswith", _as_spark_literal)))
        return rows

    def sql(
        self,
        query: str,
        parameters: Sequence[Any] | Mapping[str, Any] | None = None,
        since: When | None = None,
    ) -> duckdb.DuckDBPyRelation:
        """DuckDB's result: call `.df()`, `.to_arrow_table()` or `.fetchall()`. `since` adds `before.NAME`."""
        lake = self._lake if since is None else LakeWithPast(self._lake, lake_as_of(self._newest, since))
        return lake.connect().sql(query, params=parameters)

    def as_of(self, when: When | None) -> Snapshot:
        """The same lake at another time or, with None, as it is published now."""
        return Snapshot(self._newest, when)

    def history(self) -> pd.DataFrame:
        """What was published when, oldest first."""
        import pandas as pd

        return pd.DataFrame(list_publications(self._newest), columns=["published_at", "posts", "changed"])

    def changes(self, what: str | None = None, since: When | None = None) -> pd.DataFrame:
        """The changed rows of posts, tags, stophashtags, labels or dataset; with none named, their counts."""
        return self.sql(changes_query(what), since=since or default_since(self._newest)).df()

    def search(
        self, words: str = "", count: int = 20, *, like: str | None = None, photo: str | Path | None = None
    ) -> pd.DataFrame:
        """The best posts for the words, for the photo of the post `like`, or for a photo's file."""
        import pandas as pd

        from tagmill.serving.search import search_posts, tabulate

        example = locate(photo).read_bytes() if photo else None
        found = search_posts(self._view, words, like=like, photo=example, count=count)
        names, rows = tabulate(self._view, found, is_by_photo=bool(like or photo))
        return pd.DataFrame(rows, columns=names)

    def explain(self, tag: str | None = None, *, post: str | int | None = None) -> pd.DataFrame:
        """What each job found of a tag, or each of a post's labels with its evidence."""
        import pandas as pd

        from tagmill.features.labels import explain
        from tagmill.text.hashtags import normalise

        if (tag is None) == (post is None):
            raise InputError("Give a tag or `post`, and not both.")
        with self._lake.connect() as db:
            by_topics = self.settings.labels.method == "topics"
            if tag is not None:
                return pd.DataFrame(explain.explain_tag(db, normalise(tag), by_topics))
            rows = explain.explain_post(db, str(post), by_topics) + explain.explain_dataset_row(db, str(post))
        return pd.DataFrame(explain.without_unlikely(rows))

    def register(self, database: str, session: SparkSession | None = None) -> list[str]:
        """Put the tables in Spark's catalog, where they show their newest versions. Returns their names."""
        return register_tables(self._lake, self._session(session), database)

    def suggester(self) -> Suggester:
        """The lake's recommender, in its current build whatever time this snapshot is of."""
        from tagmill.recommend.suggester import Suggester

        return Suggester.open(self._lake.root)

    def predictor(self, version: int = 0, allow_stale: bool = False) -> Predictor:
        """One of the lake's trained models; by default the newest."""
        from tagmill.features.training.predictor import load_predictor
        from tagmill.features.training.registry import find_model

        return load_predictor(find_model(self._lake, version), allow_stale)

    @cached_property
    def _view(self) -> View:
        from tagmill.serving import snapshot, view

        return view.View(snapshot.Snapshot(self._lake, self.settings)).with_edits_of(self._lake)

    def labeller(self) -> StoredLabeller:
        """The lake's labeller for new posts, in its current build whatever time this snapshot is of."""
        from tagmill.features.labels.stored.labeller import StoredLabeller

        return StoredLabeller(self._lake.root)

    def _session(self, given: SparkSession | None) -> SparkSession:
        from pyspark.sql import SparkSession

        return given or SparkSession.getActiveSession() or self._lake.spark


def _as_spark_literal(text: str) -> str:
    return "'" + re.sub(r"['\\]", r"\\\g<0>", text) + "'"


def find_table(name: str, columns: Sequence[str] | None = None) -> Table:
    if name not in SHOWN_TABLES:
        nearest = difflib.get_close_matches(name, SHOWN_TABLES, n=1, cutoff=0)[0]
        raise InputError(f"There is no table {name}. Did you mean {nearest}?")
    if isinstance(columns, str):
        raise InputError(f"Give the columns as a list: [{columns!r}].")
    if unknown := [column for column in columns or () if column not in SHOWN_TABLES[name].names]:
        raise InputError(f"{name} has no column {unknown[0]} (found: {', '.join(SHOWN_TABLES[name].names)}).")
    return SHOWN_TABLES[name]
