"""All the events' summaries, with the work spread by event."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import chain, islice, zip_longest
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.events.event import (
    Background,
    Event,
    Summary,
    ranked,
    rows_by_event,
    split_events,
    summarise,
)
from tagmill.features.events.image_occurrences import Photos, key_of
from tagmill.features.events.image_ranks import pick_default
from tagmill.features.events.joins import join_tables
from tagmill.features.events.membership import named_events
from tagmill.features.events.message_scores import text_keys
from tagmill.features.events.nlp.messages import Names, Terms
from tagmill.features.events.spec import EventSettings
from tagmill.lake.queries import Row
from tagmill.spark.batches import Batches, Key, cached, cogroup, map_with, repartition
from tagmill.spark.joins import by_text

if TYPE_CHECKING:
    from pyspark import RDD


def summarise_events(
    posts: Batches,
    photos: Photos,
    sizes: pa.Table,
    find_names: Callable[[list[str]], Names],
    parts: int,
    settings: EventSettings,
) -> Summary:
    """The rows of the named events, or of all in `sizes`. The other events only serve to detect spam."""
    whole = Summary([], [], [], [], [], [])
    if not len(sizes):
        return whole
    named = named_events(settings)

    def is_wanted(event: Event) -> bool:
        return not named or event.name in named

    def summarise_one(read: tuple[Event, Terms], background: Background) -> tuple[str, Summary]:
        return read[0].name, summarise(*read, background, settings)

    by_event = cogroup(posts, photos.occurrences(posts, parts), _balanced_partitions(sizes, parts), parts)
    with cached(by_event.flatMap(split_events)) as events:
        texts = events.filter(is_wanted).map(
            lambda one: (one.name, one.messages.with_language(settings.entity_texts))
        )
        names = find_names(_round_robin(dict(texts.collect()), sizes, settings.all_entity_texts))
        with cached(map_with(events, lambda event, names: (event, event.terms(names)), names)) as read:
            background = Background(len(sizes), _shared(read, parts))
            wanted = read.filter(lambda pair: is_wanted(pair[0]))
            summaries = dict(map_with(wanted, summarise_one, background).collect())

    for size in sizes.to_pylist():
        if summary := summaries.get(size["event"]):
            summary.facts[0].update(size)  # all its posts, where only a sample was read
            for rows, own in zip(whole, summary, strict=True):
                rows += [row | {"event": size["event"]} for row in own]
    if whole.candidates:
        whole.images.extend(_default_images(whole.candidates, photos.embeddings(), parts, settings.top))
    return whole


def _default_images(candidates: list[Row], embeddings: Batches, parts: int, top: int) -> list[Row]:
    rows = [row | {"key": key_of(row), "place": place} for place, row in enumerate(candidates)]
    found = map_with(
        embeddings, lambda some, wanted: join_tables(wanted, some, "key"), pa.Table.from_pylist(rows)
    )
    return repartition(found, by_text("event"), parts).flatMap(partial(_pick, top)).collect()


def _balanced_partitions(sizes: pa.Table, parts: int) -> Key:
    """Each event, the largest first, goes to the task that has the fewest posts so far."""
    loads, partitions = np.zeros(parts), np.zeros(len(sizes), np.int64)
    for event, posts in enumerate(sizes["posts"].to_pylist()):
        partitions[event] = loads.argmin()
        loads[partitions[event]] += posts
    events = sizes["event"].combine_chunks()
    return lambda rows: partitions[pc.index_in(rows["event"], events).to_numpy()]


def _round_robin(texts: Mapping[str, list[str]], sizes: pa.Table, most: int) -> list[str]:
    """Each event's first text, then each one's second, and so on."""
    rounds = zip_longest(*(texts.get(event, []) for event in sizes["event"].to_pylist()))
    return list(dict.fromkeys(filter(None, chain.from_iterable(rounds))))[:most]


def _shared(read: RDD[tuple[Event, Terms]], parts: int) -> dict[str, int]:
    """The terms and text keys that are in several events, and in how many."""

    def count(rows: pa.Table) -> Iterator[tuple[str, int]]:
        counted = rows["term"].value_counts()
        counted = counted.filter(pc.greater(counted.field("counts"), 1))
        return zip(counted.field("values").to_pylist(), counted.field("counts").to_pylist(), strict=True)

    def gather(own: Iterable[tuple[Event, Terms]]) -> list[pa.Table]:
        keys = []
        for event, terms in own:
            keys += [terms.spelled, pc.unique(pa.array(text_keys(event.messages), pa.string())).drop_null()]
        return [pa.table({"term": pa.chunked_array(keys, pa.string())})]

    return dict(repartition(read.mapPartitions(gather), by_text("term"), parts).flatMap(count).collect())


def _pick(top: int, candidates: pa.Table) -> Iterator[Row]:
    candidates = candidates.sort_by("place")
    for places in rows_by_event(candidates).values():
        own = candidates.take(places)
        embeddings = _matrix(own["embedding"].combine_chunks())
        picks = pick_default(own["score"].to_numpy(), own["sub_event"].to_numpy(), embeddings)
        rows = own.drop_columns("embedding").to_pylist()
        yield from ranked("default", [rows[pick] | {"score": score} for pick, score in islice(picks, top)])


def _matrix(embeddings: pa.ListArray) -> np.ndarray:
    sizes = pc.list_value_length(embeddings).fill_null(0).to_numpy()
    matrix = np.zeros((len(sizes), sizes.max()))
    matrix[np.arange(sizes.max()) < sizes[:, None]] = embeddings.flatten().to_numpy()
    return matrix
