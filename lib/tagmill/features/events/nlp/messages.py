"""An event's distinct messages, and the terms in them. A name of several words is one term."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array

from tagmill.algorithms.bags import Bags, list_sizes
from tagmill.features.events.nlp.words import as_tags, have_language, plain, split_words
from tagmill.spark.batches import hash_text
from tagmill.text.builtin_lists import listed

LONGEST_NAME = 5  # in words
LONGEST_TERM = 60  # in bytes
_CHAT = ("via", "rt", "amp")


@dataclass(frozen=True)
class Messages:
    """Reposts are one message. The most shared come first, and ties go by a hash of the text."""

    texts: pa.Array  # plain
    tags: pa.ListArray
    first_post: np.ndarray
    of_post: np.ndarray
    by_owner: csr_array  # a row for each owner, true at their messages

    @staticmethod
    def of(texts: pa.Array, tags: pa.ListArray, owners: np.ndarray) -> Messages:
        """From posts, each with its owner's key."""
        texts = plain(texts)
        keys = hash_text(pc.binary_join_element_wise(texts, pc.binary_join(tags, " ").fill_null(""), "\n"))
        _, first, of_post, shares = np.unique(
            keys, return_index=True, return_inverse=True, return_counts=True
        )
        order = np.argsort(-shares, kind="stable")
        first, of_post = first[order], np.argsort(order)[of_post]
        names, owner = np.unique(owners, return_inverse=True)
        by_owner = csr_array((np.ones(len(keys), bool), (owner, of_post)), (len(names), len(first)))
        return Messages(texts.take(first), tags.take(first), first, of_post, by_owner)

    @property
    def shares(self) -> np.ndarray:
        return np.bincount(self.of_post, minlength=len(self.texts))

    @property
    def writers(self) -> np.ndarray:
        """How many owners posted each."""
        return np.bincount(self.by_owner.indices, minlength=len(self.texts))

    @cached_property
    def has_language(self) -> np.ndarray:
        """Whether each says more than its hashtags."""
        return have_language(self.texts)

    def with_language(self, most: int) -> list[str]:
        """The most shared texts that have words besides hashtags."""
        return self.texts.take(np.flatnonzero(self.has_language)[:most]).to_pylist()

    def owners_using(self, uses: csr_array) -> np.ndarray:
        """For each column of a matrix with a row a message, how many owners posted a message that has it."""
        return np.bincount((self.by_owner @ uses.astype(bool)).indices, minlength=uses.shape[1])


@dataclass(frozen=True)
class Names:
    """Named entities that a model found in a few texts, to be matched in all."""

    phrases: frozenset[tuple[str, ...]]

    @staticmethod
    def of(entities: Iterable[str]) -> Names:
        words = split_words(pa.array(sorted(set(entities)), pa.string()))
        spelled = pa.ListArray.from_arrays(words.offsets, as_tags(words.flatten())).to_pylist()
        phrases = (tuple(filter(None, phrase)) for phrase in spelled)
        return Names(frozenset(phrase for phrase in phrases if 0 < len(phrase) <= LONGEST_NAME))


@dataclass(frozen=True)
class Terms:
    """The terms of some texts, without stop words, numbers and words of one or two letters."""

    spelled: pa.Array  # in alphabetical order
    counts: csr_array  # a row a text and a column a term
    tagged: csr_array  # the same, true where the term is one of the text's tags
    is_name: np.ndarray

    @staticmethod
    def of(words: pa.ListArray, tags: pa.ListArray, names: Names) -> Terms:
        """`words` has each text's words, in order."""
        coded = words.flatten().dictionary_encode()
        spelled = as_tags(coded.dictionary).dictionary_encode()
        text = Bags.of_sizes(list_sizes(words), spelled.indices.take(coded.indices).to_numpy())
        text = text.keep(pc.binary_length(spelled.dictionary).to_numpy()[text.ids] > 0)
        text, joined = _join_names(text, spelled.dictionary, names)

        coded = tags.flatten().dictionary_encode()
        own_tags = Bags.of_sizes(list_sizes(tags), coded.indices.to_numpy())
        in_text, in_tags = pa.concat_arrays([spelled.dictionary, joined]), as_tags(coded.dictionary)
        used = in_text.take(np.flatnonzero(np.bincount(text.ids)))
        terms = pc.unique(pa.concat_arrays([used.filter(_is_content_word(used)), in_tags])).sort()
        counts, tagged = _count(text, in_text, terms), _count(own_tags, in_tags, terms).astype(bool)
        listed_names = pa.array(map("".join, names.phrases), pa.string())
        is_name = pc.is_in(terms, listed_names).to_numpy(zero_copy_only=False)
        return Terms(terms, counts.maximum(tagged), tagged, is_name)

    @property
    def is_tag(self) -> np.ndarray:
        return np.bincount(self.tagged.indices, minlength=len(self.spelled)) > 0


def _is_content_word(words: pa.Array) -> pa.Array:
    size = pc.binary_length(words).to_numpy()  # two letters are seldom a word, but one Chinese character is
    stops = pc.is_in(words, pa.array([*listed("stop"), *_CHAT]))
    lettered = pc.and_not(pc.match_substring_regex(words, r"\pL"), stops).to_numpy(zero_copy_only=False)
    return pa.array(lettered & (size > 2) & (size <= LONGEST_TERM))


def _count(bags: Bags, spelled: pa.Array, terms: pa.Array) -> csr_array:
    bags = Bags(bags.offsets, pc.index_in(spelled, terms).fill_null(-1).to_numpy()[bags.ids])
    counts = bags.keep(bags.ids >= 0).to_matrix(len(terms), np.int32)
    counts.sum_duplicates()
    return counts


def _join_names(text: Bags, words: pa.Array, names: Names) -> tuple[Bags, pa.Array]:
    """Each name's words become one id, after the words' own. Also the names, spelled without spaces."""
    phrases = sorted(phrase for phrase in names.phrases if len(phrase) > 1)
    known = Bags.from_text(pa.array(phrases, pa.list_(pa.string())), words)
    ids, rows, free = text.ids.copy(), text.rows, np.ones(len(text.ids), bool)
    kept = free.copy()
    for size in range(min(LONGEST_NAME, len(ids)), 1, -1):  # New York Times before New York
        which = np.flatnonzero(known.sizes == size)
        if not len(which):
            continue
        wanted = known.take(which).ids.reshape(-1, size)
        starts = np.flatnonzero(np.isin(text.ids[: len(ids) - size + 1], wanted[:, 0]))
        spans = starts[rows[starts] == rows[starts + size - 1], None] + np.arange(size)
        found = pc.index_in(_as_keys(text.ids[spans]), _as_keys(wanted)).fill_null(-1).to_numpy()
        matched = (found >= 0) & free[spans].all(1)
        spans, found = spans[matched], found[matched]
        apart = np.diff(spans[:, 0], prepend=-size) >= size
        ids[spans[apart, 0]] = len(words) + which[found[apart]]
        free[spans[apart]] = kept[spans[apart, 1:]] = False
    return Bags(text.offsets, ids).keep(kept), pa.array(map("".join, phrases), pa.string())


def _as_keys(rows: np.ndarray) -> pa.Array:
    """Each row of integers as one value."""
    kind = pa.binary(rows.shape[1] * rows.itemsize)
    return pa.FixedSizeBinaryArray.from_buffers(kind, len(rows), [None, pa.py_buffer(rows.tobytes())])
