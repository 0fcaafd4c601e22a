"""An index, built by Spark's tasks. The driver holds the vocabulary, and samples whose size is bounded."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from tagmill.contexts.classes import COUNTED, Thirds, count_values, thirds_of_counts
from tagmill.features.recommender.counts import Block, PartialCounts, count_matrices, name_tags
from tagmill.features.recommender.cross_validation import FOLDS, run_fold
from tagmill.features.recommender.posts import (
    ENCODED,
    add_classes,
    choose_classes,
    count_classes,
    encode,
    in_order,
)
from tagmill.features.recommender.ranker_training import fit_ranker, weigh_contexts
from tagmill.features.recommender.samples import Samples, index_examples, index_histories, index_photos
from tagmill.features.recommender.spec import RecommenderSettings
from tagmill.lake.array_files import POINTER, new_build, switch_to, write_part
from tagmill.locations import remove_tree
from tagmill.recommend.index import Counts, Names
from tagmill.recommend.index_files import FOLDER, FORMAT_VERSION
from tagmill.recommend.sensitive import find_sensitive
from tagmill.spark.batches import Batches, broadcast, cached, map_with, sum_with
from tagmill.text.vocabulary import count_strings

SIGNIFICANT = 50


class Built(NamedTuple):
    """What the driver knows of a build."""

    tags: pa.Array
    classes: Sequence[tuple[str, str]]
    counts: Counts
    gains: dict[str, float | None]
    weights: dict[str, float]
    queries: int
    matrix_seconds: float


def build_index(
    posts: Batches, bait: pa.Array, lake_root: Path, settings: RecommenderSettings, pointer: str = POINTER
) -> Built:
    """Build an index of these posts, which `scan_posts` gave, and make the pointer name it."""
    build = new_build(lake_root / FOLDER)
    try:
        built, manifest = _build(posts, bait, build, settings)
    except BaseException:
        remove_tree(build)
        raise
    switch_to(build, FORMAT_VERSION, manifest, pointer)
    return built


def _build(
    posts: Batches, bait: pa.Array, build: Path, settings: RecommenderSettings
) -> tuple[Built, dict[str, Any]]:
    thirds = _find_thirds(posts)
    with cached(posts.map(lambda part: add_classes(in_order(part), thirds))) as classified:
        tags = count_strings(classified, "tags")["text"].combine_chunks()
        classes = choose_classes(classified.map(count_classes).fold(Counter(), Counter.__add__))
        names = name_tags(tags, bait)
        with cached(map_with(classified, encode, (tags, classes))) as encoded:
            counts = count_tags(encoded, len(tags), len(classes), settings)
            started = time.perf_counter()
            blocks = write_matrices(encoded, counts, names, build, settings)
            seconds = time.perf_counter() - started
            shards = encoded.mapPartitionsWithIndex(partial(_write_histories, build, settings)).collect()
            nothing = Samples.of(ENCODED.empty_table(), settings)
            samples = sum_with(encoded, Samples.of, settings, lambda: nothing)

    folds = posts.context.parallelize(range(FOLDS), FOLDS)
    shared = (samples.owners, names, classes, settings)
    examples = map_with(folds, lambda fold, shared: run_fold(fold, *shared), shared).collect()
    gains, weights = weigh_contexts(examples)
    write_part(build, names)
    write_part(build, counts)
    write_part(build, index_examples(samples.examples, len(tags)))
    write_part(build, index_photos(samples.photos))
    write_part(build, fit_ranker(examples))
    manifest = {"blocks": blocks, "shards": shards, "classes": classes, "thirds": thirds, "weights": weights}
    manifest["sensitive"] = find_sensitive(names, counts)
    return Built(
        tags, classes, counts, gains, weights, sum(one.queries for one in examples), seconds
    ), manifest


def _find_thirds(posts: Batches) -> Thirds:
    def count(part: pa.Table) -> list[Counter[float]]:
        part = in_order(part.select(["owner_key", "posted", "post_id", "user_id", "views", "comments"]))
        return [Counter(count_values(part, context)) for context in COUNTED]

    def add(left: list[Counter[float]], right: list[Counter[float]]) -> list[Counter[float]]:
        return list(map(Counter.__add__, left, right))

    histograms = posts.map(count).fold([Counter() for _ in COUNTED], add)
    return thirds_of_counts(dict(zip(COUNTED, histograms, strict=True)))


def count_tags(encoded: Batches, tag_count: int, class_count: int, settings: RecommenderSettings) -> Counts:
    shape = tag_count, min(tag_count, settings.tags), class_count
    total = sum_with(
        encoded, PartialCounts.of, shape, partial(PartialCounts.of, ENCODED.empty_table(), shape)
    )
    return total.counts(settings.min_owners)


def write_matrices(
    encoded: Batches, counts: Counts, names: Names, build: Path, settings: RecommenderSettings
) -> int:
    """One shuffle sends posts to their blocks, and a task writes each block's rows. Returns the blocks."""
    blocks, rows = encoded.getNumPartitions(), len(counts.class_posts)
    shared = broadcast(encoded.context, (counts, names.ranks[:rows]))

    def write(block: int, parts: Iterable[Block]) -> Iterator[int]:
        write_part(
            build, count_matrices(Block.join(list(parts)), block, blocks, *shared.value, settings), block
        )
        yield block

    partitioned = encoded.flatMap(lambda posts: Block.partition(posts, rows, blocks)).partitionBy(blocks, int)
    return partitioned.values().mapPartitionsWithIndex(write).count()


def _write_histories(
    build: Path, settings: RecommenderSettings, shard: int, parts: Iterable[pa.Table]
) -> Iterator[int]:
    for posts in parts:
        write_part(build, index_histories(posts, settings.history), shard)
        yield shard


def significant_tags(built: Built) -> Iterator[dict[str, Any]]:
    """The shared tags whose share of each class's posts is farthest above their share of all posts."""
    counts, rows = built.counts, len(built.counts.class_posts)
    for number, (context, name) in enumerate(built.classes):
        posts = counts.class_posts[:, number]
        lead = posts / counts.class_sizes[number] - counts.posts[:rows] / counts.totals[0]
        ahead = np.flatnonzero((lead > 0) & counts.is_shared[:rows])
        tags = pa.table({"tag": built.tags.take(ahead), "posts": posts[ahead], "significance": lead[ahead]})
        best = tags.sort_by([("significance", "descending"), ("tag", "ascending")])[:SIGNIFICANT]
        for rank, row in enumerate(best.to_pylist(), 1):
            yield {"context": context, "class": name, "rank": rank} | row


def context_weights(built: Built) -> Iterator[dict[str, Any]]:
    for context, gain in built.gains.items():
        sizes = built.counts.class_sizes[[pair[0] == context for pair in built.classes]]
        posts, weight = int(sizes.sum()), built.weights[context]
        yield {"context": context, "classes": len(sizes), "posts": posts, "gain": gain, "weight": weight}
