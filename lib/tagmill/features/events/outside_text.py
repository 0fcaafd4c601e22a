"""An event's outside text: the tags that it suggests, and what of it to show beside the photos."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from tagmill.features.events.membership import find_posts
from tagmill.features.events.nlp.messages import Messages
from tagmill.features.events.nlp.suggestions import index_rows, read_event, suggest
from tagmill.features.events.nlp.words import quoted
from tagmill.features.events.spec import OutsideSettings
from tagmill.lake.queries import Row
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.settings import Settings
from tagmill.spark.batches import hash_owners
from tagmill.text.hashtags import hashtags
from tagmill.text.reading import TagReader

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection
    from pyspark.sql import SparkSession

MESSAGES_SHOWN, PARAGRAPHS_SHOWN = 30, 10

_POSTS = pa.schema({"text": pa.string(), "tags": pa.list_(pa.string()), "user_id": pa.string()})


@dataclass(frozen=True)
class OutsideText:
    event: str
    posts: list[Row]
    paragraphs: list[Row]  # as posts, without tags or an owner
    from_lake: bool

    @staticmethod
    def of(db: DuckDBPyConnection, event: str, given: list[Row], most: int) -> OutsideText:
        """From the event's rows of `event_sources`."""
        if from_lake := any(row["kind"] == "lake" for row in given):
            posts = find_posts(db, event, most)
        else:
            messages = [row for row in given if row["kind"] == "message"][:most]
            posts = [row | {"tags": hashtags(row["text"])} for row in messages]
        lines = (line for row in given if row["kind"] == "article" for line in row["text"].split("\n"))
        return OutsideText(event, posts, [{"text": line, "tags": []} for line in lines], from_lake)

    def suggestions(
        self, spark: SparkSession, reader: TagReader, settings: OutsideSettings, min_owners: int
    ) -> tuple[list[Row], list[Row]]:
        """Its rows of `event_tags` and `event_index`. `min_owners` applies to the lake's posts' tags."""
        messages, article = read_event(spark, distinct(self.posts), distinct(self.paragraphs), settings)
        min_owners = min_owners if self.from_lake else 1
        lists = suggest(self.event, messages, article, reader, min_owners)
        tags = [
            {"event": self.event, "method": method, "tag": tag, "rank": rank, "score": score}
            for method, ranking in lists.items()
            for rank, (tag, score) in enumerate(ranking[: settings.suggestions], 1)
        ]
        return tags, [row | {"event": self.event} for row in index_rows(messages, lists, min_owners)]

    def texts(self) -> list[Row]:
        """Its rows of `event_texts`: the most shared messages, and the article's start."""
        messages = [self.posts[first] for first in distinct(self.posts).first_post]
        shown = {
            "message": _texts(messages)[:MESSAGES_SHOWN],
            "article": _texts(self.paragraphs)[:PARAGRAPHS_SHOWN],
        }
        return [
            {"event": self.event, "kind": kind, "text": text, "rank": rank}
            for kind, texts in shown.items()
            for rank, text in enumerate(texts, 1)
        ]


def distinct(posts: list[Row]) -> Messages:
    texts, tags, users = (column.combine_chunks() for column in pa.Table.from_pylist(posts, _POSTS).columns)
    return Messages.of(texts, tags, hash_owners(users, np.arange(len(posts))))


def _texts(posts: list[Row]) -> list[str]:
    return list(dict.fromkeys(filter(None, (quoted(post["text"], post["tags"]) for post in posts))))


def has_one_owner(lake: Lake) -> bool:
    query = "SELECT min(user_id) = max(user_id) AND count(user_id) = count(*) FROM posts"
    return bool(lake.connect().sql(query).fetchall()[0][0])


def posts_fingerprint(lake: Lake, config: Settings) -> str | None:
    """The job reads the posts where there are any, and works without them too."""
    return lake.fingerprint(POSTS)
