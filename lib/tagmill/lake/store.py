"""A lake: a folder, on a disk or in a store, with a Delta table for each name.

Spark's tasks write the data files and the driver commits them through `deltalake`, which is the one
writing engine of every table. See docs/architecture.md for why.
"""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar, cast
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc
from deltalake import DeltaTable
from deltalake.exceptions import CommitFailedError, DeltaError
from deltalake.transaction import AddAction, CommitProperties, PostCommitHookProperties, RemoveAction

from tagmill.errors import InputError
from tagmill.lake.log import DATA_VERSION, FORMAT_PROPERTY, DeltaLog, DeltaVersion
from tagmill.lake.own_photos import OwnPhotos
from tagmill.lake.parquet import REPAIR, list_row_groups, read_file, read_row_group, write_file
from tagmill.lake.staging import STAGING
from tagmill.lake.tables import HIDDEN_ROWS
from tagmill.lake.views import error_view, table_view
from tagmill.locations import for_spark, is_local, list_names
from tagmill.spark.batches import Batches, count_tasks
from tagmill.spark.scheduling import CHECKPOINT_FOLDER
from tagmill.spark.session import is_one_machine, start_spark
from tagmill.spark.threads import Partitions
from tagmill.spec.registry import SHOWN_TABLES, TABLES
from tagmill.spec.settings import SparkSettings
from tagmill.spec.table import FORMAT_VERSION, Result, Table
from tagmill.stores import delta_options, stores_named

if TYPE_CHECKING:
    import duckdb
    from pyspark.sql import SparkSession

TableRows: TypeAlias = "Partitions | pa.Table"
Found = TypeVar("Found")
# A checkpoint would delete log entries over 30 days old. Only `vacuum` knows which may go.
KEEP_LOG = PostCommitHookProperties(cleanup_expired_logs=False)


class Lake:
    """Reads see each table's newest version or, given `versions`, exactly those tables and versions."""

    is_stored = True  # whether it has a folder, for its models and for DuckDB
    is_forgetting = False  # whether the command is `forget`, whose jobs must fetch nothing new

    def __init__(self, root: Path, spark: SparkSettings, versions: Mapping[str, int] | None = None) -> None:
        self.root = root.absolute()
        self._spark_settings = spark
        self._versions = versions
        self.stores = stores_named([self.root])  # those whose connectors Spark, once started, is to have
        self.token = uuid.uuid4().hex  # tells this command's leases from others'
        self.checkpoints = self.root / f"{STAGING}-checkpoints-{self.token}"  # Spark's, on a cluster
        self._fences: dict[str, int] = {}  # for each locked table, the last version that this command knows
        self._fingerprints: dict[str, str | None] = {}
        self._opened: dict[tuple[str, bool], tuple[object, DeltaVersion]] = {}

    @cached_property
    def spark(self) -> SparkSession:
        """Started on first use, so that a command with nothing for Spark to do needs no JVM."""
        spark = start_spark(self._spark_settings, self.stores)
        if not is_one_machine(spark):
            spark.conf.set(CHECKPOINT_FOLDER, for_spark(self.checkpoints))
        if is_local(self.root) and not is_one_machine(spark):
            tasks = spark.sparkContext.defaultParallelism
            if not all(spark.sparkContext.parallelize([self.root] * tasks, tasks).map(Path.is_dir).collect()):
                raise InputError(f"The workers cannot see {self.root}. Use a shared folder, or a store.")
        return spark

    def pinned(self, versions: Mapping[str, int] | None) -> Lake:
        """The same lake at these versions or, with None, at its newest."""
        lake = Lake(self.root, self._spark_settings, versions)
        lake._opened, lake.checkpoints = self._opened, self.checkpoints
        return lake

    def _open(self, log: DeltaLog, version: int) -> DeltaVersion:
        """Replaying a log is slow, so a snapshot is reused while the table's folder lists the same files."""
        # Two are kept for each table: its newest, and the last older one that was read.
        key, state = (log.table.name, version == log.versions[-1]), (version, log.sizes)
        known, delta = self._opened.get(key, (None, None))
        if delta is None or known != state:
            self._opened[key] = state, (delta := log.open(version))
        return delta

    def _read(self, table: Table, read: Callable[[DeltaLog, DeltaVersion], Found]) -> Found | None:
        """What `read` finds in the table's snapshot, or None where there is no snapshot yet."""
        pinned = (self._versions or {}).get(table.name)
        if self._versions is not None and pinned is None:
            return None
        for is_retry in (False, True, True):  # a commit or a vacuum may be under way
            log = DeltaLog(self.root, table)
            is_empty = all(name.startswith("_delta_log/") for name in log.sizes)
            if not log.versions and is_empty and pinned is None and not log.folder.is_file():
                return None
            if log.versions:
                try:
                    version = log.versions[-1] if pinned is None else pinned
                    return read(log, self._open(log, log.equivalent(version) if is_retry else version))
                except (DeltaError, FileNotFoundError, ValueError) as error:
                    cause = str(error).partition("\n")[0].strip(". ")
        if not log.versions and pinned is None:
            raise InputError(f"{log.folder} is not a tagmill table. Move it, or choose another --lake.")
        if not log.versions:
            cause = "its log is missing"
        elif pinned is not None and pinned < log.versions[-1]:
            self.pinned(None).files(table)  # raises if the table is damaged
            raise InputError(
                f"{log.folder} no longer has version {pinned}: a vacuum has deleted it. Ask for a later "
                "time or, if it is the published version, publish the newest with `tagmill run`."
            )
        rebuild = "It holds results: delete its folder, and run its job again."
        way_back = rebuild if isinstance(table.role, Result) else REPAIR
        raise InputError(f"{log.folder} cannot be read: {cause}. {way_back}")

    def delta(self, table: Table) -> DeltaTable | None:
        return self._read(table, lambda _, delta: delta)

    def fingerprint(self, table: Table) -> str | None:
        """A value that changes whenever the table's rows do, and not when any engine compacts it."""
        if self._versions is None or table.name not in self._fingerprints:
            self._fingerprints[table.name] = self._read(
                table, lambda log, delta: f"{delta.metadata().id}@{log.data_version(delta.version())}"
            )
        return self._fingerprints[table.name]

    def exists(self, table: Table) -> bool:
        return self.delta(table) is not None

    def version(self, table: Table) -> int | None:
        delta = self.delta(table)
        return delta.version() if delta else None

    def files(self, table: Table) -> list[str]:
        """The snapshot's data files. The folder holds others too, of deleted rows."""
        return list(self.rows_by_file(table))

    def rows(self, table: Table) -> int:
        return sum(self.rows_by_file(table).values())

    def rows_by_file(self, table: Table) -> dict[str, int]:
        return self._read(table, DeltaLog.rows_by_file) or {}

    def withdrawn(self, table: Table) -> pa.Array:
        """The posts that reads leave out of this table: an earlier version can hold withdrawn ones."""
        newest = self.pinned(None)
        if self._versions is None or not table.role.post or not newest.rows(HIDDEN_ROWS):
            return pa.array([], pa.string())
        ids = newest.load(HIDDEN_ROWS, ["post_id"])["post_id"].unique()
        return ids[:0] if DeltaLog(self.root, table).versions[-1:] == [self.version(table)] else ids

    def scan(self, table: Table, columns: Sequence[str] | None = None) -> Batches:
        """The rows, read by Spark's tasks a row group at a time."""
        files = self.rows_by_file(table)
        read = partial(_read_shown, table, columns, self.withdrawn(table))
        spark = self.spark.sparkContext
        groups = list_row_groups(files)
        tasks = max(1, min(len(groups), count_tasks(sum(files.values()), spark.defaultParallelism)))
        rows = spark.parallelize(groups, tasks).map(lambda group: read(partial(read_row_group, *group)))
        return rows.map(photos.in_rows) if (photos := OwnPhotos.of(self.root, table, columns)) else rows

    def load(self, table: Table, columns: Sequence[str] | None = None) -> pa.Table:
        """The rows on the driver, for tables that do not grow with the posts."""
        schema = select_schema(table, columns)
        withdrawn = self.withdrawn(table)
        parts = [
            _read_shown(table, columns, withdrawn, partial(read_file, file)) for file in self.files(table)
        ]
        rows = pa.concat_tables([schema.empty_table(), *parts]).combine_chunks()
        return photos.in_rows(rows) if (photos := OwnPhotos.of(self.root, table, columns)) else rows

    def connect(self) -> duckdb.DuckDBPyConnection:
        """DuckDB with a view for each table; one that is not there yet is empty.

        A table that cannot be read refuses only the queries that use it.
        """
        import duckdb

        connection = duckdb.connect(config={"autoinstall_known_extensions": False})
        connection.execute("SET GLOBAL TimeZone = 'UTC'")
        with suppress(duckdb.InvalidInputException):  # in Jupyter, where it has no widgets to draw one with
            connection.execute("SET enable_progress_bar = false")
        if not is_local(self.root):
            connection.register_filesystem(cast(Any, self.root).fs)

        is_reader = self._versions is not None
        hidden = self.pinned(None).files(HIDDEN_ROWS) if is_reader else []

        def create_view(log: DeltaLog, delta: DeltaVersion) -> bool:
            left_out = hidden if delta.version() < log.versions[-1] else []  # as in `withdrawn`
            photos = OwnPhotos.of(self.root, log.table)
            try:
                view = table_view(log.table, [*log.rows_by_file(delta)], photos, left_out)
                return bool(connection.execute(view))
            except (duckdb.IOException, duckdb.InvalidInputException) as error:
                raise ValueError(error) from None

        present = list_names(self.root).union(self._versions or ())
        for table in (SHOWN_TABLES if is_reader else TABLES).values():
            try:
                if table.name not in present or not self._read(table, create_view):
                    connection.execute(table_view(table, []))
            except InputError as error:
                connection.execute(error_view(table, str(error)))
        return connection

    @property
    def is_fenced(self) -> bool:
        """Whether this command holds a lock on any table."""
        return bool(self._fences)

    @contextmanager
    def fenced(self, tables: Iterable[Table]) -> Iterator[None]:
        """Within this, a commit is refused if anybody else has changed the table's rows since the start."""
        new = {table for table in tables if table.name not in self._fences}
        self._fences |= {table.name: max(DeltaLog(self.root, table).versions, default=0) for table in new}
        try:
            yield
        finally:
            for table in new:
                del self._fences[table.name]

    def replace(self, table: Table, rows: TableRows) -> None:
        self.swap(table, None, rows)

    def append(self, table: Table, rows: TableRows) -> None:
        self.swap(table, [], rows)

    def swap(
        self,
        table: Table,
        old_files: Sequence[str] | None,
        rows: TableRows,
        same_rows: bool = False,
        flags: Sequence[str] = (),
    ) -> None:
        """In one commit, remove `old_files`, or all, and add `rows`. Streaming readers skip `same_rows`.

        The `flags` go into the commit's metadata.
        """
        delta = self.delta(table) or DeltaTable.create(
            str(self.root / table.name),
            table.arrow,
            storage_options=delta_options(self.root),
            name=table.name,
            description=table.comment,
            configuration={FORMAT_PROPERTY: str(FORMAT_VERSION)},
            raise_if_key_not_exists=False,
        )
        known = self._fences.get(table.name, delta.version())
        write = partial(write_file, self.root / table.name, table)
        written = list(write([rows])) if isinstance(rows, pa.Table) else rows.mapPartitions(write).collect()

        # Another engine's compaction up to here is no conflict. After this, Delta refuses any commit.
        log = DeltaLog(self.root, table)
        delta, data_version = log.open(newest := log.versions[-1]), log.data_version(newest)
        paths = [] if old_files == [] else map(unquote, delta.get_add_actions()["path"].to_pylist())
        present = {f"{log.folder}/{path}": path for path in paths}
        conflict = InputError(f"Another writer changed {log.folder} meanwhile. Run the command again.")
        if data_version > known or not present.keys() >= set(old_files or ()):
            raise conflict
        now, changed = int(time.time() * 1000), not same_rows
        actions: list[AddAction | RemoveAction] = [
            RemoveAction(present[file], changed, now)
            for file in (present if old_files is None else old_files)
        ]
        for name, size, statistics in written:
            actions.append(AddAction(name, size, {}, now, changed, statistics))
        if not actions and changed:
            return
        if missing := log.missing_columns(delta):
            delta.alter.add_columns(missing, post_commithook_properties=KEEP_LOG)
            if (newest := newest + 1) != delta.version():
                raise conflict
        metadata = {DATA_VERSION: newest + 1 if changed else data_version} | dict.fromkeys(flags, True)
        try:
            delta.create_write_transaction(
                actions,
                "append",
                table.arrow,
                commit_properties=CommitProperties(metadata, max_commit_retries=0),
                post_commithook_properties=KEEP_LOG,
            )
        except CommitFailedError:
            if log.entry(newest + 1).exists():
                raise conflict from None
            raise
        if table.name in self._fences:
            self._fences[table.name] = newest + 1


def _read_shown(
    table: Table, columns: Sequence[str] | None, withdrawn: pa.Array, read: Callable[[pa.Schema], pa.Table]
) -> pa.Table:
    schema, post = select_schema(table, columns), table.role.post
    if not len(withdrawn):
        return read(schema)
    rows = read(select_schema(table, list({post, *schema.names})))
    return rows.filter(pc.invert(pc.is_in(rows[post], withdrawn))).select(schema.names)


def select_schema(table: Table, columns: Sequence[str] | None) -> pa.Schema:
    declared = table.arrow
    return pa.schema(declared.field(name).remove_metadata() for name in columns or table.names)
