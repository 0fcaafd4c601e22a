"""Suggest tags for each event that a user asked about, from its messages and its article."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from tagmill.batches import hash_text
from tagmill.jobs import submit
from tagmill.lake.inputs import FORGOTTEN, POSTS
from tagmill.lake.outside import EVENT_SOURCES, EVENT_TAGS, EVENT_TEXTS
from tagmill.lake.records import read_record, stamp, write_record
from tagmill.lake.store import Lake
from tagmill.nlp.messages import Messages
from tagmill.nlp.suggesting import read_event, suggest
from tagmill.nlp.words import LONGEST_TEXT
from tagmill.settings import Settings
from tagmill.sources.forgotten import Forgotten
from tagmill.tags.lists import read_word_lists
from tagmill.text.hashtags import hashtags, normalise
from tagmill.text.lexicon import load_lexicon
from tagmill.text.reading import TagReader

MESSAGES_SHOWN, PARAGRAPHS_SHOWN = 30, 10
RECORD = "event-tags"

Row = dict[str, Any]

_POSTS = """
    SELECT text, coalesce(tags, []) AS tags, user_id FROM posts
    WHERE list_contains(tags, $event)
       OR post_id IN (SELECT post_id FROM post_subjects WHERE subject IN $subjects)
    ORDER BY md5(post_id) LIMIT $most
"""


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    sources = lake.load(EVENT_SOURCES)
    if (gone := Forgotten.from_table(lake.load(FORGOTTEN)).covers(sources)).any():
        lake.replace(EVENT_SOURCES, sources := sources.filter(~gone))

    # The model is slow, so an event keeps its rows while its texts and the settings stay the same.
    reader = TagReader(load_lexicon(), read_word_lists(config.words))
    recipe = [version("tagmill"), config.outside, config.recommender.min_owners, reader.lists.labels()]
    record, digests = read_record(lake, RECORD), {}
    before = record["digests"] if record.get("tables") == _stamps(lake) else {}
    old_tags, old_texts, tags, texts = lake.load(EVENT_TAGS), lake.load(EVENT_TEXTS), [], []
    with lake.connect() as db:
        for event in pc.unique(sources["event"]).sort().to_pylist():
            given = sources.filter(pc.field("event") == event).to_pylist()
            posts, paragraphs = _messages(db, event, given, config.outside.messages), _paragraphs(given)
            digests[event] = hashlib.sha256(repr([recipe, posts, paragraphs]).encode()).hexdigest()
            if digests[event] == before.get(event):
                tags += old_tags.filter(pc.field("event") == event).to_pylist()
                texts += old_texts.filter(pc.field("event") == event).to_pylist()
            elif posts or paragraphs:
                messages = _distinct(posts)
                read = read_event(lake.spark, messages, _distinct(paragraphs), config.outside)
                is_lakes = any(row["kind"] == "lake" for row in given)
                private = private_tags(posts, config.recommender.min_owners) if is_lakes else set()
                for method, ranking in suggest(event, *read, reader).items():
                    ranking = [(tag, score) for tag, score in ranking if tag not in private]
                    best = enumerate(ranking[: config.outside.suggestions], 1)
                    tags += [
                        _row(event, at, method=method, tag=tag, score=score) for at, (tag, score) in best
                    ]
                texts += _shown(event, [posts[first] for first in messages.first_post], paragraphs)
    lake.replace(EVENT_TAGS, pa.Table.from_pylist(tags, EVENT_TAGS.arrow))
    lake.replace(EVENT_TEXTS, pa.Table.from_pylist(texts, EVENT_TEXTS.arrow))
    write_record(lake, RECORD, {"digests": digests, "tables": _stamps(lake)})
    return {"events": len(digests)}


def posts_now(lake: Lake, config: Settings) -> str | None:
    """The job reads the posts where there are any, and works without them too."""
    return stamp(lake, POSTS)


def lake_posts(db: DuckDBPyConnection, event: str, most: int) -> list[Row]:
    """A sample of the posts under a subject or a hashtag, the same on every run."""
    subjects = db.sql("SELECT DISTINCT subject FROM post_subjects").fetchall()
    own = [event, *(subject for (subject,) in subjects if normalise(subject) == event)]
    return db.sql(_POSTS, params={"event": event, "subjects": own, "most": most}).to_arrow_table().to_pylist()


def private_tags(posts: list[Row], min_owners: int) -> set[str]:
    """Those that too few owners put on these posts to be suggested to others."""
    uses = {(tag, post["user_id"] or place) for place, post in enumerate(posts) for tag in post["tags"]}
    return {tag for tag, owners in Counter(tag for tag, _ in uses).items() if owners < min_owners}


def _messages(db: DuckDBPyConnection, event: str, given: list[Row], most: int) -> list[Row]:
    if not any(row["kind"] == "lake" for row in given):
        messages = [row for row in given if row["kind"] == "message"][:most]
        return [
            {"text": row["text"], "tags": hashtags(row["text"]), "user_id": row["user_id"]}
            for row in messages
        ]
    return lake_posts(db, event, most)


def _paragraphs(given: list[Row]) -> list[Row]:
    lines = (line for row in given if row["kind"] == "article" for line in row["text"].split("\n"))
    return [{"text": line, "tags": [], "user_id": None} for line in lines]


def _distinct(posts: list[Row]) -> Messages:
    table = pa.Table.from_pylist(
        posts, pa.schema({"text": pa.string(), "tags": pa.list_(pa.string()), "user_id": pa.string()})
    )
    texts, tags, users = (column.combine_chunks() for column in table.columns)
    owners = np.where(users.is_valid(), hash_text(users.fill_null("")), np.arange(len(users)))
    return Messages.of(texts, tags, owners)


def _shown(event: str, messages: list[Row], paragraphs: list[Row]) -> Iterator[Row]:
    for kind, rows, most in (
        ("message", messages, MESSAGES_SHOWN),
        ("article", paragraphs, PARAGRAPHS_SHOWN),
    ):
        texts = (row["text"] or " ".join(f"#{tag}" for tag in row["tags"]) for row in rows)
        for rank, text in enumerate(list(dict.fromkeys(filter(None, texts)))[:most], 1):
            yield _row(event, rank, kind=kind, text=text[:LONGEST_TEXT])


def _row(event: str, rank: int, **rest: Any) -> Row:
    return {"event": event, "rank": rank} | rest


def _stamps(lake: Lake) -> list[str | None]:
    return [stamp(lake, table) for table in (EVENT_TAGS, EVENT_TEXTS)]


if __name__ == "__main__":
    submit("event-tags")
