"""The distinct tags with their counts and words, and posts as tag ids, so no later job compares strings."""

from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, count_within, list_sizes, list_values
from tagmill.algorithms.string_index import StringIndex
from tagmill.features.tags.large_owners import LargeOwners, count_large_owners, spread_owners
from tagmill.spark.batches import (
    Batches,
    cogroup,
    count_tasks,
    hash_owners,
    hash_text,
    map_with,
    repartition,
    sum_with,
    whole_partitions,
)
from tagmill.text.false_friends import settle
from tagmill.text.languages import LANGUAGES, NO_LANGUAGE, from_codes
from tagmill.text.reading import TagReader

OTHER_LANGUAGE_SHARE = 0.1  # of a false friend's posts, above which it also gives its label in their language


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


def add_words(vocabulary: pa.Table, reader: TagReader) -> pa.Table:
    """The vocabulary with what the reader makes of each tag."""
    reading = reader.read(vocabulary["tag"], vocabulary["typed"])
    return pa.table(vocabulary.columns + reading.columns, vocabulary.column_names + reading.column_names)


def settle_false_friends(
    vocabulary: pa.Table, read: Batches, post_tag_ids: Batches, reader: TagReader
) -> Batches:
    """`read`, the vocabulary with its words, with each false friend in the language of most of its posts.

    It also gets its labels in any other language that many of them are in, and then each post chooses.
    """
    candidates = reader.lexicon.false_friends.languages_of(vocabulary["tag"])
    if not len(friends := np.flatnonzero(candidates)):
        return read
    shape, tags = (len(friends), len(LANGUAGES)), vocabulary["tag"].take(friends)
    sets = sum_with(read, _spoken_in, len(vocabulary), lambda: np.zeros(0)), candidates
    posts = sum_with(whole_partitions(post_tag_ids), _count_languages, sets, lambda: np.zeros(shape, int))
    usual = np.where(posts.any(axis=1), posts.argmax(axis=1), reader.learnt.language)
    reading = reader.read(tags, languages=usual)
    labels, kinds = reading["labels"].to_pylist(), reading["kind"].to_pylist()
    friend, language = np.nonzero(posts > OTHER_LANGUAGE_SHARE * posts.sum(axis=1, keepdims=True))
    for at, other in zip(friend, reader.read(tags.take(friend), languages=language).to_pylist(), strict=True):
        if kinds[at] is None and other["kind"] is None:
            labels[at] = list(dict.fromkeys(labels[at] + other["labels"]))

    columns = {name: vocabulary[name].take(friends) for name in vocabulary.column_names}
    columns |= {name: reading[name] for name in reading.column_names}
    return map_with(
        read, _with_rows, pa.table(columns | {"labels": pa.array(labels, reading["labels"].type)})
    )


def _spoken_in(read: pa.Table, tag_count: int) -> np.ndarray:
    """By tag id, its set of languages; none for the tags of other parts."""
    spoken = np.zeros(tag_count, np.int32)
    spoken[read["tag_id"].to_numpy()] = from_codes(read["languages"])
    return spoken


def _with_rows(read: pa.Table, settled: pa.Table) -> pa.Table:
    """`read`, in which `settled` replaces the rows that have its ids."""
    places = pc.index_in(read["tag_id"], settled["tag_id"]).fill_null(-1).to_numpy()
    rows = np.where(places < 0, np.arange(len(read)), len(read) + places)
    return pa.concat_tables([read, settled]).take(rows)


def _count_languages(posts: pa.Table, sets: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    """By false friend and language, the posts that are in it."""
    tag_ids, friends = Bags.from_arrow(posts["tag_ids"]), np.flatnonzero(sets[1])
    places, language = settle(tag_ids, *sets)
    counts, is_settled = np.zeros((len(friends), len(LANGUAGES)), int), language != NO_LANGUAGE
    np.add.at(counts, (np.searchsorted(friends, tag_ids.ids[places[is_settled]]), language[is_settled]), 1)
    return counts


def encode_posts(posts: Batches, post_subjects: Batches, tags: pa.Array, post_count: int) -> Batches:
    """The rows of `post_tag_ids`; a tag's id is its place in `tags`."""
    parts = count_tasks(post_count, posts.context.defaultParallelism)
    encoded = map_with(whole_partitions(posts), _encode, StringIndex.of(tags))
    subjects = post_subjects.map(lambda rows: rows.append_column("post_key", [hash_text(rows["post_id"])]))
    joined = cogroup(encoded, subjects, lambda rows: rows["post_key"].to_numpy(), parts)
    large = count_large_owners(posts, tags, post_count)
    key = partial(spread_owners, large.keys)
    by_owner = repartition(joined.map(lambda pair: _add_subjects(*pair)), key, parts)
    return map_with(by_owner, _add_owner_counts, large)


def owner_keys(posts: pa.Table) -> np.ndarray:
    return posts["owner_key"].to_numpy()


def _encode(posts: pa.Table, tags: StringIndex) -> pa.Table:
    found = Bags.of_sizes(list_sizes(posts["tags"]), tags.find(pc.list_flatten(posts["tags"])))
    tag_ids, post_key = found.keep(found.ids >= 0), hash_text(posts["post_id"])
    encoded = pa.table(
        {
            "post_id": posts["post_id"],
            "post_key": post_key,
            "owner_key": hash_owners(posts["user_id"], post_key),
            "user_id": posts["user_id"],
            "tag_ids": tag_ids.to_arrow(),
        }
    )
    return encoded.filter(tag_ids.sizes > 0)


def _add_subjects(posts: pa.Table, post_subjects: pa.Table | None) -> pa.Table:
    rows, subjects = np.empty(0, np.int32), pa.array([], pa.string())
    if post_subjects is not None:
        found = post_subjects.append_column("row", pc.index_in(post_subjects["post_id"], posts["post_id"]))
        found = found.select(["row", "subject"]).drop_null()
        found = found.sort_by([("row", "ascending"), ("subject", "ascending")])
        rows, subjects = found["row"].to_numpy(), found["subject"].combine_chunks()
    bags = Bags.of_sizes(np.bincount(rows, minlength=len(posts)), rows)
    return posts.append_column("subjects", bags.to_arrow(subjects))


def _add_owner_counts(posts: pa.Table, large: LargeOwners) -> pa.Table:
    """The table must hold all the posts of its owners, except for the large ones."""
    posts = posts.sort_by("owner_key")
    keys, sizes = np.unique(owner_keys(posts), return_counts=True)
    bags = Bags.from_arrow(posts["tag_ids"])
    starts = bags.offsets[np.append(0, np.cumsum(sizes))]
    uses, totals = count_within(starts, bags.ids), sizes.copy()
    for owner, row in zip(*np.intersect1d(keys, large.keys, return_indices=True)[1:], strict=True):
        own = slice(starts[owner], starts[owner + 1])
        uses[own], totals[owner] = large.uses[[row]].toarray()[0, bags.ids[own]], large.posts[row]
    posts = posts.append_column("owner_uses", bags.to_arrow(uses))
    return posts.append_column("owner_posts", [np.repeat(totals, sizes)])
