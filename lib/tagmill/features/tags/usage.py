"""How the common tags are used, as features that tell bait from content without reading a word.

No single feature does it. Bait goes with companions of every kind, but so does #sunset. What sets bait apart
is that the tags most like it do so too, and stand late in their lists, as pasted blocks do.
"""

from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array
from scipy.special import expit

from tagmill.algorithms.bags import Bags
from tagmill.algorithms.word_vectors import associate, embed
from tagmill.features.tags.subjects import CONTEXTS
from tagmill.spark.batches import Batches, count_tasks, repartition, sum_with
from tagmill.text.entries import VISIBLE

COMMON_TAGS, FEWEST_POSTS = 5_000, 5  # the most used tags, if they are on so many posts
SAMPLE_POSTS = 200_000
LONG_LIST = 10  # shorter lists of common tags are often alike without being pasted
MIN_HASHES = 5  # two long lists share a key with a chance of their Jaccard index to this power
PRIOR_POSTS = 5  # a tag's means are shrunk as if it had this many more posts, all ordinary
SIMILARITY_POWER = 6  # a neighbour's weight is its cosine to this power, so that only near ones count
CONTENT_QUANTILE = 0.25  # of the uses by breadth: this one is content even where most uses are bait


@dataclass(frozen=True)
class Usage:
    """Sums over a sample of posts, by common tag. Those of parts of a corpus add up."""

    together: csr_array  # posts shared with each of the CONTEXTS most used tags
    posts: np.ndarray
    position: np.ndarray  # in the post's list, from −½ at its start to ½ at its end

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*(getattr(self, part.name) + getattr(other, part.name) for part in fields(self)))

    @staticmethod
    def count(posts: pa.Table, common: int) -> "Usage":
        tags = Bags.from_arrow(posts["tag_ids"])
        rows, sizes = tags.rows, tags.sizes
        position = (np.arange(len(rows)) - tags.offsets[rows] + 0.5) / sizes[rows] - 0.5
        carried = tags.keep(tags.ids < common).to_matrix(common, np.int32)
        sums = (np.bincount(tags.ids, of_use, common)[:common] for of_use in (None, position))
        return Usage(carried.T.tocsr() @ carried[:, : min(CONTEXTS, common)], *sums)


def count_common(vocabulary: pa.Table) -> int:
    """`vocabulary` is in id order, which is by posts, so the common tags are its first so many."""
    return int(np.sum(vocabulary["posts"].to_numpy()[:COMMON_TAGS] >= FEWEST_POSTS))


def count_usage(posts: Batches, vocabulary: pa.Table, post_count: int) -> Usage:
    common, nothing = count_common(vocabulary), Usage(csr_array((0, 0)), *np.zeros((2, 0)))
    if not common:
        return nothing
    sample = posts.map(lambda part: add_list_keys(take_sample(part, post_count), common))
    parts = count_tasks(min(post_count, SAMPLE_POSTS), posts.context.defaultParallelism)
    grouped = repartition(sample, lambda part: part["list_key"].to_numpy(), parts)
    return sum_with(grouped.map(drop_copies), Usage.count, common, lambda: nothing)


def take_sample(posts: pa.Table, post_count: int) -> pa.Table:
    """At most about SAMPLE_POSTS of all posts, the same ones however they are partitioned.

    A list of tags that an owner has pasted n times is taken with a chance of 1/n, so that it counts once.
    """
    draw = (posts["post_key"].to_numpy() & 0xFFFFFFFF) / 2**32 * max(post_count / SAMPLE_POSTS, 1)
    posts, draw = posts.filter(draw < 1), draw[draw < 1]
    uses = Bags.from_arrow(posts["owner_uses"])
    return posts.filter(draw * uses.sizes < np.bincount(uses.rows, 1 / uses.ids, len(uses)))


def add_list_keys(posts: pa.Table, common: int) -> pa.Table:
    """Posts whose long lists are nearly the same mostly get the same `list_key`, by MinHash.

    That finds pasted lists where owners are not known, or where several accounts paste one.
    """
    tags, keys = Bags.from_arrow(posts["tag_ids"]), posts["post_key"].to_numpy().copy()
    tags = tags.keep(tags.ids < common)
    rows = np.flatnonzero(tags.sizes >= LONG_LIST)
    long, hashes = tags.take(rows), np.random.default_rng(0).integers(2**59, size=(MIN_HASHES, common))
    keys[rows] = sum(np.minimum.reduceat(of_tag[long.ids], long.offsets[:-1]) for of_tag in hashes)
    return posts.select(["post_key", "tag_ids"]).append_column("list_key", [keys])


def drop_copies(posts: pa.Table) -> pa.Table:
    """One post for each `list_key`, the same in whatever order they come."""
    order = np.argsort(posts["post_key"].to_numpy())
    return posts.take(order[np.unique(posts["list_key"].to_numpy()[order], return_index=True)[1]])


def describe_usage(usage: Usage, evenness: np.ndarray | None, vocabulary: pa.Table) -> dict[str, np.ndarray]:
    """The features of each common tag. `evenness` is over the posts' own subjects, if they have enough."""
    common, contexts = usage.together.shape
    together = usage.together.toarray().astype(np.float32)
    np.fill_diagonal(together, 0)
    vectors = embed(associate(csr_array(together)))
    neighbours = np.maximum(vectors @ vectors[:contexts].T, 0) ** SIMILARITY_POWER
    np.fill_diagonal(neighbours, 0)
    neighbours = _shares(neighbours * np.sqrt(usage.posts[:contexts], dtype=np.float32))

    def of_neighbours(values: np.ndarray) -> np.ndarray:
        return neighbours @ values[:contexts].astype(np.float32)

    def centred(values: np.ndarray) -> np.ndarray:
        return values - values @ _shares(usage.posts)

    # Bait goes with other bait, which hides its breadth. So a second pass heeds only narrow companions.
    rough = _breadth(together, vectors[:contexts])
    rough = centred(rough + of_neighbours(rough))
    deviation = np.sqrt(rough**2 @ _shares(usage.posts)) or 1
    breadth = _breadth(together * expit(-2 * rough[:contexts] / deviation), vectors[:contexts])
    breadth -= _quantile(breadth, usage.posts, CONTENT_QUANTILE)

    even = np.zeros(common) if evenness is None else centred(evenness[:common])
    is_bait, is_thing = bait_and_things(vocabulary.slice(0, common))
    return {
        "breadth": breadth,
        "evenness": even,
        "neighbours_breadth": of_neighbours(breadth),
        "neighbours_evenness": of_neighbours(even),
        "neighbours_position": of_neighbours(usage.position / (usage.posts + PRIOR_POSTS)),
        "known_bait": of_neighbours(is_bait),
        "known_things": of_neighbours(is_thing),
    }


def bait_and_things(vocabulary: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Whether each tag's words are known to be bait, and whether they are known to name something visible."""
    is_bait = pc.equal(vocabulary["kind"], "bait").fill_null(False).to_numpy()
    return is_bait, vocabulary["kind"].is_null().to_numpy() & (vocabulary["visibility"].to_numpy() >= VISIBLE)


def _breadth(together: np.ndarray, contexts: np.ndarray) -> np.ndarray:
    """Minus the distance from the mean embedding of a tag's companions to that of all companions.

    A tag with no companions is as narrow as can be.
    """
    offsets = contexts - _shares(together.sum(axis=0)) @ contexts
    return -np.where(together.any(axis=1), np.linalg.norm(_shares(together) @ offsets, axis=1), 1)


def _shares(counts: np.ndarray) -> np.ndarray:
    return counts / np.maximum(counts.sum(axis=-1, keepdims=True), 1e-9)


def _quantile(values: np.ndarray, weights: np.ndarray, share: float) -> float:
    order = np.argsort(values)
    return values[order][np.searchsorted(np.cumsum(weights[order]), share * weights.sum())]
