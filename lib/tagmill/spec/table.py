"""How a table is declared. Importing this costs nothing: no Spark, no Arrow."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    import pyarrow as pa

FORMAT_VERSION = 2


class Column(NamedTuple):
    name: str
    type: str  # as Spark SQL spells it
    comment: str


@dataclass(frozen=True, kw_only=True)
class Role:
    """How a post and an owner leave a table. Withdrawal, `forget` and docs/tables.md follow from it.

    A table that names no column and no step holds nothing of any one post or owner. A step is a
    `module:function` of a `tagmill.pipeline.removal.Removal`. It runs before any row is deleted by a column,
    also where the table does not exist, and its docstring's first line goes into the docs.
    """

    post: str = ""  # the column by which a row leaves with its post
    owner: str = ""  # the column by which a row leaves with its owner
    step: str = ""  # for what no column can say
    has_photos: bool = False  # its column `image` can name a photo inside the lake, which moves with it


@dataclass(frozen=True, kw_only=True)
class Input(Role):
    """The table cannot be computed again."""

    # With a key, a withdrawn post's rows are hidden, and return with it unless the key has a newer row.
    restore_key: tuple[str, ...] = ()
    restore: str = ""  # `module:function` of (lake, rows), to store returning rows in its own way
    # `module:function` of (lake, "post" or "owner", ids): those that it holds, though in no declared column.
    find_ids: str = ""


@dataclass(frozen=True, kw_only=True)
class Result(Role):
    """A job computes the table. Its sums and scores are right again once that job has run."""

    tags: tuple[str, ...] = ()  # the columns by which a row leaves with the last post that has its tag
    references: tuple[str, ...] = ()  # the columns that name other posts, and are cleared of removed ones


@dataclass(frozen=True)
class Table:
    name: str
    comment: str
    columns: tuple[Column, ...]
    role: Role = Role()  # a test requires an Input or a Result
    # The columns whose range in each file goes into the Delta log. None may hold ids, as a log is long kept.
    statistics: tuple[str, ...] = ()

    @property
    def clustered_by(self) -> str:
        """The text column by whose ranges `vacuum` divides the rows among files, if any."""
        return self.statistics[0] if self.statistics else ""

    @property
    def is_internal(self) -> bool:
        """Whether readers are never shown the table."""
        return self.name.startswith("_")

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def arrow(self) -> pa.Schema:
        """The schema as Arrow takes it, with the comments where Delta looks for them."""
        import pyarrow as pa

        return pa.schema(
            pa.field(name, _arrow_type(kind), metadata={"comment": comment})
            for name, kind, comment in self.columns
        )


def table(
    name: str,
    comment: str,
    role: Role = Table.role,
    statistics: tuple[str, ...] = (),
    /,
    **columns: tuple[str, str],
) -> Table:
    """Declare a table; each keyword is a column's type and comment."""
    declared = tuple(Column(column, *rest) for column, rest in columns.items())
    return Table(name, comment, declared, role, statistics)


def _arrow_type(kind: str) -> pa.DataType:
    import pyarrow as pa

    if kind.startswith("array<"):
        return pa.list_(pa.field("element", _arrow_type(kind[len("array<") : -1])))
    return {
        "map<string,string>": pa.map_(pa.string(), pa.string()),
        "binary": pa.binary(),
        "date": pa.date32(),
        "string": pa.string(),
        "boolean": pa.bool_(),
        "int": pa.int32(),
        "bigint": pa.int64(),
        "float": pa.float32(),
        "double": pa.float64(),
        "timestamp": pa.timestamp("us", "UTC"),
        "timestamp_ntz": pa.timestamp("us"),
    }[kind]
