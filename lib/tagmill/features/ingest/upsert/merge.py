"""Makes one post of all its versions. Newer data wins, whatever the order in which it came."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.features.ingest.clean.tags import distinct_lists
from tagmill.features.ingest.upsert.clashes import count_unrelated, refuse_other_posts
from tagmill.features.ingest.upsert.origins import origins_of
from tagmill.features.ingest.versions import (
    POST,
    STORED,
    are_flagged,
    filter_rows,
    swap_day_and_month,
    unequal,
    with_column,
)
from tagmill.readers import limits

NEW = -1  # the file number of a post that is in none of the lake's files
# What shows a version to be the newer, strongest first.
_EVIDENCE = ("updated_at", "uploaded_at", "views")
_COUNTS_THAT_FALL = ("likes", "comments")


class Merged(NamedTuple):
    posts: pa.Table
    file_numbers: np.ndarray  # for each post, the lake's file that holds it, or NEW
    stale_files: set[int]  # the files that hold updated posts
    counts: Counter[str]
    origins: pa.Table  # of the posts whose newest version is the input's
    unrelated_id: str | None = None  # an example of what `counts` has as unrelated

    def to_write(self, stale_files: set[int]) -> pa.Table:
        """The new posts, and all that stood in the files which are being replaced."""
        wanted = np.isin(self.file_numbers, [NEW, *stale_files])
        return self.posts if wanted.all() else self.posts.filter(wanted)


def merge(versions: pa.Table) -> Merged:
    """The table must hold every version of its posts, and no privacy mark."""
    versions = _join_tag_rows(versions)
    codes = _codes(versions["post_id"])
    alone = np.bincount(codes)[codes] == 1
    single = filter_rows(versions, alone)
    posts, file_numbers = single.select(POST.names), _file_numbers(single)
    added, origins = (
        Counter(added=int((file_numbers == NEW).sum())),
        origins_of(single).filter(file_numbers == NEW),
    )
    if alone.all():
        return Merged(posts, file_numbers, set(), added, origins)
    rest = _reconcile(filter_rows(versions, ~alone).combine_chunks(), codes[~alone])
    return rest._replace(
        posts=pa.concat_tables([posts, rest.posts]),
        file_numbers=np.concatenate([file_numbers, rest.file_numbers]),
        counts=added + rest.counts,
        origins=pa.concat_tables([origins, rest.origins]),
    )


def _join_tag_rows(versions: pa.Table) -> pa.Table:
    """Where a file has a row for each tag: one version of a post's rows, or one for each subject."""
    partial = versions["one_tag"].to_numpy()
    if not partial.any():
        return versions
    rows = versions.filter(partial).sort_by(
        [("post_id", "ascending"), ("file", "ascending"), ("row", "ascending")]
    )
    ids, subjects = (_codes(rows[name]) for name in ("post_id", "subject"))
    files = rows["file"].to_numpy()
    post = np.cumsum(np.r_[False, (ids[1:] != ids[:-1]) | (files[1:] != files[:-1])])
    kept = np.unique(post << 32 | subjects, return_index=True)[1]
    joined = rows.take(kept)
    for name in ("tags", "typed_tags"):
        lists = rows[name].combine_chunks()
        words = lists.flatten()
        merged = distinct_lists(
            np.repeat(post, np.diff(lists.offsets)), np.arange(len(words)), words, post[-1] + 1
        )
        lengths = np.diff(merged.offsets)
        if lengths.max() > limits.TAGS_A_POST:
            post_id = rows["post_id"][np.searchsorted(post, lengths.argmax())]
            raise InputError(f"Post {post_id} has over {limits.TAGS_A_POST:,} tags. Is that column its id?")
        joined = with_column(joined, name, merged.take(post[kept]))
    return pa.concat_tables([_with_tags_of(versions.filter(~partial), joined), joined])


def _with_tags_of(versions: pa.Table, joined: pa.Table) -> pa.Table:
    """Where a second file lists a post's tags, they take the place of its caption's hashtags."""
    places = pc.if_else(versions["caption_only"], pc.index_in(versions["post_id"], joined["post_id"]), None)
    for name in ("tags", "typed_tags"):
        lists = pc.coalesce(joined[name].take(places), versions[name])
        versions = with_column(versions, name, lists)
    return versions


def _codes(texts: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(texts.combine_chunks().dictionary_encode(null_encoding="encode").indices)


def _reconcile(versions: pa.Table, codes: np.ndarray) -> Merged:
    """Each field comes from the newest version that has it; the subject is the first by name."""
    group = np.unique(codes, return_inverse=True)[1]
    states_tags = _states_tags(versions, group)
    order = _oldest_first(versions, group, states_tags)
    by_name = pc.sort_indices(versions["subject"]).to_numpy()[::-1]
    newest = _last(order, group, np.ones(len(group), bool))
    refuse_other_posts(versions, newest[group])
    counts, unrelated_id = count_unrelated(versions, newest[group])
    tagged = _last(order, group, states_tags)

    def newest_given(name: str) -> pa.ChunkedArray:
        if name in ("tags", "typed_tags"):
            return versions[name].take(np.where(tagged < 0, newest, tagged))
        if name != "subject" and versions[name].null_count in (0, len(versions)):
            return versions[name].take(newest)
        rows = _last(by_name if name == "subject" else order, group, versions[name].is_valid().to_numpy())
        return versions[name].take(pa.array(rows, mask=rows < 0))

    posts = pa.table([newest_given(name) for name in POST.names], POST)
    file_of = _file_numbers(versions)
    stored, incoming = (_last(order, group, rows) for rows in (file_of != NEW, file_of == NEW))
    known, given = stored >= 0, incoming >= 0
    differences = [unequal(posts[name], versions[name].take(np.maximum(stored, 0))) for name in POST.names]
    updated = known & np.any(differences, axis=0)
    unchanged = known & given & ~updated
    behind = np.flatnonzero(unchanged & (incoming != newest))  # the lake's version is newer than the input's
    kept, older = posts.take(behind), versions.take(incoming[behind])
    other_tags = unequal(kept["tags"], older["tags"]) & states_tags[incoming[behind]]
    other_text = unequal(kept["text"], older["text"]) & np.array(older["text"].is_valid(), bool)
    file_numbers = np.where(known, file_of[stored], NEW)
    counts.update(
        added=int((~known).sum()),
        updated=int(updated.sum()),
        unchanged=int(unchanged.sum()),
        outdated=int((other_tags | other_text).sum()),
        repeated=int((file_of == NEW).sum() - given.sum()),
    )
    origins = origins_of(versions).take(newest[file_of[newest] == NEW])
    return Merged(
        posts, file_numbers, set(np.unique(file_numbers[updated]).tolist()), counts, origins, unrelated_id
    )


def _oldest_first(versions: pa.Table, group: np.ndarray, states_tags: np.ndarray) -> np.ndarray:
    """The rows by post, and each post's from its oldest version to its newest."""
    readings = _latest_readings(versions, group)

    def evidence(name: str) -> np.ndarray:
        return _evidence(pc.coalesce(versions[name].take(readings), versions[name]), group)

    # Likes can fall, so where the caption or the tags were edited, the file's time counts before them.
    edited = _are_edited(versions["text"], versions["text"].is_valid().to_numpy(), group)
    edited |= _are_edited(versions["tags"], states_tags, group)
    modified = versions["modified"].to_numpy()[readings]
    keys = [*map(evidence, _EVIDENCE), np.where(edited, modified, 0), *map(evidence, _COUNTS_THAT_FALL)]
    keys += [modified, versions["task"].to_numpy(), versions["row"].to_numpy()]
    return np.lexsort([*(key for key in reversed(keys) if key.min() != key.max()), group])


def _are_edited(column: pa.ChunkedArray, given: np.ndarray, group: np.ndarray) -> np.ndarray:
    """Which rows are of a post whose versions give different values."""
    one = _last(np.arange(len(group)), group, given)[group]
    rows = np.flatnonzero(given & (one != np.arange(len(group))))
    return np.isin(group, group[rows[unequal(column.take(rows), column.take(one[rows]))]])


def _latest_readings(versions: pa.Table, group: np.ndarray) -> np.ndarray:
    """Each version's own row or, for a stored one whose file is being read again, that reading's row.

    The two then tie and the later reading wins, so that another --date-order mends every date.
    """
    rows, is_stored = np.arange(len(group)), _file_numbers(versions) != NEW
    stored = _last(rows, group, is_stored)[group]
    file, modified = (versions[name].to_numpy() for name in ("file", "modified"))
    again = (file == file[stored]) & (modified == modified[stored]) & (file != 0) & (modified != 0)
    # Format version 1 kept no file, but an id that it made of a row's content shows that row.
    again |= are_flagged(versions, "former_made") & (file[stored] == 0)
    reading = _last(rows, group, again & ~is_stored & (stored >= 0))[group]
    return np.where(is_stored & (reading >= 0), reading, rows)


def _states_tags(versions: pa.Table, group: np.ndarray) -> np.ndarray:
    """Which versions can replace tags. A caption without hashtags clears only an earlier caption's."""
    no_tags = pc.and_(versions["caption_only"], pc.equal(pc.list_value_length(versions["tags"]), 0))
    states = ~no_tags.fill_null(False).to_numpy()
    if states.all():
        return states
    signed = pc.match_substring_regex(versions["text"], "[#＃]").fill_null(False).to_numpy()
    return states | (np.isin(group, group[signed & states]) & versions["text"].is_valid().to_numpy())


def _file_numbers(versions: pa.Table) -> np.ndarray:
    return np.where(versions["task"].to_numpy() == STORED, versions["row"].to_numpy(), NEW)


def _evidence(column: pa.ChunkedArray, group: np.ndarray) -> np.ndarray:
    """A version without the value ties with the best one, which leaves the choice to what follows."""
    values = column.cast(pa.int64()).fill_null(np.iinfo(np.int64).min).to_numpy()
    best = np.full(group.max() + 1, np.iinfo(np.int64).min)
    np.maximum.at(best, group, values)
    values = np.where(column.is_valid().to_numpy(), values, best[group])
    if pa.types.is_timestamp(column.type) and len(earlier := np.flatnonzero(values < best[group])):
        # So does a date that is the best one with day and month swapped: another --date-order gives that.
        swapped = swap_day_and_month(column.take(earlier)).cast(pa.int64()).to_numpy()
        values[earlier] = np.where(swapped == best[group[earlier]], swapped, values[earlier])
    return values


def _last(order: np.ndarray, group: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """For each group, the last eligible row in this order, or -1."""
    rows = np.append(order[eligible[order]].astype(np.int64), -1)
    last = np.full(group.max() + 1, -1)
    np.maximum.at(last, group[rows[:-1]], np.arange(len(rows) - 1))
    return rows[last]
