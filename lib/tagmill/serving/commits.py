"""From a request's edits to a commit. Once a call here returns, the edits are in the lake and published."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime, timedelta

from tagmill.contexts.names import as_class
from tagmill.errors import InputError
from tagmill.features.labels.spec import ADDED_TAGS, OVERRIDES
from tagmill.features.recommender.spec import GIVEN_CONTEXTS
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish
from tagmill.readers.limits import TAGS_A_POST
from tagmill.serving.edits import Changes
from tagmill.serving.errors import HttpError
from tagmill.serving.live import LiveLake
from tagmill.serving.posts import require_posts
from tagmill.serving.schemas import ContextEdit, OverrideEdit, TagEdit
from tagmill.serving.view import View
from tagmill.spec.table import Table
from tagmill.text.hashtags import normalise

WAIT_SECONDS = 5


def store_tags(live: LiveLake, edits: Sequence[TagEdit]) -> None:
    with _editing(live, ADDED_TAGS) as view:
        owners = require_posts(view.snapshot, (edit.post_id for edit in edits))
        stored = {
            (row["post_id"], row["tag"]): row for post in owners for row in view.added_tags.of_post(post)
        }
        changes: Changes = {}
        now = datetime.now(UTC)
        for place, edit in enumerate(edits):
            tag = checked(normalise(edit.tag), "tag")
            # A microsecond apart, so that they keep their order.
            row = {"post_id": edit.post_id, "tag": tag, "added_at": now + timedelta(microseconds=place)}
            is_new = edit.added and tag not in owners[edit.post_id]
            changes[edit.post_id, tag] = stored.get((edit.post_id, tag), row) if is_new else None
        for post, count in Counter(post for (post, _), row in (stored | changes).items() if row).items():
            if count + len(owners[post]) > TAGS_A_POST and any(changes.values()):
                raise InputError(f"Post {post} would have more than {TAGS_A_POST:,} tags.")
        view.added_tags.store(live.lake, changes, lambda row: (row["post_id"], row["tag"]))


def store_overrides(live: LiveLake, edits: Sequence[OverrideEdit]) -> None:
    with _editing(live, OVERRIDES) as view:
        require_posts(view.snapshot, (edit.post_id for edit in edits))
        label_for, changes = view.snapshot.label_for, Changes()
        for edit in edits:
            checked(normalise(edit.label), "label")
            row = {"post_id": edit.post_id, "label": edit.label.strip(), "kept": edit.kept}
            changes[edit.post_id, label_for(edit.label.strip())] = None if edit.kept is None else row
        # Every spelling of the label goes, or one from a file could outvote the click.
        view.overrides.store(live.lake, changes, lambda row: (row["post_id"], label_for(row["label"])))


def store_contexts(live: LiveLake, edits: Sequence[ContextEdit]) -> None:
    with _editing(live, GIVEN_CONTEXTS) as view:
        require_posts(view.snapshot, (edit.post_id for edit in edits))
        changes: Changes = {}
        for edit in edits:
            given = None if edit.given is None else checked(as_class(edit.context, edit.given), "class")
            row = {"post_id": edit.post_id, "context": edit.context, "class": given}
            changes[edit.post_id, edit.context] = row if given else None
        view.given_contexts.store(live.lake, changes, lambda row: (row["post_id"], row["context"]))


@contextmanager
def holding(live: LiveLake, table: Table) -> Iterator[None]:
    """The table's lease. No post can be forgotten meanwhile."""
    with ExitStack() as held:
        try:
            held.enter_context(lease(live.lake, tables=[table], wait=WAIT_SECONDS))
        except InputError as error:
            raise HttpError(503, f"Nothing was stored. {error}") from None
        yield


@contextmanager
def _editing(live: LiveLake, table: Table) -> Iterator[View]:
    """Hold the table, give the view to check edits against, and publish."""
    with holding(live, table):
        # A writer that was killed may have left a version that is not published. It is built on, not lost.
        yield live.refresh().with_edits_of(live.lake, [table])
        publish(live.lake, [table])
    live.refresh()


def checked(text: str, what: str) -> str:
    if not text or any(unicodedata.category(sign) == "Cc" for sign in text):
        raise InputError(f"A {what} cannot be empty, or have control characters in it.")
    return text
