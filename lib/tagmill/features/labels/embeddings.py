"""Label embeddings, from co-occurrence or from topics. A post is the weighted sum of its labels'."""

from __future__ import annotations

from dataclasses import dataclass

import numba
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.linalg import eigh
from scipy.sparse import csr_array, hstack

from tagmill.algorithms.bags import Bags
from tagmill.algorithms.topic_model import TopicModel
from tagmill.algorithms.word_vectors import DIMENSIONS, unit_length
from tagmill.spark.batches import Batches, sum_with, whole_partitions

CONTEXTS = 1_500  # the most used labels, which are the columns of the co-occurrence matrix
CHANCE_POSTS = 6  # added to what is seen and what is expected, so that a few shared posts say little
LONG_LISTS = 0.75  # a post with n labels has the weight n^-0.75, as each of them tells less
LENGTH_SMOOTHING = 0.1  # added to a sum's length, so that a post of only weak words is near nothing
SHARE_STEPS = 255  # a share of posts is stored in a byte
ONE = 1 << 12  # weights are whole numbers, which add up alike in any order


@dataclass(frozen=True)
class Embeddings:
    """Vectors for some of the labels. A *word* is such a label's row."""

    labels: np.ndarray  # of each word
    word_of: np.ndarray  # by label, or -1
    of_tag: Bags  # the words that each tag is believed to give
    vectors: np.ndarray  # of length 1
    weights: np.ndarray  # of each word in a post's embedding

    @staticmethod
    def of(
        labels: np.ndarray, vectors: np.ndarray, labels_of_tag: Bags, label_weights: np.ndarray
    ) -> Embeddings:
        """`vectors` are those of `labels`. One of zeros, whose label co-occurs with none, is left out."""
        labels, vectors = labels[vectors.any(axis=1)], vectors[vectors.any(axis=1)]
        word_of = np.full(len(label_weights), -1, np.int32)
        word_of[labels] = np.arange(len(labels))
        return Embeddings(labels, word_of, labels_of_tag.restrict(labels), vectors, label_weights[labels])

    def add_up(self, words: Bags) -> np.ndarray:
        """The weighted sum of each bag's vectors."""
        return _add_up(words.offsets, words.ids, self.weights, self.vectors)

    def embed(self, words: Bags) -> np.ndarray:
        """Each post as a vector of length up to 1."""
        return directions(self.add_up(words))

    def cosines(self, embedded: np.ndarray, post: np.ndarray, label: np.ndarray) -> np.ndarray:
        """How near each label is to its post; NaN for a label that has no vector."""
        return multiply_rows(embedded, post.astype(np.int32, copy=False), self.vectors, self.word_of[label])


def directions(sums: np.ndarray) -> np.ndarray:
    return sums / (np.sqrt(np.einsum("ij,ij->i", sums, sums))[:, None] + np.float32(LENGTH_SMOOTHING))


def count_pairs(sample: Batches, words_of_tag: Bags, words: int) -> np.ndarray:
    """By word: its weighted posts with each context, then in all, then unweighted. Words go by use."""
    contexts = min(words, CONTEXTS)
    model = words_of_tag, words, contexts
    pairs = sum_with(whole_partitions(sample), _count_pairs, model, lambda: csr_array((words, contexts + 2)))
    return pairs.astype(np.float32).toarray()


def companion_shares(counts: np.ndarray, contexts: np.ndarray) -> np.ndarray:
    """From `count_pairs`, by word: the share of its posts that have each of these contexts, as a byte."""
    one_post = counts[:, -2].sum() / max(counts[:, -1].sum(), 1)
    shares = counts[:, contexts] / np.maximum(counts[:, -2:-1] + one_post, 1)
    shares[contexts, np.arange(len(contexts))] = 0
    return np.rint(SHARE_STEPS * shares).astype(np.uint8)


def learn_vectors(counts: np.ndarray) -> np.ndarray:
    """Factorise the smoothed pointwise mutual information of words, from `count_pairs`."""
    together, weighted, posts = counts[:, :-2].copy(), counts[:, -2], counts[:, -1]
    words, contexts = together.shape
    np.fill_diagonal(together, 0)
    if not together[:contexts].any():
        return np.zeros((words, 1), np.float32)
    totals = together.sum(axis=1)
    chance = np.float32(CHANCE_POSTS * (weighted[:contexts].sum() / posts[:contexts].sum()))
    together += chance
    together /= np.outer(totals, totals[:contexts] / totals[:contexts].sum()) + chance
    information = np.log(together, out=together)
    strengths, axes = eigh(
        information[:contexts], subset_by_index=(max(0, contexts - DIMENSIONS), contexts - 1)
    )
    is_real = strengths > strengths[-1] / 1000
    vectors = unit_length(information @ (axes[:, is_real] / np.sqrt(strengths[is_real])))
    # What all words share says nothing of any.
    return unit_length((vectors - posts @ vectors / posts.sum()) * (totals > 0)[:, None])


def topic_embeddings(model: TopicModel, names: pa.Array, of_tag: Bags, weights: np.ndarray) -> Embeddings:
    """Labels as their shares of the topics: the cosine of two is their Bhattacharyya coefficient."""
    word = pc.index_in(names, model.words).fill_null(-1).to_numpy()
    labels = np.flatnonzero(word >= 0)
    vectors = unit_length(np.sqrt(model.phi[word[labels]]))
    return Embeddings.of(labels, vectors, of_tag, weights)


def _count_pairs(posts: pa.Table, model: tuple[Bags, int, int]) -> csr_array:
    words_of_tag, words, contexts = model
    bags = Bags.from_arrow(posts["tag_ids"]).translate(words_of_tag)
    # An owner's n posts count as √n, or one bulk upload would set a word's meaning.
    weight = np.maximum(bags.sizes, 1) ** -LONG_LISTS / np.sqrt(posts["owner_posts"].to_numpy())
    weight = np.ceil(ONE * weight).astype(np.int64)
    frequent = bags.keep(bags.ids < contexts)
    weighted = frequent.to_matrix(contexts, np.int64)
    weighted.data = weight[frequent.rows]
    totals = csr_array(np.column_stack([weight, np.ones_like(weight)]))
    return csr_array(bags.to_matrix(words, np.int64).T.tocsr() @ hstack([weighted, totals], format="csr"))


@numba.njit(cache=True)
def _add_up(offsets: np.ndarray, words: np.ndarray, weights: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    sums = np.zeros((len(offsets) - 1, vectors.shape[1]), vectors.dtype)
    for bag in range(len(sums)):
        total = sums[bag]
        for word in words[offsets[bag] : offsets[bag + 1]]:
            weight, vector = weights[word], vectors[word]
            for axis in range(len(total)):
                total[axis] += weight * vector[axis]
    return sums


@numba.njit(cache=True, fastmath={"reassoc"})
def multiply_rows(
    left: np.ndarray, left_rows: np.ndarray, right: np.ndarray, right_rows: np.ndarray
) -> np.ndarray:
    """The dot product of each pair of rows, without copying them; NaN where the right one is -1."""
    products = np.full(len(left_rows), np.nan, np.float32)
    for pair in range(len(left_rows)):
        if right_rows[pair] >= 0:
            one, other, product = left[left_rows[pair]], right[right_rows[pair]], np.float32(0)
            for axis in range(len(one)):
                product += one[axis] * other[axis]
            products[pair] = product
    return products
