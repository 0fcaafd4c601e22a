"""The default method's candidates for a query, and all that speaks for each of them."""

from typing import NamedTuple

import numpy as np

from tagmill.recommend.index import (
    Examples,
    History,
    Index,
    Photos,
    Query,
    Scored,
    number_distinct,
    places_in,
)
from tagmill.recommend.published import by_contexts

CANDIDATES = 64
MOST_TYPED = 12  # of more typed tags, the rarest say enough
MOST_POSTINGS = 16_000
SIMILAR_POSTS = 120
SIMILAR_PHOTOS = 60
SHORTEST_STEM = 3


class Votes(NamedTuple):
    """Several signals from one source, for the tags that it knows of. The first chooses candidates."""

    tags: np.ndarray  # sorted
    signals: np.ndarray  # a row each
    facts: list[float]  # about the source as a whole

    @staticmethod
    def none(signals: int, facts: int) -> "Votes":
        return Votes(np.empty(0, np.int32), np.empty((signals, 0)), [0] * facts)

    def of(self, tags: np.ndarray) -> np.ndarray:
        table = np.zeros((len(self.signals) + len(self.facts), len(tags)))
        if len(self.tags):
            places = places_in(self.tags, tags)
            np.multiply(self.signals.take(places, 1), places >= 0, out=table[: len(self.signals)])
            table[len(self.signals) :].T[:] = self.facts
        return table


def find_candidates(index: Index, query: Query, count: int) -> tuple[Scored, np.ndarray]:
    """The first `count` tags or more by a fixed blend of the sources, and a row for each signal."""
    typed = sorted((tag for tag in query.tags if index.counts.posts[tag]), reverse=True)[:MOST_TYPED]
    with_rows = list(filter(index.has_row, typed))
    pairs, chances = _pair_votes(index, with_rows)
    sources = [
        pairs,
        _similar_posts(index, typed),
        _own_posts(index, query.history, typed),
        _similar_photos(index.photos, query.embedding),
    ]
    popular = query.most_used(index, max(count, CANDIDATES))
    pool = Scored.summed(
        [(popular, np.zeros(len(popular)))] + [(one.tags, one.signals[0]) for one in sources]
    )
    pool = pool.take(query.allows(index, pool.tags).nonzero()[0])
    blend = Scored(pool.tags, (pool.scores + index.counts.habit.take(pool.tags)) / (len(sources) + 1))
    blend = blend.take(_highest(blend.scores + 1, max(count, CANDIDATES)))
    blend = blend.take(np.lexsort((blend.tags, -blend.scores)))
    if not len(tags := blend.tags):
        return blend, np.empty((0, 0), np.float32)
    signals = [
        blend.scores,
        np.arange(len(tags)),
        *(one.of(tags) for one in sources),
        *_by_typed_tag(index, with_rows, pairs.tags, chances, tags),
        *_by_tag(index, tags),
        *_by_class(index, query, tags),
        *_by_spelling(index, query, tags),
    ]
    return blend, np.concatenate(signals, axis=None, dtype=np.float32).reshape(-1, len(tags))


def _pair_votes(index: Index, typed: list[int]) -> tuple[Votes, np.ndarray]:
    """From the global matrix; and as [by owners or by posts, typed tag, neighbour], the chance of each."""
    if not typed:
        return Votes.none(1, 3), np.empty((2, 0, 0))
    rows = [index.row(tag) for tag in typed]
    tags, places = number_distinct(np.concatenate([row.others for row in rows]))
    numbers = np.arange(len(rows)).repeat([len(row.others) for row in rows])
    chances = np.zeros((2, len(typed), len(tags)))
    chances[0, numbers, places] = np.concatenate([row.chances for row in rows])
    chances[1, numbers, places] = (
        np.concatenate([row.posts for row in rows]) / index.counts.posts[typed][numbers]
    )
    owners = index.counts.owners[typed]
    trust = owners / (owners + 2) / len(typed)
    return Votes(tags, (trust @ chances[0])[None], [len(typed), owners.min(), owners.max()]), chances


def _by_typed_tag(
    index: Index, typed: list[int], known: np.ndarray, chances: np.ndarray, tags: np.ndarray
) -> list[np.ndarray]:
    """What single typed tags say of each candidate, and what they say together."""
    if not len(known):
        return [np.zeros((11, len(tags)))]
    places = places_in(known, tags)
    by_owners, by_posts = chances[:, :, places] * (places >= 0)
    habit, owners = index.counts.habit[tags] + 1e-7, index.counts.owners[typed][:, None]
    smoothed = (by_owners * owners + 3 * habit) / (owners + 3)
    lift = np.log(smoothed / habit)
    backwards = by_owners * owners / (index.counts.owners[tags] + 3)
    idf = index.idf(np.array(typed)) + 1e-3
    return [
        smoothed.max(0),
        smoothed.min(0),
        smoothed[0],  # of the rarest
        idf @ smoothed / idf.sum(),
        np.log(habit) + lift.sum(0),  # naive Bayes
        lift.mean(0),
        lift.max(0),
        backwards.max(0),
        np.sqrt(backwards * smoothed).mean(0),
        by_posts.mean(0),
        by_posts.mean(0) * index.idf(tags),
    ]


def _similar_posts(index: Index, typed: list[int]) -> Votes:
    """The tags of the posts that share most with the query."""
    examples = index.examples
    spans = [(examples.tag_offsets[tag], examples.tag_offsets[tag + 1]) for tag in typed]
    lists = [
        examples.tag_posts[start:end][: MOST_POSTINGS // len(typed)].astype(np.intp) for start, end in spans
    ]
    if not sum(map(len, lists)):
        return Votes.none(6, 6)
    idf = np.sqrt(index.idf(np.array(typed)) + 0.1)
    shared = np.zeros(len(examples.owners), np.float32)
    for posts, weight in zip(lists, idf / idf.sum(), strict=True):
        shared[posts] += weight
    parts = []
    for posts in lists:
        parts.append(shared[posts])
        shared[posts] = 0  # so that a post is found once
    posts, overlap = np.concatenate(lists), np.concatenate(parts)
    nearest = _highest(overlap * overlap * examples.scales[posts], SIMILAR_POSTS)
    posts, overlap = posts[nearest], overlap[nearest]
    scales = examples.scales[posts]
    weights = np.array([overlap**3 * scales, overlap**6 * scales**2, overlap > 0.999, overlap**4 * scales**4])
    return _vote(examples, posts, weights, overlap.max())


def _similar_photos(photos: Photos, embedding: np.ndarray | None) -> Votes:
    if embedding is None or not len(photos.vectors):
        return Votes.none(4, 4)
    vector = (embedding - photos.centre) @ photos.axes
    cosines = photos.vectors @ (vector / max(np.linalg.norm(vector), 1e-9)).astype(np.float32)
    posts = _highest(cosines + 2, SIMILAR_PHOTOS)
    weights = np.exp(np.outer([6, 20], cosines[posts] - cosines.max()))
    return _vote(photos, posts, weights, cosines.max())


def _vote(sample: Examples | Photos, posts: np.ndarray, weights: np.ndarray, best: float) -> Votes:
    """Each tag's share of each row of weights. One owner's posts together weigh as one."""
    _, owner = number_distinct(sample.owners[posts])
    share = 1 / np.bincount(owner)[owner]
    starts = sample.offsets[posts]
    sizes = sample.offsets[posts + 1] - starts
    rows = np.repeat(np.arange(len(posts)), sizes)
    uses = np.arange(len(rows)) + (starts - np.cumsum(sizes) + sizes)[rows]
    tags, places = number_distinct(sample.tags[uses])
    weights = np.concatenate([weights * share, share[None]])
    totals = weights.sum(1)
    sums = np.array([np.bincount(places, row.repeat(sizes)) for row in weights])
    return Votes(tags, np.concatenate([sums / (totals[:, None] + 1e-9), sums[:1]]), [best, *totals])


def _own_posts(index: Index, history: History | None, typed: list[int]) -> Votes:
    """How often the owner has used each tag: ever, lately, and on posts like this one."""
    if history is None:
        return Votes.none(7, 4)
    count = len(history.sizes)
    rows = np.repeat(np.arange(count), history.sizes)
    places = places_in(history.tags, np.array(typed, np.int32))
    times = np.bincount(history.uses, minlength=len(history.tags))
    rarity = np.zeros(len(history.tags))
    rarity[places[places >= 0]] = np.log(1 + count / times[places[places >= 0]])
    most = rarity.sum() + np.log(1 + count) * (places < 0).sum()
    overlap = np.bincount(rows, rarity[history.uses], count) / max(most, 1e-9)
    age = np.arange(count - 1, -1, -1)
    lately = 1 / (1 + age)
    weights = np.array([(overlap**2 + 0.02) * lately**0.5, overlap**6 / history.sizes, lately**1.5, age == 0])
    totals = weights.sum(1)
    shares = np.array([np.bincount(history.uses, row[rows]) for row in weights]) / (totals[:, None] + 1e-9)
    last_used = np.zeros(len(history.tags))
    last_used[history.uses] = lately[rows]  # of several values for one place, the last stays
    signals = np.concatenate([shares, [times / count, times, last_used]])
    facts = [count, overlap.max(), overlap[-1], (places >= 0).sum() / max(len(typed), 1)]
    return Votes(history.tags, signals, facts)


def _by_tag(index: Index, tags: np.ndarray) -> list[np.ndarray]:
    counts = index.counts
    return [counts.habit[tags], counts.owners[tags], counts.posts[tags] / np.maximum(counts.owners[tags], 1)]


def _by_class(index: Index, query: Query, tags: np.ndarray) -> list[np.ndarray]:
    """NLC, and how much more often than elsewhere the post's classes have each tag."""
    if not len(query.classes):
        return [np.zeros((4, len(tags)))]
    counts = index.counts
    has_row = tags < len(counts.class_posts)
    expected = np.outer(counts.posts[tags], counts.class_sizes[query.classes] / counts.totals[0])
    slack = 2 * (counts.posts[tags] / np.maximum(counts.owners[tags], 1))[:, None] + 1  # two owners' worth
    lift = np.log(
        (counts.class_posts.take(tags * has_row, 0).take(query.classes, 1) + slack) / (expected + slack)
    )
    lift *= has_row[:, None]
    nlc = by_contexts(index, query, np.ones(len(index.classes)))
    return [lift.sum(1), lift.max(1), lift.min(1), Votes(nlc.tags, nlc.scores[None], []).of(tags)]


def _by_spelling(index: Index, query: Query, tags: np.ndarray) -> list[np.ndarray]:
    """How many typed tags hold the candidate, are held by it, or begin or end as it does."""
    names = [index.name(tag) for tag in tags.tolist()]
    words = [word for word in query.words[-MOST_TYPED:] if len(word) >= SHORTEST_STEM]
    joined, starts, ends = "\n".join(words), [word[:4] for word in words], [word[-5:] for word in words]
    holds = np.zeros(len(names))
    for word in words:
        holds += [word in name for name in names]
    return [
        holds,
        np.array([joined.count(name) * (len(name) >= SHORTEST_STEM) for name in names]),
        np.array([starts.count(name[:4]) for name in names]),
        np.array([ends.count(name[-5:]) for name in names]),
        np.array([len(name) for name in names]),
        np.full(len(names), len(query.words)),
        np.full(len(names), sum(map(len, words)) / max(len(words), 1)),
    ]


def _highest(values: np.ndarray, count: int) -> np.ndarray:
    """The places of the `count` highest values above 0. Of equal ones, the first are taken."""
    least = np.partition(values, -count)[-count] if len(values) > count else 0
    (above,), (level,) = (values > least).nonzero(), (values == least).nonzero()
    return np.concatenate([above, level[: count - len(above)]]) if least > 0 else above
