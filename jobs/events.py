"""Sum up each event: its images by every method, its terms, its top messages and its sub-events."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from msgspec.structs import replace

from tagmill.batches import Batches, cached, count_tasks, map_with
from tagmill.events import sightings
from tagmill.events.gathering import POST_COLUMNS, count_posts, event_posts, sample_posts
from tagmill.events.summarising import choose_events, rank_candidates, summarise_events
from tagmill.jobs import submit
from tagmill.lake.events import EVENT_IMAGES, EVENT_POSTS, EVENT_TERMS, EVENTS, PAGE_IMAGES, SUB_EVENTS
from tagmill.lake.images import IMAGES
from tagmill.lake.inputs import POST_SUBJECTS, POSTS
from tagmill.lake.store import Lake
from tagmill.nlp.messages import Names
from tagmill.nlp.pipeline import find_entities, is_available
from tagmill.settings import Settings
from tagmill.text.hashtags import normalise

EVENTS_LISTED = 10


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    settings = replace(config.events, names=named_events(config))
    parts = count_tasks(lake.rows(POSTS), lake.spark.sparkContext.defaultParallelism)
    details: dict[str, Any] = {}

    def find_names(texts: list[str]) -> Names:
        if texts and not is_available():
            details["needs"], texts = "nlp", []
        start = time.perf_counter()
        found = find_entities(lake.spark, texts, config.outside.model)
        details.update(entity_texts=len(texts), entity_seconds=round(time.perf_counter() - start, 1))
        return Names.of(name for names in found for name in names)

    with posts_by_event(lake, config, parts) as (posts, sizes):
        seen = sightings.with_spread(_sightings(lake, config, posts, parts), parts)
        summaries = summarise_events(posts, seen, sizes, find_names, parts, settings) if len(sizes) else {}
    candidates = {event: summary.candidates for event, summary in summaries.items()}
    default = rank_candidates(candidates, _embeddings(lake, config), parts, settings.top)

    def rows(part: str) -> list[dict[str, Any]]:
        return [
            row | {"event": event} for event in sorted(summaries) for row in getattr(summaries[event], part)
        ]

    facts = [row | summaries[row["event"]].facts for row in sizes.to_pylist() if row["event"] in summaries]
    for table, content in (
        (EVENT_IMAGES, default + rows("images")),
        (EVENT_TERMS, rows("terms")),
        (EVENT_POSTS, rows("posts")),
        (SUB_EVENTS, rows("sub_events")),
        (EVENTS, facts),
    ):
        lake.replace(table, pa.Table.from_pylist(content, table.arrow))
    return details | {"events": len(facts), "illustrated": sum(bool(row["images"]) for row in facts)}


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    lines = [f"Events: {details['events']:,}, of which {details['illustrated']:,} have images"]
    largest = lake.connect().sql(f"""
        SELECT event, any_value(posts), list(term ORDER BY rank) FROM events JOIN event_terms USING (event)
        WHERE method = 'default' AND rank <= 5 GROUP BY event ORDER BY 2 DESC, event LIMIT {EVENTS_LISTED}
    """)
    lines += [
        f"  {event[:32]:<32}{posts:>11,}  {', '.join(terms)}" for event, posts, terms in largest.fetchall()
    ]
    if "needs" in details:
        lines.append(
            "Only hashtags counted as names: others need Spark 3 and the [nlp] extra (`make install`)."
        )
    return lines


def has_nlp(lake: Lake, config: Settings) -> bool:
    return is_available()


def named_events(config: Settings) -> list[str]:
    return sorted(set(map(normalise, config.events.names)))


@contextmanager
def posts_by_event(lake: Lake, config: Settings, parts: int) -> Iterator[tuple[Batches, pa.Table]]:
    """A row for each post and event, and each event's number of posts."""
    named = named_events(config)
    with cached(event_posts(lake.scan(POSTS, POST_COLUMNS), lake.scan(POST_SUBJECTS), named, parts)) as posts:
        sizes = choose_events(count_posts(posts), named, config.events.most)
        yield map_with(posts, partial(sample_posts, most=config.events.most_posts), sizes), sizes


def _sightings(lake: Lake, config: Settings, posts: Batches, parts: int) -> Batches:
    seen = posts.context.emptyRDD()
    if lake.rows(IMAGES):
        seen = sightings.own_sightings(
            posts, lake.scan(IMAGES, sightings.OWN_COLUMNS), config.events.min_side, parts
        )
    if not lake.rows(PAGE_IMAGES):
        return seen
    from tagmill.copies.grouping import group_copies  # needs OpenCV

    seen = seen.union(
        sightings.page_sightings(posts, _page_images(lake, config, sightings.PAGE_COLUMNS), parts)
    )
    # The pages' images are grouped with each other and with one copy of each of the posts' own.
    linked = _page_images(lake, config, sightings.COPY_COLUMNS).map(
        lambda rows: rows.add_column(0, "post_id", sightings.page_groups(rows))
    )
    own = lake.scan(IMAGES, ["post_id", *sightings.COPY_COLUMNS, "duplicate_group"]).map(
        lambda rows: rows.filter(pc.field("post_id") == pc.field("duplicate_group")).drop_columns(
            "duplicate_group"
        )
    )
    groups = group_copies(linked.union(own), lake.rows(IMAGES) + lake.rows(PAGE_IMAGES), config.copies)
    return sightings.regrouped(seen, groups, parts)


def _page_images(lake: Lake, config: Settings, columns: list[str]) -> Batches:
    """The images that were taken. One model's embeddings cannot be compared with another's."""
    model = config.images.model

    def taken(rows: pa.Table) -> pa.Table:
        rows = rows.filter(rows["reason"].is_null())
        if "embedding" in columns:
            embeddings = pc.if_else(pc.equal(rows["model"], model), rows["embedding"], None)
            rows = rows.drop_columns("embedding").append_column("embedding", embeddings)
        return rows.select(columns)

    return lake.scan(PAGE_IMAGES, [*columns, "reason", "model"]).map(taken)


def _embeddings(lake: Lake, config: Settings) -> Batches:
    own = lake.scan(IMAGES, ["post_id", "embedding"]).map(
        lambda rows: rows.rename_columns(["key", "embedding"])
    )
    linked = _page_images(lake, config, ["page", "image", "embedding"]).map(
        lambda rows: pa.table(
            {
                "key": pc.binary_join_element_wise(rows["page"], rows["image"], " "),
                "embedding": rows["embedding"],
            }
        )
    )
    return own.union(linked)


if __name__ == "__main__":
    submit(__file__)
