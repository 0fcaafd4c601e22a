"""McParlane's recommenders. C[i, j] counts the posts with both tags, and q marks the tags typed so far."""

from collections.abc import Callable, Iterator, Mapping

import numpy as np

from tagmill.recommend.index import Index, Query, Row, Scored

Column = Callable[[Index, int, Row], np.ndarray]


def _tfidf(index: Index, tag: int, row: Row) -> np.ndarray:
    """A column's maximum is the tag's own count."""
    return _asymmetric(index, tag, row) * index.idf(row.others)


def _asymmetric(index: Index, tag: int, row: Row) -> np.ndarray:
    return row.posts / index.counts.posts[tag]


def _jaccard(index: Index, tag: int, row: Row) -> np.ndarray:
    return row.posts / (index.counts.posts[row.others] - row.posts + index.counts.posts[tag])


def _reciprocal_rank(index: Index, tag: int, row: Row) -> np.ndarray:
    """A tag's related tags go by the posts that they share with it."""
    return 1 / (1 + np.argsort(np.lexsort((index.names.ranks[row.others], -row.posts))))


COLUMNS: dict[str, Column] = {
    "rel": _reciprocal_rank,
    "tfidf": _tfidf,
    "jaccard": _jaccard,
    "asymmetric": _asymmetric,
}


def rank_as_published(
    index: Index, query: Query, method: str, count: int, wlc: Mapping[str, float]
) -> Scored:
    """The method's first `count` tags. `wlc` has each context's weight.

    Where a method has too little to go on, a plainer one fills the list, with scores of 0 unless it is
    the first to have anything to say: TF-IDF follows NLC and WLC, and POP follows all.
    """
    weights = np.ones(len(index.classes))
    if method in ("wlc", "csr"):
        weights = np.array([wlc.get(context, 0) for context, _ in index.classes])
    if method == "csr" and not weights[query.classes].any():
        weights = np.ones(len(index.classes))

    def in_turn() -> Iterator[Scored]:
        if method in ("nlc", "wlc"):
            yield by_contexts(index, query, weights)
        if method not in ("pop", "csr"):
            yield by_cooccurrence(index, query.tags, method if method in COLUMNS else "tfidf")
        if method == "csr":
            yield by_contexts_alone(index, query, weights)
        yield by_popularity(index, query, count)

    found: dict[int, float] = {}
    for scored in in_turn():
        best = scored.take(query.allows(index, scored.tags)).best(index, count)
        for tag, score in zip(best.tags.tolist(), (best.scores * (not found)).tolist(), strict=True):
            found.setdefault(tag, score)
        if len(found) >= count:
            break
    return Scored(np.fromiter(found, np.int32)[:count], np.fromiter(found.values(), float)[:count])


def by_cooccurrence(index: Index, tags: list[int], method: str = "tfidf") -> Scored:
    """The sum of the typed tags' columns, normalised as the method says."""
    rows = {tag: index.row(tag) for tag in tags if index.has_row(tag)}
    return Scored.summed([(row.others, COLUMNS[method](index, tag, row)) for tag, row in rows.items()])


def by_popularity(index: Index, query: Query, count: int) -> Scored:
    """POP: the share of the posts that have the tag."""
    tags = query.most_used(index, count)
    return Scored(tags, index.counts.posts[tags] / index.counts.totals[0])


def by_contexts(index: Index, query: Query, weights: np.ndarray) -> Scored:
    """The weighted mean of TF-IDF in each of the post's classes. `weights` has one for every class."""
    classes = query.classes[weights[query.classes] > 0]
    tags = list(filter(index.has_row, query.tags))
    if not tags or not len(classes):
        return Scored.summed([])
    rows = [index.class_rows(tag, classes) for tag in tags]
    one, others, together = (np.concatenate(column, dtype=np.intp) for column in zip(*rows, strict=True))
    typed = np.array(tags).repeat([len(row[0]) for row in rows])
    posts, width = index.counts.class_posts.ravel(), len(index.classes)
    idf = np.log(index.counts.class_sizes[one] / posts[others * width + one])
    scores = together / posts[typed * width + one] * idf * weights[one] / weights[classes].sum()
    return Scored.summed([(others, scores)])


def by_contexts_alone(index: Index, query: Query, weights: np.ndarray) -> Scored:
    """CSR: the weighted mean of each class's TF × IDF, where TF is a tag's share of the class's posts."""
    classes = query.classes[weights[query.classes] > 0]
    tags = np.unique(index.counts.class_tags[classes])
    share = index.counts.class_posts[tags][:, classes] / np.maximum(index.counts.class_sizes[classes], 1)
    scores = -share * np.log(np.where(share > 0, share, 1)) @ (weights[classes] / weights[classes].sum())
    return Scored(tags, scores).take(scores > 0)
