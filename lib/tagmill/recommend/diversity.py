"""McParlane's re-ranking for variety, by maximal marginal relevance."""

import numpy as np

from tagmill.recommend.index import Index, Scored

DEPTH = 20
RELEVANCE = 0.4  # the published λ


def diversify(index: Index, typed: list[int], ranked: Scored) -> Scored:
    """Re-rank the first 20: again and again, the best λ·cos(tag, query) − (1 − λ)·max cos(tag, picked).

    A tag's vector is its TF-IDF column, and the query's is the sum of the typed tags'. Scores stay as they are.
    """
    count = min(len(ranked.tags), DEPTH)
    vectors = _unit_vectors(index, [*([tag] for tag in ranked.tags[:count].tolist()), typed])
    cosines = vectors @ vectors.T
    # With no typed tag there is no query to be near, so the first suggestion leads and variety does the rest.
    relevance, likeness = RELEVANCE * cosines[count, :count], np.zeros(count)
    order = np.arange(len(ranked.tags))
    for place in range(count):
        order[place] = picked = np.argmax(relevance - (1 - RELEVANCE) * likeness)
        relevance[picked] = -np.inf
        likeness = np.maximum(likeness, cosines[picked, :count])
    return ranked.take(order)


def _unit_vectors(index: Index, groups: list[list[int]]) -> np.ndarray:
    """A row for each group of tags: the sum of their columns, over the tags that any of them has."""
    rows, others, shares = [np.empty(0, int)], [np.empty(0, int)], [np.empty(0)]
    for number, group in enumerate(groups):
        for tag in filter(index.has_row, group):
            row = index.row(tag)
            others += [row.others, np.array([tag])]
            shares += [row.posts / index.counts.posts[tag], np.ones(1)]
            rows.append(np.full(len(row.others) + 1, number))
    tags, columns = np.unique(np.concatenate(others), return_inverse=True)
    cells = np.bincount(
        np.concatenate(rows) * len(tags) + columns, np.concatenate(shares), len(groups) * len(tags)
    )
    vectors = cells.reshape(len(groups), len(tags)) * index.idf(tags)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
