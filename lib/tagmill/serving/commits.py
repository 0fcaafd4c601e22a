"""From requests' edits to a commit. A request is answered once its edits are in the lake and published."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from tagmill.errors import InputError
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish
from tagmill.lake.queries import Row
from tagmill.serving.editors import Editor, Transaction
from tagmill.serving.errors import HttpError, not_in_lake
from tagmill.serving.live import LiveLake
from tagmill.serving.posts import owners_tags
from tagmill.spec.table import Table

WAIT_SECONDS = 5
COMMIT_DELAY_SECONDS = 0.02  # those who were just answered join the next commit, and need not wait it out

Edits = Sequence[Any]  # one request's
Outcome = Row | Exception


class GroupCommit:
    """The requests that arrive during a commit share the next one, so each waits for two at most."""

    def __init__(self, commit: Callable[[list[Edits]], Awaitable[list[Outcome]]]) -> None:
        self._commit, self._lock = commit, asyncio.Lock()
        self._waiting: list[tuple[Edits, asyncio.Future[Outcome]]] = []

    async def store(self, edits: Edits) -> Row:
        mine: asyncio.Future[Outcome] = asyncio.get_running_loop().create_future()
        self._waiting.append((edits, mine))
        async with self._lock:
            if not mine.done():
                await self._commit_waiting()
        if isinstance(outcome := mine.result(), Exception):
            raise outcome
        return outcome

    async def _commit_waiting(self) -> None:
        await asyncio.sleep(COMMIT_DELAY_SECONDS)
        group, self._waiting = self._waiting, []
        try:
            outcomes = await self._commit([edits for edits, _ in group])
        except Exception as error:  # each request raises it
            outcomes = [error] * len(group)
        for (_, future), outcome in zip(group, outcomes, strict=True):
            future.set_result(outcome)


def commit(live: LiveLake, editor: Editor, requests: Sequence[Edits]) -> list[Outcome]:
    """Store the requests in their order, each whole or not at all. Returns each one's answer or refusal."""
    with holding(live, *editor.tables):
        # A writer that was killed may have left a version that is not published. It is built on, not lost.
        view = live.refresh().with_edits_of(live.lake, editor.tables)
        posts = {edit.post_id for edits in requests for edit in edits}
        transaction = Transaction(view, owners_tags(view.snapshot, posts))
        outcomes = [_apply(transaction, editor, edits) for edits in requests]
        for table in editor.tables:
            view.edited(table).store(live.lake, transaction.changes(table), partial(transaction.key, table))
        publish(live.lake, editor.tables)
    live.refresh()
    return outcomes


def _apply(transaction: Transaction, editor: Editor, edits: Edits) -> Outcome:
    for edit in edits:
        if edit.post_id not in transaction.owners_tags:
            return not_in_lake(edit.post_id)
    try:
        with transaction.savepoint():
            skipped = [row for edit in edits if (row := editor.apply(transaction, edit))]
    except InputError as error:
        return error
    return {"stored": len(edits) - len(skipped)} | ({"skipped": skipped} if skipped else {})


@contextmanager
def holding(live: LiveLake, *tables: Table) -> Iterator[None]:
    """The tables' lease. No post can be forgotten meanwhile."""
    with ExitStack() as held:
        try:
            held.enter_context(lease(live.lake, tables=tables, wait=WAIT_SECONDS))
        except InputError as error:
            raise HttpError(503, f"Nothing was stored. {error}") from None
        yield
