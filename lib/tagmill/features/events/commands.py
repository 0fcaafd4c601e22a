"""`tagmill events` and `tagmill event-tags`, and their evaluations."""

import sys
from argparse import Namespace

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.cli.context import open_published, open_to_run
from tagmill.cli.jobs import jobs_for, run_in, run_watched
from tagmill.cli.output import print_records, print_rows, printable
from tagmill.errors import InputError
from tagmill.features.events.membership import find_posts, named_events
from tagmill.features.events.nlp.files import read_article, read_messages
from tagmill.features.events.nlp.pipeline import require_nlp
from tagmill.features.events.spec import EVENT_INDEX, EVENT_SOURCES, EVENT_TAGS, EVENTS, NAMED_EVENTS
from tagmill.lake.forgotten import Forgotten
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish
from tagmill.lake.queries import Row
from tagmill.lake.store import Lake
from tagmill.lake.tables import FORGOTTEN, POST_SUBJECTS, POSTS
from tagmill.pipeline.removal.withdrawal import hide_withdrawn
from tagmill.recommend import EVENT_METHODS
from tagmill.recommend.events import EventSuggester
from tagmill.recommend.query import split_tags
from tagmill.spec.registry import JOBS
from tagmill.text.hashtags import normalise


def events(arguments: Namespace) -> None:
    from tagmill.features.events.saved_pages import SavedPages

    lake, config = open_to_run(arguments)
    has_report = (lake.root / "report.html").exists()
    if arguments.remove:
        _remove_events(lake, named_events(config.events))
        if has_report:
            run_in(lake, config, [JOBS["report"]], arguments)
        return
    if lake.exists(POSTS):
        _check_events(lake, named_events(config.events))
    if config.events.pages:
        SavedPages(config.events.pages, lake.root)  # refuses a wrong folder before the photos are analysed
    run_in(lake, config, jobs_for(arguments, "events", then=["report"] if has_report else []), arguments)
    if not has_report:
        print("`tagmill report` shows the summaries on a page.", file=sys.stderr)


def evaluate(arguments: Namespace) -> None:
    from tagmill.features.events.evaluation import evaluate_events
    from tagmill.readers.answers import read_table

    gold = read_table([arguments.gold], ["post_id", "relevant"], ["group", "subject", "aspects"])
    print_records(evaluate_events(open_published(arguments).connect(), gold), arguments.format)


def evaluate_tags(arguments: Namespace) -> None:
    from tagmill.features.events.tag_evaluation import evaluate_event_tags

    rows = evaluate_event_tags(open_published(arguments), arguments.given, arguments.seed)
    print_records(rows, arguments.format)


def _remove_events(lake: Lake, named: list[str]) -> None:
    if not named:
        raise InputError("Name the events to remove, as in `tagmill events sandy --remove`.")
    tables = JOBS["events"].writes
    with lease(lake, tables):
        known = (lake.load(table, ["event"])["event"].to_pylist() for table in (EVENTS, NAMED_EVENTS))
        if unknown := set(named).difference(*known):
            raise InputError(f"There is no event {printable(min(unknown))} in {lake.root} to remove.")
        for table in filter(lake.exists, (NAMED_EVENTS, *tables)):
            lake.replace(table, lake.load(table).filter(~pc.field("event").isin(named)))
        publish(lake, tables)
    print(f"Events removed: {len(named):,}", file=sys.stderr)


def _check_events(lake: Lake, named: list[str]) -> None:
    if not named and not lake.rows(POST_SUBJECTS) and not lake.rows(NAMED_EVENTS):
        raise InputError(
            f"The posts in {lake.root} have no subjects. Name hashtags, as in `tagmill events sandy`."
        )
    with lake.connect() as db:
        for event in named:
            if not find_posts(db, event, 1):
                raise InputError(f"No post in {lake.root} has the subject or hashtag {printable(event)}.")


def event_tags(arguments: Namespace) -> None:
    if not (event := normalise(arguments.event)):
        raise InputError("Name the event, as its hashtag or its subject.")
    if arguments.method not in (*EVENT_METHODS, "all"):
        raise InputError(f"--method {arguments.method}: choose from all, {', '.join(EVENT_METHODS)}.")
    if arguments.remove and (arguments.messages or arguments.article):
        raise InputError("--remove takes no files. Give them in a command of their own.")
    require_nlp()
    lake, config = open_to_run(arguments)
    given = _read_files(arguments, lake, config.outside.messages)
    with lease(lake, JOBS["event_tags"].writes):
        sources = lake.load(EVENT_SOURCES)
        own = sources.filter(pc.field("event") == event).to_pylist()
        if arguments.remove and not own:
            raise InputError(f"There is no event {printable(event)} in {lake.root} to remove.")
        rows = [] if arguments.remove else _updated(lake, event, own, given)
        if rows != own:
            others = sources.filter(pc.field("event") != event).to_pylist()
            lake.replace(EVENT_SOURCES, pa.Table.from_pylist(others + rows, EVENT_SOURCES.arrow))
            hide_withdrawn(lake, [EVENT_SOURCES])
        run_watched(lake, config, [JOBS["event_tags"]])
        if not arguments.remove:
            _print(lake, event, arguments)


def _read_files(arguments: Namespace, lake: Lake, most: int) -> list[Row]:
    for path in filter(None, (arguments.messages, arguments.article)):
        if not path.is_file():
            raise InputError(f"{path}: no such file.")
    rows = []
    if arguments.messages:
        messages, count = read_messages(arguments.messages, most)
        if count > most:
            print(f"Keeping a sample of {most:,} of the {count:,} messages.", file=sys.stderr)
        messages = messages.filter(~Forgotten.from_table(lake.load(FORGOTTEN)).covers(messages))
        rows += [{"kind": "message"} | row for row in messages.to_pylist()]
    if arguments.article:
        rows.append({"kind": "article", "text": read_article(arguments.article)})
    return rows


def _updated(lake: Lake, event: str, stored: list[Row], given: list[Row]) -> list[Row]:
    """New messages or a new article replace the earlier ones. What is not given again stays."""
    replaced = {"lake", *(row["kind"] for row in given)}
    rows = [row for row in stored if row["kind"] not in replaced] + given
    if not rows and not find_posts(lake.connect(), event, 1):
        raise InputError(
            f"No post in {lake.root} has the subject or hashtag {printable(event)}. "
            "Give its text with --messages FILE or --article FILE."
        )
    if not any(row["kind"] == "message" for row in rows):
        rows.append({"kind": "lake"})
    return [dict.fromkeys(EVENT_SOURCES.names) | row | {"event": event} for row in rows]


def _print(lake: Lake, event: str, arguments: Namespace) -> None:
    own = (
        lake.load(table).filter(pc.field("event") == event).to_pylist() for table in (EVENT_TAGS, EVENT_INDEX)
    )
    suggester, typed = EventSuggester(event, *own), split_tags(arguments.tags)
    rows = [
        (method, rank, tag, score)
        for method in (EVENT_METHODS if arguments.method == "all" else [arguments.method])
        for rank, (tag, score) in enumerate(suggester.suggest(typed, method)[: arguments.k], 1)
    ]
    if not rows:
        print("This method finds nothing to suggest. Has it the text that it needs?", file=sys.stderr)
    print_rows(["method", "rank", "tag", "score"], rows, arguments.format)
