"""Which posts a query finds, and their scores, from their labels and their photos together."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.special import expit

from tagmill.serving.search.by_labels import match_terms, match_topic
from tagmill.serving.search.by_photos import (
    SIMILAR,
    Example,
    compare_photos,
    embedded_with,
    fit_texts,
    photo_index,
)
from tagmill.serving.search.query import Query, Term, in_english
from tagmill.serving.view import View
from tagmill.vision.siglip import has_vision

LABEL_WEIGHT = 6.0  # what sure labels add to the image model's logit
SCORE_SPREAD = 3.0  # in logits; it changes no order, and keeps the scores of good matches apart


class Matches(NamedTuple):
    posts: pa.Table  # post_id and score, in no order; and `copy`, in a search by a photo
    used_photos: bool
    is_partial: bool = False  # no post has every term, so these have only some


def find_matches(view: View, query: Query, method: str, example: Example | None) -> Matches:
    uses_photos = method == "photos" or (
        method == "default" and embedded_with(view.snapshot) is not None and has_vision()
    )
    texts = [term.text for term in query.excluded]
    if query.wanted:
        texts.append(query.text)
    fits = None
    if uses_photos and texts:
        fits = fit_texts(view.snapshot, [in_english(view.snapshot, text) for text in texts])

    if example and not query.wanted:
        matches = Matches(_like(view, example, None), True)
    elif method == "topics":
        matches = Matches(match_topic(view, query.wanted), False)
    else:
        matches = _by_words(view, query, method, None if fits is None else fits[-1])
    posts = _like(view, example, matches.posts) if example and query.wanted else matches.posts
    for number, term in enumerate(query.excluded):
        unwanted = _by_words(view, _only(term), method, None if fits is None else fits[number]).posts
        posts = posts.filter(pc.invert(pc.is_in(posts["post_id"], unwanted["post_id"].combine_chunks())))
    return matches._replace(posts=posts)


def _only(term: Term) -> Query:
    return Query((term,), (), term.text)


def _by_words(view: View, query: Query, method: str, fit: np.ndarray | None) -> Matches:
    """Posts that have every term or whose photo fits the text. If there are none, those with some terms."""
    labelled = match_terms(view, query.wanted)
    if method == "photos":
        labelled = labelled.slice(0, 0)
    terms = labelled["terms"].to_numpy()
    for least in dict.fromkeys([len(query.wanted), 1]):
        posts = labelled.filter(terms >= least) if fit is None else _fuse(view, labelled, terms >= least, fit)
        if len(posts):
            break
    return Matches(
        posts.select(["post_id", "score"]), fit is not None, len(posts) > 0 and least < len(query.wanted)
    )


def _fuse(view: View, labelled: pa.Table, is_found: np.ndarray, fit: np.ndarray) -> pa.Table:
    """A post without a photo counts as if its photo only just fitted."""
    index = photo_index(view.snapshot)
    rows = index.rows_of(labelled["key"].to_numpy())
    has_photo, ours = rows >= 0, np.where(rows >= 0, fit[rows], 0)
    is_found = is_found | ((ours > 0) & ~labelled["denied"].to_numpy())
    is_unlabelled_fit = fit > 0
    is_unlabelled_fit[rows[has_photo]] = False
    others = np.flatnonzero(is_unlabelled_fit)
    ids = labelled["post_id"].filter(is_found).chunks + index.posts["post_id"].take(others).chunks
    logits = np.concatenate([(ours + LABEL_WEIGHT * labelled["score"].to_numpy())[is_found], fit[others]])
    return pa.table({"post_id": pa.chunked_array(ids, pa.string()), "score": expit(logits / SCORE_SPREAD)})


def _like(view: View, example: Example, among: pa.Table | None) -> pa.Table:
    """The example's copies and the photos like it; or else all of those `among`, by their likeness."""
    ids = photo_index(view.snapshot).posts["post_id"]
    cosines, is_copy = compare_photos(view.snapshot, example)
    if among is None:
        rows = np.flatnonzero(is_copy | (cosines >= SIMILAR))
    else:
        rows = np.flatnonzero(pc.is_in(ids, among["post_id"].combine_chunks()))
    posts = pa.table({"post_id": ids.take(rows), "score": cosines[rows].astype(float), "copy": is_copy[rows]})
    return posts.filter(pc.field("post_id") != example.post.get("post_id", ""))
