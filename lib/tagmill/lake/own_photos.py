"""The paths of the photos that a lake holds itself, after the lake has been moved or copied.

Tables store absolute paths, which other engines can open. Reads replace the lake's former location in them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from tagmill.lake.tables import POSTS
from tagmill.locations import is_local, list_names
from tagmill.spec.table import Table
from tagmill.stores import SCHEMES

COLUMN = "image"
_ARCHIVE_KEY = re.compile(r"-([0-9a-f]{16}(?:@\d+)?)$")
_FORMER = rf"(?s)^(?:(?:{SCHEMES}):)?/.*/"
_FETCHED = r"_photos/[0-9a-f]{2}/[0-9a-f]{64}\.\w+$"


@dataclass(frozen=True)
class OwnPhotos:
    """A path that starts with none of `roots`, and ends with `within`, is put under the first of them."""

    roots: tuple[str, ...]
    within: str  # a pattern for the part inside the lake, which RE2 and Java both read

    @classmethod
    def of(cls, root: Path, table: Table, columns: Sequence[str] | None = None) -> OwnPhotos | None:
        """None where these columns of the table have no such path."""
        if not table.role.has_photos or (columns and COLUMN not in columns):
            return None
        # Only this lake's archives: a post may have been given a photo in another lake.
        keys = [found[1] for name in list_names(root / "_archives") if (found := _ARCHIVE_KEY.search(name))]
        within = [f"_archives/[^/]*-(?:{'|'.join(sorted(keys))})/.*"] if keys else []
        if table != POSTS and (root / "_photos").exists():  # `posts` has a fetched photo's URL
            within.append(_FETCHED)
        spellings = dict.fromkeys([root.resolve() if is_local(root) else root, root])
        roots = tuple(f"{str(spelling).rstrip('/')}/" for spelling in spellings)
        return cls(roots, "|".join(within)) if within else None

    def in_rows(self, rows: pa.Table) -> pa.Table:
        import pyarrow.compute as pc

        paths = rows[COLUMN]
        is_here = pc.or_(*(pc.starts_with(paths, root) for root in (self.roots[0], self.roots[-1])))
        former = pc.if_else(is_here, pa.scalar(None, pa.string()), paths)
        within = pc.struct_field(pc.extract_regex(former, f"{_FORMER}(?P<within>{self.within})"), 0)
        found = pc.coalesce(pc.binary_join_element_wise(self.roots[0], within, ""), paths)
        return rows.set_column(rows.column_names.index(COLUMN), COLUMN, found)

    def as_sql(self, starts_with: str, quote: Callable[[str], str]) -> str:
        """The column's expression, given an engine's name for that function and its way to quote text."""
        is_here = " OR ".join(f"{starts_with}({COLUMN}, {quote(root)})" for root in self.roots)
        within = f"nullif(regexp_extract({COLUMN}, {quote(f'{_FORMER}({self.within})')}, 1), '')"
        moved = f"coalesce({quote(self.roots[0])} || {within}, {COLUMN})"
        return f"CASE WHEN {is_here} THEN {COLUMN} ELSE {moved} END"
