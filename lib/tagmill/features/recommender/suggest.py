"""`tagmill suggest`. It must start fast, so without --event it opens the index alone: no table, no Arrow."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tagmill.cli.output import print_rows, printable
from tagmill.errors import InputError
from tagmill.recommend.query import split_tags
from tagmill.recommend.suggester import Suggester
from tagmill.text.hashtags import normalise

OPTIONS = ("k", "prefix", "descriptive", "diverse", "method")


class QueryLine(msgspec.Struct):
    """A line of --queries. What it leaves out is as on the command line, and other keys are ignored."""

    tags: list[str] | str | None = None
    user_id: str | int | None = None
    k: int | None = None
    prefix: str | None = None
    descriptive: bool | None = None
    diverse: bool | None = None
    method: str | None = None
    contexts: dict[str, str | int | None] | None = None
    embedding: list[float] | None = None
    taken_at: str | None = None
    uploaded_at: str | None = None
    latitude: Annotated[float, msgspec.Meta(ge=-90, le=90)] | None = None
    longitude: Annotated[float, msgspec.Meta(ge=-180, le=180)] | None = None
    views: float | None = None
    comments: float | None = None


def suggest(arguments: Namespace) -> None:
    if arguments.event is not None:
        _suggest_for_event(arguments)
        return
    if arguments.queries and arguments.tags:
        raise InputError("Give tags or --queries FILE, not both.")
    suggester = Suggester.open(arguments.lake)
    options = {name: vars(arguments)[name] for name in OPTIONS}
    options |= {"user_id": arguments.user, "contexts": dict(arguments.context)}
    if arguments.queries:
        is_piped = arguments.queries == "-"
        with nullcontext(sys.stdin.buffer) if is_piped else Path(arguments.queries).open("rb") as lines:
            _answer_all(suggester, lines, "Standard input" if is_piped else arguments.queries, options)
        return
    if arguments.user is not None and not suggester.knows(arguments.user):
        print(f"The recommender has no post of {arguments.user}, so no history counts.", file=sys.stderr)
    print_rows(["tag", "score"], suggester.suggest(split_tags(arguments.tags), **options), arguments.format)


def _suggest_for_event(arguments: Namespace) -> None:
    from tagmill.cli.context import open_published
    from tagmill.lake.queries import query_rows
    from tagmill.recommend.events import EventSuggester

    for option in ("user", "context", "descriptive", "diverse", "queries"):
        if vars(arguments)[option]:
            raise InputError(f"--event suggests from the event's text alone, so it takes no --{option}.")
    db, event = open_published(arguments).connect(), normalise(arguments.event)
    tags, index = (
        query_rows(db, f"FROM {table} WHERE event = ?", event) for table in ("event_tags", "event_index")
    )
    if not tags:
        raise InputError(f"There is no text for {printable(event)}. Give it to `tagmill event-tags` first.")
    typed = split_tags(arguments.tags)
    ranking = EventSuggester(event, tags, index).offer(typed, arguments.method, arguments.prefix)
    print_rows(["tag", "score"], ranking[: arguments.k], arguments.format)


def _answer_all(suggester: Suggester, lines: Iterable[bytes], source: str, options: dict[str, Any]) -> None:
    for number, line in enumerate(lines, 1):
        try:
            if text := line.decode("utf-8-sig").strip():
                query = msgspec.json.decode(text, type=QueryLine, strict=False)
                print(json.dumps({"suggestions": _answer(suggester, query, options)}), flush=True)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            advice = 'Write a line of UTF-8 for each query, such as {"tags": ["dog"], "user_id": "7"}'
            raise InputError(f"{source}, line {number}: {str(error).replace('$.', '')}. {advice}.") from None
        except InputError as error:
            raise InputError(f"{source}, line {number}: {error}") from None


def _answer(suggester: Suggester, query: QueryLine, options: dict[str, Any]) -> list[str]:
    given = {name: value for name, value in msgspec.structs.asdict(query).items() if value is not None}
    options = options | {name: given[name] for name in (*OPTIONS, "user_id", "embedding") if name in given}
    post: dict[str, Any] = {
        name: given[name] for name in ("latitude", "longitude", "views", "comments") if name in given
    }
    post |= {name: _as_time(name, given[name]) for name in ("taken_at", "uploaded_at") if given.get(name)}
    found = suggester.contexts_of(post | {"user_id": options["user_id"]}) if post else {}
    named = {context: str(one) for context, one in given.get("contexts", {}).items() if one is not None}
    options["contexts"] = found | options["contexts"] | named
    tags = query.tags or []
    if isinstance(tags, str):
        tags = split_tags(tags.split())
    return [suggestion.tag for suggestion in suggester.suggest(tags, **options)]


def _as_time(name: str, text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
        return (time.astimezone(UTC) if time.tzinfo and name == "uploaded_at" else time).replace(tzinfo=None)
    except (ValueError, OverflowError):
        raise InputError(f"{name} is not a time such as 2024-05-31T18:30:00.") from None
