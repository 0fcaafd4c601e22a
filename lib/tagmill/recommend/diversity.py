"""McParlane's re-ranking for variety, by maximal marginal relevance."""

import numpy as np

from tagmill.recommend.index import Index, Scored, number_distinct

DEPTH = 20
RELEVANCE = 0.4  # the published λ


def diversify(index: Index, typed: list[int], ranked: Scored, by_chance: bool) -> Scored:
    """Re-rank the first 20: again and again, the best λ·cos(tag, query) − (1 − λ)·max cos(tag, picked).

    A tag's vector is its TF-IDF column, and the query's is the sum of the typed tags'. Where the scores are
    chances, which say more than that cosine can, the best is by chance × (1 − max cos(tag, picked)²).
    """
    count = min(len(ranked.tags), DEPTH)
    vectors = _unit_vectors(index, [*([tag] for tag in ranked.tags[:count].tolist()), typed])
    cosines = vectors @ vectors.T
    likeness, order = np.zeros(count), np.arange(len(ranked.tags))
    for place in range(count):
        if by_chance:
            merit = ranked.scores[:count] * (1 - likeness**2)
        else:
            merit = RELEVANCE * cosines[count, :count] - (1 - RELEVANCE) * likeness
        merit[order[:place]] = -np.inf
        order[place] = np.argmax(merit)
        likeness = np.maximum(likeness, cosines[order[place], :count])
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
    tags, columns = number_distinct(np.concatenate(others))
    cells = np.bincount(
        np.concatenate(rows) * len(tags) + columns, np.concatenate(shares), len(groups) * len(tags)
    )
    vectors = cells.reshape(len(groups), len(tags)) * index.idf(tags)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
