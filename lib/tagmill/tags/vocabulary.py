"""The distinct tags, with their counts and their words."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.bags import list_values
from tagmill.batches import Batches, sum_with, whole_partitions
from tagmill.text.lexicon import load_lexicon
from tagmill.text.reading import TagReader, WordLists


def count_strings(posts: Batches, column: str) -> pa.Table:
    """Each `text` in a column of lists and its `posts`, the most used first."""

    def count(table: pa.Table) -> pa.Table:
        counts = pc.value_counts(pc.list_flatten(table[column]))
        return pa.table({"text": counts.field("values"), "posts": counts.field("counts")})

    def add(left: pa.Table, right: pa.Table) -> pa.Table:
        if not len(left) or not len(right):
            return left if len(left) else right
        sums = pa.concat_tables([left, right]).group_by("text").aggregate([("posts", "sum")])
        return pa.table({"text": sums["text"], "posts": sums["posts_sum"]})

    nothing = pa.schema({"text": pa.string(), "posts": pa.int64()}).empty_table()
    counts = whole_partitions(posts).map(count).treeAggregate(nothing, add, add)
    # Ties break by text, so that ids are the same on every run.
    return counts.sort_by([("posts", "descending"), ("text", "ascending")]).combine_chunks()


def usual_spellings(tags: pa.Array, typed_counts: pa.Table) -> pa.Array:
    """For each tag, its most used spelling with capitals inside, or null."""
    typed = typed_counts["text"]
    return typed.take(pc.index_in(tags, value_set=pc.utf8_lower(typed))).combine_chunks()


def count_owners(post_tag_ids: Batches, tag_count: int) -> np.ndarray:
    """Distinct owners of each tag: an owner's n uses of it count 1/n each."""

    def count(posts: pa.Table, size: int) -> np.ndarray:
        return np.bincount(list_values(posts["tag_ids"]), 1 / list_values(posts["owner_uses"]), size)

    owners = sum_with(whole_partitions(post_tag_ids), count, tag_count, lambda: np.zeros(tag_count))
    return np.rint(owners).astype(np.int64)


def tabulate(counts: pa.Table, owners: np.ndarray, typed: pa.Array, tagged_posts: int) -> pa.Table:
    posts = counts["posts"].to_numpy()
    return pa.table(
        {
            "tag": counts["text"],
            "tag_id": np.arange(len(counts), dtype=np.int32),
            "posts": posts,
            "owners": owners,
            "idf": np.log(tagged_posts / posts),
            "typed": typed,
        }
    )


def fit_reader(vocabulary: pa.Table, lists: WordLists) -> TagReader:
    """The reader that knows this vocabulary's own words."""
    return TagReader.fit(load_lexicon(), vocabulary["tag"], vocabulary["owners"].to_numpy(), lists)


def add_words(vocabulary: pa.Table, reader: TagReader) -> pa.Table:
    """The vocabulary with what the reader makes of each tag."""
    reading = reader.read(vocabulary["tag"], vocabulary["typed"])
    return pa.table(vocabulary.columns + reading.columns, vocabulary.column_names + reading.column_names)


def in_id_order(vocabulary: pa.Table) -> pa.Table:
    """The stored vocabulary, with each tag at the row of its id."""
    return vocabulary.take(np.argsort(vocabulary["tag_id"].to_numpy(), kind="stable")).combine_chunks()
