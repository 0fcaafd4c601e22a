"""What is inferred from a whole file: the separator between tags, the order in dates, a row for each tag."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.features.ingest.clean.dependent import repeats_posts_by_tag
from tagmill.readers.dates import orders_shown
from tagmill.readers.rows import Reader, Rows
from tagmill.readers.tag_cells import usual_separator

SAMPLE_ROWS = 10_000


@dataclass
class Conventions:
    """Always inferred from the start of the whole file, so that the tasks that read its parts agree.

    With no `file`, each row stands alone.
    """

    file: Reader | None

    def separator(self, file: str) -> str | None:
        try:
            return self._separator
        except ValueError as error:
            raise InputError(f"{file}: {error}") from None

    def date_order(self, place: str, text: str) -> str:
        if len(self._orders) != 1:
            why = "the file has dates of both kinds" if self._orders else "no other date settles it"
            raise InputError(
                f"{place}: {text} can be day first or month first, and {why}. "
                "Say which with --date-order dmy or --date-order mdy."
            )
        return min(self._orders)

    @cached_property
    def has_row_per_tag(self) -> bool:
        return repeats_posts_by_tag(self._rows())

    @cached_property
    def _separator(self) -> str | None:
        return usual_separator(self.tag_cells)

    @cached_property
    def tag_cells(self) -> pa.Array:
        """The first that are not empty."""
        sample = pa.array([], pa.string())
        for rows in self._rows():
            if "tags" in rows.fields:
                cells = pc.utf8_trim_whitespace(rows.fields["tags"].drop_null())
                sample = pa.concat_arrays([sample, cells.filter(pc.not_equal(cells, ""))])
            if len(sample) >= SAMPLE_ROWS:
                break
        return sample[:SAMPLE_ROWS]

    @cached_property
    def _orders(self) -> set[str]:
        for rows in self._rows():
            dates = (column for name, column in rows.fields.items() if name.endswith("_at"))
            if orders := {
                order for texts in dates if texts.type == pa.string() for order in orders_shown(texts)
            }:
                return orders
        return set()

    def _rows(self) -> Iterator[Rows]:
        return self.file.read() if self.file else iter(())
