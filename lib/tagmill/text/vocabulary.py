"""What several features do with the vocabulary: count it, order it, number its labels, fit a reader."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_sizes
from tagmill.algorithms.string_index import hash_strings
from tagmill.spark.batches import Batches, repartition, whole_partitions
from tagmill.text.lexicon import load_lexicon
from tagmill.text.reading import TagReader, WordLists

MOST_PARTITIONS_ON_DRIVER = 3  # whose counts it adds up itself, as a shuffle would take longer


def count_strings(posts: Batches, column: str) -> pa.Table:
    """Each `text` in a column of lists and its `posts`, the most used first."""

    def count(table: pa.Table) -> pa.Table:
        counts = pc.value_counts(pc.list_flatten(table[column]))
        return pa.table({"text": counts.field("values"), "posts": counts.field("counts")})

    def add_up(counts: pa.Table) -> pa.Table:
        sums = counts.group_by("text").aggregate([("posts", "sum")])
        return pa.table({"text": sums["text"], "posts": sums["posts_sum"]})

    nothing = pa.schema({"text": pa.string(), "posts": pa.int64()}).empty_table()
    parts = whole_partitions(posts).map(count)
    if (tasks := posts.getNumPartitions()) <= MOST_PARTITIONS_ON_DRIVER:
        counts = add_up(pa.concat_tables([nothing, *parts.collect()]))
    else:
        by_text = repartition(parts, lambda counts: hash_strings(counts["text"]), tasks)
        counts = pa.concat_tables([nothing, *by_text.map(add_up).collect()])
    # Ties break by text, so that ids are the same on every run.
    return counts.sort_by([("posts", "descending"), ("text", "ascending")]).combine_chunks()


def fit_reader(vocabulary: pa.Table, lists: WordLists) -> TagReader:
    """The reader that knows this vocabulary's own words."""
    return TagReader.fit(load_lexicon(), vocabulary["tag"], vocabulary["owners"].to_numpy(), lists)


def in_id_order(vocabulary: pa.Table) -> pa.Table:
    """The stored vocabulary, with each tag at the row of its id."""
    return vocabulary.take(np.argsort(vocabulary["tag_id"].to_numpy(), kind="stable")).combine_chunks()


@dataclass(frozen=True)
class TagLabels:
    """A label's id is its rank by posts; ties go by the id of the first tag that gives it."""

    names: pa.Array
    of_tag: Bags  # each tag's label ids, best first
    posts: np.ndarray  # summed over the label's tags, so a post with #dog #dogs counts twice
    owners: np.ndarray  # of the label's most widely used tag: it has at least so many

    @staticmethod
    def of(vocabulary: pa.Table) -> TagLabels:
        """`vocabulary` is in id order, with `labels`, `posts` and `owners`."""
        encoded = pc.list_flatten(vocabulary["labels"].combine_chunks()).dictionary_encode()
        found = Bags.of_sizes(list_sizes(vocabulary["labels"]), encoded.indices.to_numpy())
        count, tag = len(encoded.dictionary), found.rows
        posts = np.bincount(found.ids, vocabulary["posts"].to_numpy()[tag], count).astype(np.int64)
        owners = np.zeros(count, np.int64)
        np.maximum.at(owners, found.ids, vocabulary["owners"].to_numpy()[tag])
        order = np.argsort(-posts, kind="stable")
        ids = np.empty(count, np.int32)
        ids[order] = np.arange(count)
        names = encoded.dictionary.take(order)
        return TagLabels(names, Bags(found.offsets, ids[found.ids]), posts[order], owners[order])
