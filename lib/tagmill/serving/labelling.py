"""`POST /api/label` and `GET /api/health`. The photo is embedded here, and `label_worker` does the rest."""

from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import msgspec

from tagmill.errors import InputError
from tagmill.features.labels.stored.manifest import NoLabeller, read_manifest
from tagmill.serving.errors import HttpError
from tagmill.serving.live import LiveLake
from tagmill.serving.schemas import Health, LabelQuery
from tagmill.serving.workers import Workers
from tagmill.vision.analysis import embed_photo

POSTS_AT_ONCE = 256


def label_workers(lake_root: Path) -> Workers:
    """One is enough, as it labels all the posts that wait in one batch."""
    return Workers("tagmill.serving.label_worker", lake_root, 1, POSTS_AT_ONCE)


async def label(
    lake_root: Path,
    workers: Workers,
    analyse: Callable[[Callable[[], Any]], Awaitable[Any]],
    query: LabelQuery,
) -> tuple[int, object]:
    """The status and the answer. `analyse` runs a function on the thread for photos."""
    post = {"tags": query.tags, "text": query.text, "user_id": query.user_id, "subject": query.subject}
    if (photo := query.photo) is None:
        if query.tags is None and query.text is None:
            raise InputError("Send the post's tags, its text or its photo.")
        status, body = await workers.ask(post)
        return status, msgspec.Raw(body)
    embedding = await analyse(lambda: _embed(lake_root, photo))
    status, body = await workers.ask(post | {"embedding": embedding})
    return status, msgspec.json.decode(body) | ({"used_photo": bool(embedding)} if status == 200 else {})


def check_health(live: LiveLake) -> Health:
    try:
        has_labeller = bool(read_manifest(live.lake.root))
    except NoLabeller:
        has_labeller = False
    return Health("ok", has_labeller, live.index.suggester is not None)


def _embed(lake_root: Path, photo: bytes) -> list[float] | None:
    try:
        model = read_manifest(lake_root).image_model
    except NoLabeller as error:
        raise HttpError(409, str(error)) from None
    return embed_photo(model, photo).tolist() if model else None
