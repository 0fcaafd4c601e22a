"""What each kind of edit does to the rows of the tables that people edit. Nothing here writes to the lake."""

import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import UNSET

from tagmill.contexts.names import as_class
from tagmill.errors import InputError
from tagmill.features.labels.spec import ADDED_TAGS, AUDIT_SAMPLE, OVERRIDES
from tagmill.features.recommender.spec import GIVEN_CONTEXTS
from tagmill.lake.queries import Row
from tagmill.readers.limits import TAGS_A_POST
from tagmill.serving.edits import Changes
from tagmill.serving.errors import HttpError
from tagmill.serving.schemas import AuditEdit, ContextEdit, OverrideEdit, TagEdit
from tagmill.serving.view import View
from tagmill.spec.table import Table
from tagmill.text.hashtags import normalise


class Transaction:
    """A working copy of the rows that some requests touch."""

    def __init__(self, view: View, owners_tags: Mapping[str, list[str]]) -> None:
        self.view, self.owners_tags = view, owners_tags
        self._stored: dict[tuple[Table, str], dict[str, Row]] = {}
        self._working: dict[tuple[Table, str], dict[str, Row]] = {}
        self._time = datetime.now(UTC)

    def rows(self, table: Table, post_id: str) -> dict[str, Row]:
        """The post's rows by their tag, label or context, to be changed in place."""
        place = table, post_id
        if place not in self._stored:
            rows = self.view.edited(table).of_post(post_id)
            self._stored[place] = {self.key(table, row)[1]: row for row in rows}
        return self._working.setdefault(place, dict(self._stored[place]))

    def key(self, table: Table, row: Row) -> tuple[str, str]:
        """Every spelling of a corrected label has one key, or one from a file could outvote a click."""
        name = row[table.names[1]]
        return row["post_id"], self.view.snapshot.label_for(name) if table is OVERRIDES else name

    def next_time(self) -> datetime:
        """A microsecond apart, so that tags keep their order."""
        self._time += timedelta(microseconds=1)
        return self._time

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """An error within this rolls back what was changed within it."""
        before = {place: dict(rows) for place, rows in self._working.items()}
        try:
            yield
        except InputError:
            self._working = before
            raise

    def changes(self, table: Table) -> Changes:
        return {
            (post, name): rows.get(name)
            for (of_table, post), rows in self._working.items()
            if of_table is table
            for name in rows | self._stored[table, post]
            if rows.get(name) != self._stored[table, post].get(name)
        }


@dataclass(frozen=True)
class Editor:
    kind: type
    tables: Sequence[Table]
    apply: Callable[[Transaction, Any], Row | None]  # one edit; it returns the row that made it skip, if any


def _edit_tag(transaction: Transaction, edit: TagEdit) -> None:
    tag, own = checked(normalise(edit.tag), "tag"), transaction.owners_tags[edit.post_id]
    rows = transaction.rows(ADDED_TAGS, edit.post_id)
    if not edit.added:
        rows.pop(tag, None)
    elif tag not in rows and tag not in own:
        if len(rows) + len(own) >= TAGS_A_POST:
            raise InputError(f"Post {edit.post_id} would have more than {TAGS_A_POST:,} tags.")
        rows[tag] = {"post_id": edit.post_id, "tag": tag, "added_at": transaction.next_time()}


def _edit_override(transaction: Transaction, edit: OverrideEdit) -> Row | None:
    checked(normalise(edit.label), "label")
    row = {"post_id": edit.post_id, "label": edit.label.strip(), "kept": edit.kept}
    rows, (_, label) = transaction.rows(OVERRIDES, edit.post_id), transaction.key(OVERRIDES, row)
    stored = rows[label]["kept"] if label in rows else None
    if edit.was is not UNSET and edit.was != stored:
        return row | {"kept": stored}
    if edit.kept is None:
        rows.pop(label, None)
    else:
        rows[label] = row
    return None


def _edit_context(transaction: Transaction, edit: ContextEdit) -> None:
    rows = transaction.rows(GIVEN_CONTEXTS, edit.post_id)
    if edit.given is None:
        rows.pop(edit.context, None)
    else:
        given = checked(as_class(edit.context, edit.given), "class")
        rows[edit.context] = {"post_id": edit.post_id, "context": edit.context, "class": given}


def _edit_audit(transaction: Transaction, edit: AuditEdit) -> None:
    """As with `tagmill audit FILE`, a verdict is a correction too."""
    rows = transaction.rows(AUDIT_SAMPLE, edit.post_id)
    if edit.label not in rows:
        raise HttpError(404, f"The audit has not drawn the label {edit.label} of post {edit.post_id}.")
    rows[edit.label] = rows[edit.label] | {"kept": edit.kept}
    _edit_override(transaction, OverrideEdit(edit.post_id, edit.label, edit.kept))


def checked(text: str, what: str) -> str:
    if not text or any(unicodedata.category(sign) == "Cc" for sign in text):
        raise InputError(f"A {what} cannot be empty, or have control characters in it.")
    return text


EDITORS = {  # by route
    "added_tags": Editor(TagEdit, [ADDED_TAGS], _edit_tag),
    "overrides": Editor(OverrideEdit, [OVERRIDES], _edit_override),
    "given_contexts": Editor(ContextEdit, [GIVEN_CONTEXTS], _edit_context),
    "audit": Editor(AuditEdit, [OVERRIDES, AUDIT_SAMPLE], _edit_audit),
}
