"""A table's Delta log, which other engines write too: what changed its rows, and what tagmill can read."""

import json
import re
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from deltalake import DeltaTable, Field, Schema

from tagmill.errors import InputError
from tagmill.lake.parquet import count_rows
from tagmill.locations import for_spark, list_sizes
from tagmill.spec.table import FORMAT_VERSION, Table
from tagmill.stores import delta_options

FORMAT_PROPERTY = "tagmill.formatVersion"
DATA_VERSION = "tagmill.dataVersion"  # in the metadata of each commit that tagmill makes

# Table features that ask nothing of tagmill while they are enabled and not in use.
_FEATURES = {"timestampNtz", "changeDataFeed", "vacuumProtocolCheck", "deletionVectors", "columnMapping"}
_FEATURES |= {"appendOnly", "invariants", "checkConstraints", "generatedColumns"}
_REFUSED = re.compile(r"delta\.(appendOnly=true|columnMapping\.mode=(name|id)|constraints\.)", re.IGNORECASE)


class DeltaVersion(DeltaTable):
    """One version of a table."""

    @cached_property
    def data_files(self) -> list[tuple[str, int, int | None]]:
        """Each one's path, size and rows. `deltalake` would replay the log at every call."""
        added = self.get_add_actions()
        columns = (added[name].to_pylist() for name in ("path", "size_bytes", "num_records"))
        return [(unquote(path), size, rows) for path, size, rows in zip(*columns, strict=True)]


class DeltaLog:
    """As one listing of the table's folder found it."""

    def __init__(self, root: Path, table: Table) -> None:
        self.table, self.folder = table, root / table.name
        self.sizes = list_sizes(self.folder)
        self.versions = self._numbers(r"\.json")

    def entry(self, version: int) -> Path:
        return self.folder / f"_delta_log/{version:020}.json"

    def actions(self, version: int) -> list[tuple[str, dict[str, Any]]]:
        lines = filter(None, self.entry(version).read_bytes().splitlines())
        return [action for line in lines for action in json.loads(line).items()]

    def data_version(self, version: int) -> int:
        """The last version up to this one that changed the rows or, if that is lost, the oldest one known."""
        while True:
            for _, action in self.actions(version):
                if DATA_VERSION in action or action.get("dataChange"):
                    return int(action.get(DATA_VERSION, version))
            if version - 1 not in self.versions:
                return version
            version -= 1

    def equivalent(self, version: int) -> int:
        """The newest version that has the rows of this one."""
        newer = self.versions[-1]
        while newer > version and newer in self.versions:
            if (changed := self.data_version(newer)) <= version:
                return newer
            newer = changed - 1
        return version

    def open(self, version: int) -> DeltaVersion:
        """Refuses a table that tagmill did not make, or would read or write wrongly."""
        start = max((at for at in self._numbers(r"\.checkpoint.*") if at <= version), default=0)
        for at in range(start, version + 1):
            if self.sizes.get(f"_delta_log/{at:020}.json") == 0:  # Delta would pass over it
                raise ValueError(f"{self.entry(at)} is empty")
        delta = self.load(version)
        if (made := delta.metadata().configuration.get(FORMAT_PROPERTY)) is None:
            raise InputError(f"{self.folder} is a table that tagmill did not make. Choose another --lake.")
        if int(made) > FORMAT_VERSION:
            raise InputError(
                f"{self.folder} has format version {made}, and this tagmill reads up to {FORMAT_VERSION}. "
                "Upgrade tagmill."
            )
        name = f"delta.`{for_spark(self.folder)}`"
        if change := self._unsupported(delta):
            while version - 1 in self.versions and self._unsupported(self.load(version)):
                version -= 1
            undo = f"in Python: deltalake.DeltaTable({str(self.folder)!r}).restore({version})"
            if "table feature" in change:  # `deltalake` makes no commit to such a table
                undo = "in Spark: SET spark.databricks.delta.restore.protocolDowngradeAllowed = true; "
                undo += f"RESTORE TABLE {name} TO VERSION AS OF {version}"
            raise InputError(
                f"{self.folder} has {change}, which tagmill does not support. Copy what you want to keep of "
                f"the changes since version {version}, then undo them {undo}"
            )
        allows_vectors = "deletionVectors" in (delta.protocol().reader_features or ())
        if allows_vectors and delta.deletion_vectors().read_all().num_rows:
            raise InputError(
                f"{self.folder} has deletion vectors, which tagmill does not read. Apply them in Spark: "
                f"ALTER TABLE {name} SET TBLPROPERTIES (delta.enableDeletionVectors = false); "
                f"REORG TABLE {name} APPLY (PURGE)"
            )
        return delta

    def load(self, version: int) -> DeltaVersion:
        return DeltaVersion(str(self.folder), version, delta_options(self.folder))

    def rows_by_file(self, delta: DeltaVersion) -> dict[str, int]:
        found = {}
        for path, size, rows in delta.data_files:
            file, actual = f"{self.folder}/{path}", self.sizes.get(path)
            if actual != size:
                raise ValueError(f"{file} is " + ("missing" if actual is None else "empty or cut short"))
            found[file] = count_rows([file]) if rows is None else rows  # statistics are optional
        return dict(sorted(found.items()))

    def missing_columns(self, delta: DeltaTable) -> list[Field]:
        """The declared columns that were added after the table was made. They always come last."""
        return Schema.from_arrow(self.table.arrow).fields[len(delta.schema().fields) :]

    def _numbers(self, ending: str) -> list[int]:
        pattern = re.compile(rf"_delta_log/(\d{{20}}){ending}")
        return sorted(int(found[1]) for found in map(pattern.fullmatch, self.sizes) if found)

    def _unsupported(self, delta: DeltaTable) -> str:
        schemas = (
            delta.schema().fields + self.missing_columns(delta),
            Schema.from_arrow(self.table.arrow).fields,
        )
        stored, declared = ({(f.name, f.type.to_json(), f.nullable) for f in each} for each in schemas)
        columns = {name for name, *_ in stored ^ declared}.union(delta.metadata().partition_columns)
        properties = (f"{name}={value}" for name, value in delta.metadata().configuration.items())
        features = set(delta.protocol().writer_features or ()) - _FEATURES
        changes = [f"an added or changed column `{name}`" for name in sorted(columns)]
        changes += [f"the property {each}" for each in properties if _REFUSED.match(each)]
        return " and ".join(changes + [f"the table feature {name}" for name in sorted(features)])
