"""The parts of an index, as flat arrays. Each is stored as a file, under its class's name."""

from typing import NamedTuple

import numpy as np


class Names(NamedTuple):
    """Every tag. Ids go by posts, and then by name."""

    text: np.ndarray  # UTF-8, end to end
    offsets: np.ndarray
    in_order: np.ndarray  # the ids, by name
    ranks: np.ndarray  # each tag's place in that order
    is_bait: np.ndarray


class Counts(NamedTuple):
    totals: np.ndarray  # posts with a tag, and their owners
    posts: np.ndarray
    owners: np.ndarray
    habit: np.ndarray  # the share of an owner's posts that have the tag, averaged over all owners
    is_shared: np.ndarray  # enough owners use it for it to be nobody's own
    popular: np.ndarray  # the shared tags, the most used first
    class_sizes: np.ndarray
    class_posts: np.ndarray  # a row for each tag that has rows in the matrices, and a column a class
    class_tags: np.ndarray  # a row for each class: its first tags by TF × IDF


class Matrices(NamedTuple):
    """One block of tags' rows, in the global matrix and in every class's."""

    offsets: np.ndarray
    others: np.ndarray
    posts: np.ndarray
    chances: np.ndarray  # of the neighbour given the tag, with one vote for each owner
    class_offsets: np.ndarray
    classes: np.ndarray
    class_others: np.ndarray
    class_posts: np.ndarray


class Examples(NamedTuple):
    """A bounded sample of the posts, and for each tag those of them that have it."""

    offsets: np.ndarray
    tags: np.ndarray
    owners: np.ndarray  # numbered from 0
    tag_offsets: np.ndarray
    tag_posts: np.ndarray
    scales: np.ndarray  # 1 / √(tags on the post)


class Photos(NamedTuple):
    """A bounded sample of the posts that have an embedding."""

    offsets: np.ndarray
    tags: np.ndarray
    owners: np.ndarray
    centre: np.ndarray
    axes: np.ndarray  # the embeddings' principal components
    vectors: np.ndarray  # along those, of length 1


class Histories(NamedTuple):
    """Some owners' latest posts. An owner's uses are places among that owner's own `tags`."""

    digests: np.ndarray  # of the owners' ids, sorted
    photos: np.ndarray  # how many posts each has in all
    first_tags: np.ndarray
    tags: np.ndarray
    first_posts: np.ndarray
    offsets: np.ndarray
    uses: np.ndarray
