"""The routes. docs/serving.md is their reference."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from importlib.resources import files
from pathlib import PurePath
from typing import Any, TypeVar

import duckdb
import msgspec
from anyio import CapacityLimiter, to_thread
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from tagmill.errors import InputError
from tagmill.serving import (
    annotations,
    audit,
    commits,
    events,
    explanations,
    labelling,
    photos,
    review,
    schemas,
    search,
    suggestions,
    uploads,
)
from tagmill.serving.access import HEALTH, Guard, Login
from tagmill.serving.editors import EDITORS, Editor
from tagmill.serving.errors import FAILED, HttpError, in_plain_words
from tagmill.serving.live import LiveLake
from tagmill.serving.openapi import Operation, describe_api
from tagmill.serving.workers import Workers

PAGES = ("/", "/events", "/search", "/review", "/upload", "/audit")
_TOO_LARGE = f"A request may have {schemas.BODY_BYTES:,} bytes at most."
_KINDS = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}

Query = TypeVar("Query")
Endpoint = Callable[[Request], Awaitable[Response]]


def build_app(live: LiveLake, token: str, preload: bool = False) -> ASGIApp:
    """With `preload`, the labeller is opened at the start, and not for the first request."""
    # Each kind of work has threads of its own, so none waits behind another, and memory stays bounded.
    reading, filling, drawing, storing, analysing = map(CapacityLimiter, (3, 2, 2, 1, 1))
    workers = Workers("tagmill.serving.suggest_worker", live.lake.root, live.config.serve.workers)
    labellers = labelling.label_workers(live.lake.root)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with workers.running(), labellers.running(at_once=preload):
            yield

    async def work(threads: CapacityLimiter, answer: Callable[[], Any]) -> Any:
        return await to_thread.run_sync(_retry_after_vacuum, live, answer, limiter=threads)

    def read(path: str, kind: type[Query], answer: Callable[[Query], object]) -> Route:
        async def endpoint(request: Request) -> Response:
            return _json(await work(reading, partial(answer, _query(request, kind))))

        return Operation("GET", f"/api/{path}", endpoint, kind)

    def store(path: str, editor: Editor) -> Route:
        group = commits.GroupCommit(lambda edits: work(storing, partial(commits.commit, live, editor, edits)))
        kind: Any = editor.kind

        async def endpoint(request: Request) -> Response:
            return _json(await group.store((await _body(request, schemas.Edits[kind])).edits))

        return Operation("POST", f"/api/{path}", endpoint, schemas.Edits[kind])

    def receive(path: str, kind: type[Query], answer: Callable[[LiveLake, Query], object]) -> Route:
        async def endpoint(request: Request) -> Response:
            upload = await _body_with_photo(request, kind)
            return _json(await work(analysing, partial(answer, live, upload)))

        return Operation("POST", f"/api/{path}", endpoint, kind)

    async def suggest(request: Request) -> Response:
        query = await _body(request, schemas.SuggestQuery)
        if query.event is not None:
            return _json(await work(filling, lambda: events.suggest_tags(live.view, query)))
        suggest_arguments = partial(suggestions.suggest_arguments, live, query)
        status, body = await workers.ask(
            await work(filling, suggest_arguments) if query.post_id else suggest_arguments()
        )
        return _json(msgspec.Raw(body), status)

    async def label(request: Request) -> Response:
        query = await _body_with_photo(request, schemas.LabelQuery)
        status, answer = await labelling.label(live.lake.root, labellers, partial(work, analysing), query)
        return _json(answer, status)

    def health(_: Request) -> Response:
        return _json(labelling.check_health(live))

    async def photo(request: Request) -> Response:
        query = _query(request, schemas.PhotoQuery)
        drawn = await work(drawing, lambda: photos.render_photo(live.view.snapshot, query.id, query.size))
        return Response(drawn, media_type="image/jpeg", headers={"cache-control": "private, max-age=300"})

    routes: list[Route] = [
        Operation("POST", "/api/suggest", suggest, schemas.SuggestQuery, schemas.SuggestAnswer),
        Operation("POST", "/api/label", label, schemas.LabelQuery, schemas.LabelAnswer),
        Operation("GET", HEALTH, health, schemas.Message, schemas.Health),
        Route("/api/openapi.json", lambda _: _json(describe_api(routes, [HEALTH]))),
        Route("/photo", photo),
        read("lake", schemas.Message, lambda _: suggestions.show_lake(live)),
        read("post", schemas.PostQuery, lambda query: suggestions.show_post(live, query)),
        read("search", schemas.SearchQuery, lambda query: search.search(live.view, query)),
        read("labels", schemas.Message, lambda _: review.count_labels(live.view)),
        read("review", schemas.ReviewQuery, lambda query: review.review(live.view, query)),
        read("explain", schemas.ExplainQuery, lambda query: explanations.explain(live.view, query)),
        read("audit", schemas.AuditQuery, lambda query: audit.show_audit(live.view, query)),
        read("events", schemas.Message, lambda _: events.list_events(live.view.snapshot)),
        read("event", schemas.EventQuery, lambda query: events.show_event(live.view, query)),
        receive("upload", schemas.Upload, uploads.describe),
        receive("search", schemas.PhotoSearch, lambda live, query: search.search(live.view, query)),
        receive("annotate", schemas.AnnotateQuery, annotations.annotate),
        receive("posts", schemas.NewPost, uploads.save),
        receive("audit_sample", schemas.AuditDraw, audit.draw),
        *(store(path, editor) for path, editor in EDITORS.items()),
        *_file_routes(),
    ]
    explained = (InputError, HTTPException, msgspec.DecodeError, ClientDisconnect, Exception)
    handlers: dict[Any, Any] = dict.fromkeys(explained, _error_response)
    app = Starlette(routes=routes, exception_handlers=handlers, lifespan=lifespan)
    app.router.redirect_slashes = False
    return Guard(Login(app, token, PAGES), [live.config.serve.host, *live.config.serve.names], PAGES)


def _retry_after_vacuum(live: LiveLake, answer: Callable[[], Any]) -> Any:
    try:
        return answer()
    except (duckdb.IOException, FileNotFoundError):  # `vacuum` has just deleted what the view was reading
        live.refresh(reopen=True)
        return answer()


def _query(request: Request, kind: type[Query]) -> Query:
    return msgspec.convert(dict(request.query_params), kind, strict=False)


async def _body_with_photo(request: Request, kind: type[Query]) -> Query:
    too_large = f"A photo may have {schemas.PHOTO_BYTES >> 20} MiB at most."
    query = await _body(request, kind, schemas.UPLOAD_BYTES, too_large)
    if len(getattr(query, "photo", None) or b"") > schemas.PHOTO_BYTES:
        raise HttpError(413, too_large)
    return query


async def _body(
    request: Request, kind: type[Query], most: int = schemas.BODY_BYTES, refusal: str = _TOO_LARGE
) -> Query:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most:
            raise HttpError(413, refusal)
    try:
        return msgspec.json.decode(body, type=kind)
    except UnicodeDecodeError:
        raise InputError("The request is not UTF-8.") from None


def _json(answer: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(answer), status, {"cache-control": "no-store"}, "application/json")


async def _error_response(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = _json({"error": f"{error.detail}: {request.method} {request.url.path}"}, error.status_code)
        response.headers.update(error.headers or {})
        return response
    if isinstance(error, msgspec.ValidationError):
        return _json({"error": in_plain_words(error)}, 400)
    if isinstance(error, InputError | msgspec.DecodeError | ClientDisconnect):
        return _json({"error": str(error)}, error.status if isinstance(error, HttpError) else 400)
    return _json({"error": FAILED}, 500)


def _file_routes() -> list[Route]:
    """Every file is read at the start, so no request's path comes near the disk."""
    folder = files("tagmill.serving") / "pages"
    static = [*folder.iterdir(), files("tagmill.report") / "pages" / "report.css"]
    sources = {f"/static/{file.name}": file for file in static if file.name.endswith((".css", ".js"))}
    sources |= dict.fromkeys(PAGES, folder / "index.html")
    return [Route(path, _constant(file.read_bytes(), file.name)) for path, file in sources.items()]


def _constant(content: bytes, name: str) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return Response(content, 200, {"cache-control": "no-cache"}, _KINDS[PurePath(name).suffix])

    return endpoint
