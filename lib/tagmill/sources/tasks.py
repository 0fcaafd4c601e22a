"""The units of reading. Each pickles, runs anywhere, and holds a bounded number of rows at a time."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import islice
from pathlib import Path

from tagmill.locations import locate
from tagmill.sources import limits
from tagmill.sources.clean import Cleaned, clean
from tagmill.sources.columns import NoPostsError
from tagmill.sources.conventions import Conventions
from tagmill.sources.exports import Part
from tagmill.sources.formats import open_table
from tagmill.sources.json_posts import BrokenJsonError, json_rows, single_post
from tagmill.sources.options import Options
from tagmill.sources.records import WHOLE_FILE, RawPost, RejectedRow
from tagmill.sources.rows import BATCH_ROWS, Reader, Rows, as_json, only_rejected, python_fields

_POST_FIELDS = [field.name for field in fields(RawPost) if field.name not in ("file", "row")]
Reading = tuple[Rows, Reader | None]  # rows, and the whole file that they are from


@dataclass(frozen=True)
class Share:
    """Some of a large file."""

    piece: Reader
    whole: Reader

    def readings(self, options: Options) -> Iterator[Reading]:
        return ((rows, self.whole) for rows in self.piece.read())


@dataclass(frozen=True)
class Files:
    """Files that are each read whole. Names are strings, which pickle far faster than paths."""

    sizes: dict[str, int]
    root: Path

    def readings(self, options: Options) -> Iterator[Reading]:
        singles = []
        for name, size in self.sizes.items():
            small_json = size < limits.MB and name.endswith(".json") and name != str(self.root)
            if small_json and (post := single_post(name, options.columns)):
                singles.append(post)
            else:
                yield from self._table(locate(name), options)
        yield from ((rows, None) for rows in json_rows(singles, options.columns))

    def _table(self, path: Path, options: Options) -> Iterator[Reading]:
        try:
            table = open_table(path, self.root, options.columns)
            for rows in table.read():
                yield rows, table
        except (NoPostsError, BrokenJsonError) as error:
            if path == self.root:
                raise
            reason = str(error).removeprefix(str(path)).lstrip(":, ")
            yield only_rejected(RejectedRow(str(path), WHOLE_FILE, reason, "")), None


@dataclass(frozen=True)
class Export:
    part: Part

    def readings(self, options: Options) -> Iterator[Reading]:
        records = self.part.read()
        while batch := list(islice(records, BATCH_ROWS // 4)):
            yield self._rows(batch), None

    def _rows(self, records: list[RawPost | RejectedRow]) -> Rows:
        posts = [record for record in records if isinstance(record, RawPost)]
        columns = {name: [getattr(post, name) for post in posts] for name in _POST_FIELDS}
        return Rows(
            python_fields(columns | {"source": [self.part.site] * len(posts)}),
            [post.file for post in posts],
            [post.row for post in posts],
            lambda row: as_json({name: column[row] for name, column in columns.items()}),
            [record for record in records if isinstance(record, RejectedRow)],
        )


@dataclass(frozen=True)
class Task:
    number: int
    work: Share | Files | Export
    size: int  # roughly the bytes to parse
    within: tuple[Path, ...]  # the folders that its photos may lie in

    def run(self, options: Options) -> Iterator[Cleaned]:
        conventions = Conventions(None)
        for rows, file in self.work.readings(options):
            if file is not conventions.file:
                conventions = Conventions(file)
            yield clean(rows, conventions, options, self.within, self.number)
