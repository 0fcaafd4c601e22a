"""Makes one post of all its versions. Newer data wins, whatever the order in which it came."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.sources import limits
from tagmill.sources.clean.tags import distinct_lists
from tagmill.sources.versions import POST, STORED, are_marks

NEW = -1  # the home of a post that is in none of the lake's files
_EVIDENCE = ("updated_at", "uploaded_at", "views", "likes", "comments")  # of being newer, strongest first
_ARRIVAL = ("modified", "task", "row")


class Merged(NamedTuple):
    posts: pa.Table
    homes: np.ndarray  # for each post, the lake's file that holds it, or NEW
    stale_files: set[int]  # the homes of updated and withdrawn posts
    counts: Counter[str]
    marks: pa.Table  # those that outdid a public version of their post

    def to_write(self, stale_files: set[int]) -> pa.Table:
        """The new posts, and all that stood in the files which are being replaced."""
        wanted = np.isin(self.homes, [NEW, *stale_files])
        return self.posts if wanted.all() else self.posts.filter(wanted)


def merge(versions: pa.Table) -> Merged:
    """The table must hold every version of its posts."""
    versions = _join_tag_rows(versions)
    codes = _codes(versions["post_id"])
    alone = np.bincount(codes)[codes] == 1
    public = alone & ~are_marks(versions)
    posts = versions.select(POST.names) if public.all() else versions.select(POST.names).filter(public)
    homes = _homes(versions)[public]
    added = Counter(added=int((homes == NEW).sum()))
    if alone.all():
        return Merged(posts, homes, set(), added, versions.schema.empty_table())
    rest = _reconcile(versions.filter(~alone).combine_chunks(), codes[~alone])
    posts = pa.concat_tables([posts, rest.posts])
    return Merged(
        posts, np.concatenate([homes, rest.homes]), rest.stale_files, added + rest.counts, rest.marks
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
        joined = joined.set_column(joined.schema.get_field_index(name), name, merged.take(post[kept]))
    return pa.concat_tables([versions.filter(~partial), joined])


def _codes(texts: pa.ChunkedArray) -> np.ndarray:
    return np.asarray(texts.combine_chunks().dictionary_encode(null_encoding="encode").indices)


def _reconcile(versions: pa.Table, codes: np.ndarray) -> Merged:
    """Each field comes from the newest version that has it; the subject is the first by name."""
    group = np.unique(codes, return_inverse=True)[1]
    keys = [_evidence(versions[name], group) for name in _EVIDENCE]
    keys += [versions[name].to_numpy() for name in _ARRIVAL]
    order = np.lexsort([*reversed(keys), group])
    by_name = pc.sort_indices(versions["subject"]).to_numpy()[::-1]
    newest = _last(order, group, np.ones(len(group), bool))
    _refuse_other_posts(versions, newest[group])
    tells_tags = _tells_tags(versions, group)
    tagged = _last(order, group, tells_tags)

    def newest_given(name: str) -> pa.ChunkedArray:
        if name in ("tags", "typed_tags"):
            return versions[name].take(np.where(tagged < 0, newest, tagged))
        rows = _last(by_name if name == "subject" else order, group, versions[name].is_valid().to_numpy())
        return versions[name].take(pa.array(rows, mask=rows < 0))

    posts = pa.table([newest_given(name) for name in POST.names], POST)
    file_of = _homes(versions)
    marks = are_marks(versions)
    public = (file_of == NEW) & ~marks
    stored, incoming = (_last(order, group, side) for side in (file_of != NEW, public))
    known, given, shown = stored >= 0, incoming >= 0, ~marks[newest]
    updated = known & shown & _differ(posts, versions, np.maximum(stored, 0), POST.names)
    outdated = known & ~updated & _differ(posts, versions, np.maximum(incoming, 0), ["tags"])
    outdated &= tells_tags[incoming]
    outdated = shown & np.where(given, outdated, known)  # with no public version given, a mark has lost
    homes = np.where(known, file_of[stored], NEW)
    counts = Counter(
        added=int((~known & shown).sum()),
        updated=int(updated.sum()),
        unchanged=int((known & given & shown & ~updated).sum()),
        withdrawn=int((known & ~shown).sum()),
        private=int((given & ~shown).sum()),
        outdated=int(outdated.sum()),
        repeated=int(public.sum() - given.sum()),
    )
    stale_files = set(np.unique(homes[updated | (known & ~shown)]).tolist())
    winning_marks = versions.take(newest[~shown & (known | given)])
    return Merged(
        posts if shown.all() else posts.filter(shown), homes[shown], stale_files, counts, winning_marks
    )


def _tells_tags(versions: pa.Table, group: np.ndarray) -> np.ndarray:
    """A caption without hashtags clears those of an earlier caption, but not tags that were given apart."""
    silent = pc.and_(versions["caption_only"], pc.equal(pc.list_value_length(versions["tags"]), 0))
    tells = ~silent.fill_null(False).to_numpy()
    if tells.all():
        return tells
    signed = pc.match_substring_regex(versions["text"], "[#＃]").fill_null(False).to_numpy()
    return tells | (np.isin(group, group[signed & tells]) & versions["text"].is_valid().to_numpy())


def _homes(versions: pa.Table) -> np.ndarray:
    return np.where(versions["task"].to_numpy() == STORED, versions["file"].to_numpy(), NEW)


def _evidence(column: pa.ChunkedArray, group: np.ndarray) -> np.ndarray:
    """A version without the value ties with the best one, which leaves the choice to what follows."""
    values = column.cast(pa.int64()).fill_null(np.iinfo(np.int64).min).to_numpy()
    best = np.full(group.max() + 1, np.iinfo(np.int64).min)
    np.maximum.at(best, group, values)
    return np.where(column.is_valid().to_numpy(), values, best[group])


def _last(order: np.ndarray, group: np.ndarray, eligible: np.ndarray) -> np.ndarray:
    """For each group, the last eligible row in this order, or -1."""
    rows = np.append(order[eligible[order]].astype(np.int64), -1)
    last = np.full(group.max() + 1, -1)
    np.maximum.at(last, group[rows[:-1]], np.arange(len(rows) - 1))
    return rows[last]


def _differ(posts: pa.Table, versions: pa.Table, rows: np.ndarray, names: list[str]) -> np.ndarray:
    differ = np.zeros(len(posts), bool)
    for name in names:
        differ |= _unequal(posts[name], versions[name].take(rows))
    return differ


def _unequal(left: pa.ChunkedArray, right: pa.ChunkedArray) -> np.ndarray:
    if pa.types.is_list(left.type):
        left, right = pc.binary_join(left, "\n"), pc.binary_join(right, "\n")
    return np.array(pc.coalesce(pc.not_equal(left, right), pc.xor(left.is_null(), right.is_null())))


def _refuse_other_posts(versions: pa.Table, newest: np.ndarray) -> None:
    """One id must not join two posts. Where no site is stated, another owner in another file shows that."""
    sites, owners, files = versions["source"], versions["user_id"], versions["file"].to_numpy()
    other_site = _unequal(sites, sites.take(newest))
    other_owner = pc.and_(pc.not_equal(owners, owners.take(newest)), sites.is_null()).fill_null(False)
    clashes = np.flatnonzero(other_site | (other_owner.to_numpy() & (files != files[newest])))
    if len(clashes):
        one, other = versions.take([clashes[0], newest[clashes[0]]]).to_pylist()
        if other_site[clashes[0]]:
            cause = " and from ".join(post["source"] or "an unstated site" for post in (one, other))
            cause, same = f"comes from {cause}", ", or state the same --source if they are one site"
        else:
            cause = f"belongs to owner {one['user_id']} and to owner {other['user_id']}"
            same = ", or keep the lake's owner with --column user_id= if only the name has changed"
        raise InputError(
            f"Post {one['post_id']} {cause}, so one would overwrite the other. "
            f"Ingest each site on its own and keep its ids apart with --id-prefix NAME:{same}."
        )
