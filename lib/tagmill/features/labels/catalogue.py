"""Every label that a post can get, numbered, and how tags lead to them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_sizes, pair_keys
from tagmill.features.labels.classes import Naming
from tagmill.features.labels.cues import PADDING, Cues, in_english
from tagmill.features.labels.disambiguation import Senses, Usage, disambiguate
from tagmill.features.labels.spec import SENSITIVE
from tagmill.text.builtin_lists import listed, listed_lines, stated_kinds
from tagmill.text.entries import SKIN_COLOURS
from tagmill.text.reading import TagReader
from tagmill.text.user_lists import is_listed
from tagmill.text.vocabulary import TagLabels

_TEXTS = pa.list_(pa.string())


class AnimalWord(IntEnum):
    """How a tag holds a name of an animal that is also said of people."""

    NONE = 0
    ALONE = 1  # fox, foxesofinstagram
    WITH_OTHERS = 2  # fitchick


@dataclass(frozen=True)
class Catalogue:
    """A *reading* is a pair of a tag and a label that it gives, numbered in the order of `of_tag.ids`.

    The tags' labels come first in `names`, then those that are only implied, then the user's classes.
    A stored labeller appends the labels of unseen tags after those.
    """

    tags: pa.Array
    names: pa.Array
    first_class: int
    of_tag: Bags  # the lemma of each reading
    shown: np.ndarray  # by reading: the label that it goes by, which is its lemma or a class
    is_piece: np.ndarray  # by reading: whether the lemma was cut from a longer run of words
    implies: Bags  # by lemma: the broader labels and the classes that follow from it
    excludes: Bags  # by tag: the classes that it rules out
    is_sensitive: np.ndarray  # by label
    is_unambiguous: np.ndarray  # by label: what it implies needs no support from the corpus or the post
    is_animal_word: np.ndarray  # by label: it is also said of people
    animal_words: np.ndarray  # by tag: an AnimalWord
    means_person: np.ndarray  # by reading: an animal word, or its colour, that this corpus says of people
    cues: Cues
    usage: Usage
    parents: Bags  # by class, counted from `first_class`: all that are above it in the taxonomy

    @property
    def has_classes(self) -> bool:
        return len(self.parents) > 0

    @property
    def classes(self) -> pa.Array:
        return self.names[self.first_class : self.first_class + len(self.parents)]

    def is_class(self, labels: np.ndarray) -> np.ndarray:
        return (labels >= self.first_class) & (labels < self.first_class + len(self.parents))

    @staticmethod
    def of(vocabulary: pa.Table, naming: Naming) -> Catalogue:
        """`vocabulary` is in id order."""
        tags, labels = vocabulary["tag"].combine_chunks(), TagLabels.of(vocabulary)
        names, implies = _add_implied(labels.names, naming.reader)
        is_piece = _are_pieces(vocabulary, labels)
        excludes = Bags.of_pairs([], [], len(tags))
        is_sensitive = np.zeros(len(names), bool)
        is_sensitive[labels.of_tag.ids[is_listed(vocabulary["kind"], [SENSITIVE])[labels.of_tag.rows]]] = True
        plain = Catalogue(
            tags,
            names,
            len(names),
            labels.of_tag,
            labels.of_tag.ids,
            is_piece,
            implies,
            excludes,
            is_sensitive,
            is_listed(names, list(stated_kinds())),
            np.asarray(pc.is_in(names, naming.reader.lexicon.animal_words)),
            _animal_words(vocabulary, naming.reader),
            np.zeros(len(is_piece), bool),
            Cues.of(vocabulary, labels.of_tag, names, is_piece, naming.reader),
            Usage.unknown(len(is_piece)),
            Bags.of_pairs([], [], 0),
        )
        return plain._with_classes(naming, vocabulary) if naming.classes else plain

    def readings(self, tag_ids: Bags) -> tuple[np.ndarray, np.ndarray]:
        """Each reading of these tags, and the place in `tag_ids.ids` of the tag that it is of."""
        places, readings = self.of_tag.spread_out(tag_ids.ids)
        return readings, places

    def senses(self, tag_ids: Bags) -> Senses:
        """For each of `readings(tag_ids)`, whether its post bears out its sense."""
        return disambiguate(tag_ids, self.cues, self.usage)

    def broadened(self) -> Bags:
        """By label: itself and all that it implies."""
        own = np.arange(len(self.names))
        return Bags.of_pairs(np.append(own, self.implies.rows), np.append(own, self.implies.ids), len(own))

    def own_classes(self) -> Bags:
        """By lemma: the classes that the user gave it."""
        is_class = self.shown >= self.first_class
        return Bags.of_pairs(self.of_tag.ids[is_class], self.shown[is_class], len(self.names))

    def unmatched_classes(self) -> list[str]:
        """The classes that no tag gives or implies."""
        classes = self.classes
        given = self.classes_of_tags().ids if self.has_classes else np.empty(0, int)
        return classes.take(np.setdiff1d(np.arange(len(classes)), given)).to_pylist()

    def classes_of_tags(self) -> Bags:
        """By tag: the classes that it gives or implies, and their parents, counted from `first_class`."""
        shown = Bags(self.of_tag.offsets, self.shown.astype(np.int32))
        labels = _union(shown, self.of_tag.translate(self.implies), len(self.tags))
        classes = labels.restrict(np.arange(self.first_class, len(self.names)))
        return _union(classes, classes.translate(self.parents), len(self.tags))

    def _with_classes(self, naming: Naming, vocabulary: pa.Table) -> Catalogue:
        first, tag = self.first_class, self.of_tag.rows
        names = pa.concat_arrays([self.names, pa.array([wanted.label for wanted in naming.classes])])
        barred = naming.spellings(list(map(naming.exclusions, naming.classes)), vocabulary)
        class_of, broadened = _find(self.names, naming.members, first), self.broadened()

        # A lemma that gives classes is shown as each of them.
        reading, places = class_of.spread_out(self.of_tag.ids)
        others = np.flatnonzero(class_of.sizes[self.of_tag.ids] == 0)
        shown = np.append(class_of.ids[places], self.of_tag.ids[others])
        reading = np.append(reading, others)
        # A tag that spells a class gives it whole, whatever its words are: bluecar for Blue car.
        phrases = [[wanted.label, *wanted.aliases] for wanted in naming.classes]
        spelled = _find(self.tags, naming.spellings(phrases, vocabulary), first)
        tag, shown = np.append(spelled.rows, tag[reading]), np.append(spelled.ids, shown)
        is_piece = np.append(np.zeros(len(spelled.ids), bool), self.is_piece[reading])
        lemma = np.append(spelled.ids, self.of_tag.ids[reading])
        keys = pair_keys(tag, shown)
        order = np.lexsort((lemma, is_piece, keys))
        order = order[np.unique(keys[order], return_index=True)[1]]

        classes = broadened.translate(class_of)
        by_lemma = self.of_tag.translate(broadened).translate(_find(self.names, barred, first))
        of_tag = Bags.of_sizes(np.bincount(tag[order], minlength=len(self.tags)), lemma[order])
        cues = Cues.of(vocabulary, of_tag, names, is_piece[order], naming.reader)
        kinds = naming.reader.read(names[first:])["kind"]
        if is_listed(kinds, ["place"]).any():  # beside France and Japan, the class Turkey is the country
            cues = cues.as_places(shown[order] >= first)
        return Catalogue(
            self.tags,
            names,
            first,
            of_tag,
            shown[order],
            is_piece[order],
            _union(self.implies, classes, len(names)),
            _union(by_lemma, _find(self.tags, barred, first), len(self.tags)),
            np.append(self.is_sensitive, is_listed(kinds, [SENSITIVE])),
            np.pad(self.is_unambiguous, (0, len(naming.classes))),
            np.pad(self.is_animal_word, (0, len(naming.classes))),
            self.animal_words,
            np.zeros(len(order), bool),
            cues,
            Usage.unknown(len(order)),
            Bags.from_text(pa.array([each.parents for each in naming.classes], _TEXTS), names[first:]),
        )


def _add_implied(names: pa.Array, reader: TagReader) -> tuple[pa.Array, Bags]:
    rows = np.flatnonzero(list_sizes(reader.lexicon.labels_of(names, "implied")))
    broader = pa.array(map(reader.implied, names.take(rows).to_pylist()), _TEXTS)
    found = pc.unique(broader.flatten())
    known = names.filter(pc.is_in(names, found))
    names = pa.concat_arrays([names, found.filter(pc.invert(pc.is_in(found, known))).sort()])
    implied = Bags.from_text(broader, names)
    return names, Bags.of_pairs(rows[implied.rows], implied.ids, len(names))


def _are_pieces(vocabulary: pa.Table, labels: TagLabels) -> np.ndarray:
    """Words that the owner parted with spaces are not guessed at, and neither is a tag that stands whole."""
    tags, tag = vocabulary["tag"], labels.of_tag.rows
    label_words = pc.count_substring_regex(labels.names, "[ -]").to_numpy() + 1
    is_cut = list_sizes(in_english(vocabulary))[tag] > label_words[labels.of_tag.ids]
    is_whole = pc.equal(tags.take(tag), labels.names.take(labels.of_tag.ids)).to_numpy()
    return is_cut & ~is_whole & ~pc.match_substring(tags, " ").to_numpy()[tag]


def _animal_words(vocabulary: pa.Table, reader: TagReader) -> np.ndarray:
    words = in_english(vocabulary)
    tag, spelled = pc.list_parent_indices(words).to_numpy(), words.flatten()
    found = np.unique(tag[np.asarray(pc.is_in(spelled, reader.lexicon.animal_words))])
    theirs = words.take(found)
    # A colour that no skin has is the animal's: bluewolf.
    colours = frozenset(listed_lines("seen")[0]).difference(SKIN_COLOURS)
    is_padding = is_listed(theirs.flatten(), colours.union(*map(listed, PADDING)))
    telling = np.bincount(pc.list_parent_indices(theirs).to_numpy(), ~is_padding, len(found))
    kinds = np.zeros(len(words), np.uint8)
    kinds[found] = np.where(telling > 1, AnimalWord.WITH_OTHERS, AnimalWord.ALONE)
    return kinds


def _find(names: pa.Array, groups: Sequence[set[str]], first_id: int) -> Bags:
    """For each name, the ids of the groups that hold it."""
    members = Bags.from_text(pa.array(map(sorted, groups), _TEXTS), names)
    members = members.keep(members.ids >= 0)
    return Bags.of_pairs(members.ids, first_id + members.rows, len(names))


def _union(left: Bags, right: Bags, count: int) -> Bags:
    return Bags.of_pairs(np.append(left.rows, right.rows), np.append(left.ids, right.ids), count)
