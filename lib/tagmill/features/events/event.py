"""One event, whole in one task: from its posts and occurrences to the rows that sum it up."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.events.image_ranks import Images, baseline_rankings, default_candidates
from tagmill.features.events.message_scores import (
    CLOUD_TERMS,
    best,
    find_sub_events,
    message_scores,
    message_votes,
    one_per_sub_event,
    term_scores,
    text_keys,
    tfidf_vectors,
)
from tagmill.features.events.nlp.messages import Messages, Names, Terms
from tagmill.features.events.nlp.words import quoted, split_words
from tagmill.features.events.spec import EventSettings
from tagmill.features.events.titles import find_title
from tagmill.lake.queries import Row

SUB_EVENT_TERMS = 5


class Background(NamedTuple):
    """What an event needs to know of the others."""

    events: int
    shared: dict[str, int]  # the terms and text keys that are in several events, and in how many


class Summary(NamedTuple):
    """The rows of each table."""

    facts: list[Row]
    terms: list[Row]
    posts: list[Row]
    sub_events: list[Row]
    images: list[Row]
    candidates: list[Row]  # for the default ranking of images, which waits for their embeddings


@dataclass(frozen=True)
class Event:
    name: str
    posts: pa.Table  # the earliest first, and those without a time last
    messages: Messages
    occurrences: pa.Table | None

    def terms(self, names: Names) -> Terms:
        return Terms.of(split_words(self.messages.texts), self.messages.tags, names)

    def quote(self, message: int) -> Row:
        """A message's first post or, of posts that share nothing but hashtags, the middle one."""
        posts = np.flatnonzero(self.messages.of_post == message)
        place = posts[0 if self.messages.has_language[message] else len(posts) // 2]
        (post,) = self.posts.select(["post_id", "text", "tags"]).slice(place, 1).to_pylist()
        text = post["text"] if self.messages.texts[message].as_py() else None
        return {"post_id": post["post_id"], "text": quoted(text, post["tags"])}


def split_events(pair: tuple[pa.Table, pa.Table | None]) -> Iterator[Event]:
    """A task's posts and occurrences, event by event."""
    posts, occurrences = pair
    rows_of = {} if occurrences is None else rows_by_event(occurrences)
    columns = posts.select(["post_id", "text", "tags", "uploaded_at", "owner"]).combine_chunks()
    for name, rows in rows_by_event(posts).items():
        own = columns.take(rows).sort_by([("uploaded_at", "ascending"), ("post_id", "ascending")])
        messages = Messages.of(
            own["text"].combine_chunks(), own["tags"].combine_chunks(), own["owner"].to_numpy()
        )
        yield Event(
            name, own, messages, occurrences.take(rows_of[name]) if occurrences and name in rows_of else None
        )


def summarise(event: Event, terms: Terms, background: Background, settings: EventSettings) -> Summary:
    """The rows do not name their event yet."""
    messages, spelled, top = event.messages, terms.spelled.to_pylist(), settings.top
    term_events = np.array([background.shared.get(term, 1) for term in spelled])
    event_counts, leading = np.ones(len(messages.texts), int), text_keys(messages)
    event_counts[: len(leading)] = [background.shared.get(key or "", 1) for key in leading]
    votes = message_votes(messages, event.posts["uploaded_at"].drop_null().to_numpy()) / event_counts
    weights = term_scores(messages, terms, background.events, term_events, votes)
    term_rows = []
    for method, scores in weights.items():
        chosen = best(scores, CLOUD_TERMS, weights["frequency"])
        term_rows += ranked(method, [{"term": spelled[one], "score": float(scores[one])} for one in chosen])

    sub_events, sub_event_rows = _sub_events(event, terms, event_counts, settings)
    post_rows, shares = [], messages.shares
    for method, scores in message_scores(messages, terms, weights["default"], event_counts).items():
        order = best(scores, np.count_nonzero(scores))
        first = islice(one_per_sub_event(order, sub_events) if method == "default" else order, top)
        rows = [event.quote(one) | {"score": float(scores[one]), "posts": int(shares[one])} for one in first]
        post_rows += ranked(method, rows)

    image_rows, candidates, images = _images(event, sub_events[messages.of_post], background.events, top)
    start, end = pc.min_max(event.posts["uploaded_at"]).as_py().values()
    facts = {"owners": messages.by_owner.shape[0], "images": images, "started_at": start, "ended_at": end}
    facts["title"] = find_title(messages, event_counts)
    return Summary([facts], term_rows, post_rows, sub_event_rows, image_rows, candidates)


def ranked(method: str, rows: Sequence[Row]) -> list[Row]:
    return [row | {"method": method, "rank": rank} for rank, row in enumerate(rows, 1)]


def _sub_events(
    event: Event, terms: Terms, event_counts: np.ndarray, settings: EventSettings
) -> tuple[np.ndarray, list[Row]]:
    """Each message's sub-event, and the rows of the largest."""
    vectors, shares = tfidf_vectors(event.messages, terms), event.messages.shares
    found, leaders = find_sub_events(vectors, terms.is_name | terms.is_tag, shares, settings.similarity)
    rows = []
    for number, leader in enumerate(leaders[: settings.top]):
        members = shares * (found == number)
        centre = members @ vectors
        own = terms.spelled.take(best(centre, min(SUB_EVENT_TERMS, np.count_nonzero(centre))))
        sizes = {"rank": number + 1, "posts": int(members.sum()), "events": int(event_counts[leader])}
        rows.append(sizes | {"terms": own.to_pylist()} | event.quote(leader))
    return found, rows


def _images(event: Event, sub_events: np.ndarray, events: int, top: int) -> tuple[list[Row], list[Row], int]:
    if event.occurrences is None:
        return [], [], 0
    post = pc.index_in(event.occurrences["post_id"], event.posts["post_id"]).to_numpy()
    occurrences = event.occurrences.append_column("sub_event", [sub_events[post]])
    rankings, images = baseline_rankings(occurrences, events, top), Images.of(occurrences)
    rows = [row for method, ranking in rankings.items() for row in ranked(method, ranking)]
    return rows, default_candidates(images, events), int(images.usable.sum())


def rows_by_event(table: pa.Table) -> dict[str, np.ndarray]:
    coded = table["event"].combine_chunks().dictionary_encode()
    events = coded.indices.to_numpy()
    rows = np.split(np.argsort(events, kind="stable"), np.cumsum(np.bincount(events))[:-1])
    return dict(zip(coded.dictionary.to_pylist(), rows, strict=False))
