"""Posts for words or for a photo. The command, the API and the page all come through `search_posts`."""

from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.errors import InputError
from tagmill.lake.queries import Row
from tagmill.serving.posts import as_cards
from tagmill.serving.schemas import PhotoSearch, SearchAnswer, SearchQuery
from tagmill.serving.search.by_photos import embedded_with, example_of_file, example_of_post
from tagmill.serving.search.query import Term, as_stored, read_query
from tagmill.serving.search.ranking import find_matches
from tagmill.serving.view import View


class Found(NamedTuple):
    posts: list[Row]  # post_id and score, the best first; and `copy`, in a search by a photo
    total: int
    labels: list[str]  # what the words were read as
    excluded: list[str]
    used_photos: bool
    is_partial: bool  # no post has every word, so these have only some


def search_posts(
    view: View,
    words: str = "",
    *,
    like: str | None = None,
    photo: bytes | None = None,
    method: str = "default",
    count: int = 20,
) -> Found:
    """The best `count` posts for the words, for the photo of the post `like` or in a file, or for both."""
    snapshot = view.snapshot
    if like is not None and photo is not None:
        raise InputError("Search by a post's photo or by a file, and not by both.")
    if words.strip() and method != "photos":
        snapshot.require_labels("search")
    query = read_query(snapshot, words)
    example = example_of_post(snapshot, like) if like is not None else None
    example = example_of_file(snapshot, photo) if photo is not None else example
    if not query.wanted and not example:
        left = ", only words to leave out" if query.excluded else ""
        raise InputError(f"The query has no word to search for{left}.")
    posts, used_photos, is_partial = find_matches(view, query, method, example)

    def labels(terms: tuple[Term, ...]) -> list[str]:
        return list(dict.fromkeys(as_stored(snapshot, label) for term in terms for label in term.readings[0]))

    best = _best(posts, count)
    return Found(best, len(posts), labels(query.wanted), labels(query.excluded), used_photos, is_partial)


def _best(posts: pa.Table, count: int) -> list[Row]:
    if not len(posts):
        return []
    copy = {"copy": posts["copy"]} if "copy" in posts.column_names else {}
    posts = pa.table({"post_id": posts["post_id"], "score": pc.round(posts["score"], 6), **copy})
    order = [(name, "descending") for name in (*copy, "score")] + [("post_id", "ascending")]
    return posts.take(pc.select_k_unstable(posts, count, order)).sort_by(order).to_pylist()


def tabulate(view: View, found: Found, is_by_photo: bool) -> tuple[list[str], list[list[object]]]:
    """The column names and the rows that the command and the Python API give."""
    ids = [post["post_id"] for post in found.posts]
    query = "SELECT post_id, tags, image FROM posts WHERE post_id IN ?"
    shown = {row["post_id"]: row for row in (view.snapshot.select(query, ids) if ids else [])}
    names = ["post_id", "score", *(["copy"] if is_by_photo else []), "tags", "image"]
    posts = [post | shown[post["post_id"]] for post in found.posts if post["post_id"] in shown]
    return names, [[post[name] for name in names] for post in posts]


def search(view: View, query: SearchQuery | PhotoSearch) -> SearchAnswer:
    end, photo = query.offset + query.limit, query.photo if isinstance(query, PhotoSearch) else None
    found = search_posts(view, query.q, like=query.like, photo=photo, method=query.method, count=end)
    return SearchAnswer(
        labels=found.labels,
        excluded=found.excluded,
        total=found.total,
        partial=found.is_partial,
        used_photos=found.used_photos,
        has_embeddings=embedded_with(view.snapshot) is not None,
        posts=as_cards(view.snapshot, found.posts[query.offset :]),
        more=found.total > end,
    )
