"""Exact co-occurrence counts, without ever listing pairs."""

from collections.abc import Iterator

import numba
import numpy as np

from tagmill.algorithms.bags import Bags

POSTS_AHEAD = 64


def partition_posts(posts: Bags, blocks: int) -> Iterator[tuple[int, np.ndarray]]:
    """Each block that the posts touch, with the rows of the posts that do."""
    by_block = Bags(posts.offsets, posts.ids % blocks).to_matrix(blocks, bool).tocsc()
    by_block.sum_duplicates()
    for block, rows in enumerate(np.split(by_block.indices, by_block.indptr[1:-1])):
        if len(rows):
            yield block, rows


@numba.njit(cache=True)
def index_posts(
    offsets: np.ndarray, tags: np.ndarray, is_wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """An inverted index of the wanted tags, as offsets and posts. SciPy would copy the posts thrice."""
    ends = np.zeros(len(is_wanted) + 2, np.int64)
    for tag in tags:
        ends[tag + 2] += is_wanted[tag]
    ends = np.cumsum(ends)  # `ends[tag + 1]` is now where the tag's next post goes
    posts = np.empty(ends[-1], np.int32)
    for post in range(len(offsets) - 1):
        for tag in tags[offsets[post] : offsets[post + 1]]:
            if is_wanted[tag]:
                posts[ends[tag + 1]] = post
                ends[tag + 1] += 1
    return ends[:-1], posts


@numba.njit(cache=True)
def _count_row(
    posts: np.ndarray, offsets: np.ndarray, tags: np.ndarray, counts: np.ndarray, touched: np.ndarray
) -> int:
    """Add these posts' tags to `counts`; list the distinct ones in `touched`, and return how many."""
    found = 0
    for start in range(0, len(posts), POSTS_AHEAD):
        group = posts[start : start + POSTS_AHEAD]
        # Reads that do not depend on each other wait for memory together. The sum only keeps them alive.
        fetched = 0
        for post in group:
            fetched += tags[offsets[post]] + tags[offsets[post + 1] - 1]
        touched[found] = fetched
        for post in group:
            for place in range(offsets[post], offsets[post + 1]):
                other = np.uint32(tags[np.uint64(place)])  # unsigned: no test for a negative index
                touched[np.uint64(found)] = other  # written always, kept only if new: no branch to mispredict
                found += counts[other] == 0
                counts[other] += 1
    return found


@numba.njit(inline="always")
def _insert(
    weights: np.ndarray, best: np.ndarray, kept: int, weight: float, other: int, tiebreak: np.ndarray
) -> int:
    """Put `other` among the `kept` best, whose last place is a spare one. Returns how many are kept now."""
    place = kept
    while place and (
        weights[place - 1] < weight
        or (weights[place - 1] == weight and tiebreak[best[place - 1]] > tiebreak[other])
    ):
        weights[place], best[place] = weights[place - 1], best[place - 1]
        place -= 1
    weights[place], best[place] = weight, other
    return min(kept + 1, len(best) - 1)


@numba.njit(cache=True)
def strongest_neighbours(
    tags: np.ndarray,
    tag_offsets: np.ndarray,
    tag_posts: np.ndarray,
    post_offsets: np.ndarray,
    post_tags: np.ndarray,
    idf: np.ndarray,
    tiebreak: np.ndarray,
    top: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """(tag, other, posts with both) for each tag's `top` neighbours by posts / posts(tag) × idf(other)."""
    counts = np.zeros(len(idf), np.int32)
    touched = np.empty(len(idf) + 1, np.int32)
    weights = np.empty(top + 1, np.float64)
    best = np.empty(top + 1, np.int32)
    result = np.empty((3, len(tags) * top), np.int32)
    rows = 0
    for tag in tags:
        found = _count_row(
            tag_posts[tag_offsets[tag] : tag_offsets[tag + 1]], post_offsets, post_tags, counts, touched
        )
        posts, kept = counts[tag], 0
        for other in touched[:found]:
            weight = counts[other] / posts * idf[other]
            if other == tag or (kept == top and weight < weights[top - 1]):
                continue
            kept = _insert(weights, best, kept, weight, other, tiebreak)
        for other in best[:kept]:
            result[0, rows], result[1, rows], result[2, rows] = tag, other, counts[other]
            rows += 1
        for other in touched[:found]:
            counts[other] = 0
    return result[0, :rows], result[1, :rows], result[2, :rows]


@numba.njit(cache=True)
def strongest_in_classes(
    tags: np.ndarray,
    tag_offsets: np.ndarray,
    tag_posts: np.ndarray,
    post_offsets: np.ndarray,
    post_tags: np.ndarray,
    post_classes: np.ndarray,
    idf: np.ndarray,
    tiebreak: np.ndarray,
    top: int,
    min_posts: int,
) -> np.ndarray:
    """Rows of tag, class, other and posts with both: the `top` neighbours by posts × idf[other, class].

    `post_classes` has a column a context, and -1 where a post is in no class of it. A pair must be on
    `min_posts` of the class's posts, and an `other` whose idf is negative is nobody's neighbour.
    """
    tag_count, class_count = idf.shape
    counts = np.zeros(tag_count, np.int32)
    touched = np.empty(tag_count + 1, np.int32)
    slot_of = np.zeros(tag_count, np.int32)
    weights = np.empty(top + 1, np.float64)
    best = np.empty(top + 1, np.int32)
    result = np.empty((4, len(tags) * class_count * top), np.int32)
    rows = 0
    for tag in tags:
        posts = tag_posts[tag_offsets[tag] : tag_offsets[tag + 1]]
        # Most pairs are too rare for any class. The others get a slot, from 1, in a table that is small.
        slots = 1
        others = touched[: _count_row(posts, post_offsets, post_tags, counts, touched)]
        for other in others:
            if counts[other] >= min_posts and other != tag and idf[other, 0] >= 0:
                others[slots - 1], slot_of[other] = other, slots
                slots += 1
            counts[other] = 0
        together = np.zeros((class_count, slots), np.int32)
        class_posts = np.zeros(class_count, np.int32)
        found = np.empty(slots, np.uint32)
        for post in posts:
            size = 0
            for place in range(post_offsets[post], post_offsets[post + 1]):
                found[size] = slot_of[np.uint32(post_tags[np.uint64(place)])]
                size += found[size] > 0
            for context in range(post_classes.shape[1]):
                if post_classes[post, context] >= 0:
                    one = np.uint32(post_classes[post, context])
                    class_posts[one] += 1
                    for place in range(size):
                        together[one, found[np.uint64(place)]] += 1
        for one in np.flatnonzero(class_posts >= min_posts):
            kept = 0
            for slot in range(1, slots):
                if together[one, slot] >= min_posts:
                    weight = together[one, slot] * np.float64(idf[others[slot - 1], one])
                    if kept < top or weight >= weights[top - 1]:
                        kept = _insert(weights, best, kept, weight, others[slot - 1], tiebreak)
            for other in best[:kept]:
                result[0, rows], result[1, rows], result[2, rows] = tag, one, other
                result[3, rows] = together[one, slot_of[other]]
                rows += 1
        for other in others[: slots - 1]:
            slot_of[other] = 0
    return result[:, :rows].copy()
