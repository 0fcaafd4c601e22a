"""Sense support: a word means what it seems to if other tags of its posts give the same label.

#instadog goes with #dog, and #wolfgangpuck never with #wolf. A turkey that never goes with any other
bird is the country.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, pair_keys
from tagmill.features.labels.catalogue import AnimalWord, Catalogue
from tagmill.features.labels.disambiguation import Usage, count_usage
from tagmill.spark.batches import Batches, sum_with, whole_partitions
from tagmill.text.entries import SKIN_COLOURS
from tagmill.text.user_lists import is_listed

ENOUGH = 0.15  # a word that is supported on this share of its posts is meant, however much owners repeat
OTHER_SENSE = 0.25  # of the usual support, below which a word is taken in another sense than WordNet's
# The eleven basic colour terms of English, and the two metals.
COLOURS = "black white red green yellow blue brown purple pink orange gray grey golden silver"
ABOUT_ANIMALS = ("wildlife", "nature", "pet", "zoo", "farm", "safari")


def measure_support(sample: Batches, catalogue: Catalogue) -> np.ndarray:
    """By reading: posts where a plain tag says the same, over how many are usual here; 1 for no sign."""
    size, wholes = len(catalogue.is_piece), whole_partitions(sample)
    uses, support = sum_with(wholes, _count_pieces, catalogue, lambda: np.zeros((2, size), int))
    # The mean of tags and not of uses, or one much used name would make no support look usual.
    usual = np.mean(support[uses > 0] / uses[uses > 0]) if uses.any() else 0
    return _with_colour_support(_share_of_usual(support, uses, usual), catalogue)


def drop_other_senses(sample: Batches, catalogue: Catalogue) -> Catalogue:
    """The catalogue with this corpus's usage, and without the implications that it does not bear out."""
    implies, wholes = catalogue.implies, whole_partitions(sample)
    uses, support = sum_with(wholes, _count_implied, catalogue, lambda: np.zeros((2, len(implies.ids)), int))
    # Nobody tags some broad labels, such as vehicle, so each has its own usual share.
    shares, sources = (np.bincount(implies.ids, each) for each in (support / np.maximum(uses, 1), uses > 0))
    usual = (shares / np.maximum(sources, 1))[implies.ids]
    is_borne_out = _share_of_usual(support, uses, usual) >= OTHER_SENSE
    is_stated = (
        catalogue.own_classes().holds(implies.rows, implies.ids) | catalogue.is_unambiguous[implies.rows]
    )
    means_person = find_said_of_people(catalogue, wholes)
    usage = Usage.of(
        sum_with(wholes, count_usage, catalogue.cues, lambda: np.zeros((4, len(means_person)), int))
    )
    return replace(
        catalogue, implies=implies.keep(is_borne_out | is_stated), means_person=means_person, usage=usage
    )


def find_said_of_people(catalogue: Catalogue, sample: Batches | None = None) -> np.ndarray:
    """By reading: whether it takes a word for a person to mean an animal, or that animal's colour.

    Cut from among other words (#fitchick), such a word must go with tags about animals. Alone (#fox), it is
    the animal unless it goes with people far more often than with those. With no sample, neither holds.
    """
    tag, lemma = catalogue.of_tag.rows, catalogue.of_tag.ids
    if not catalogue.animal_words.any():
        return np.zeros(len(tag), bool)
    is_animal = _are_kinds_of(catalogue, ["animal"]) | catalogue.is_animal_word
    about_animals = is_animal | is_listed(catalogue.names, ABOUT_ANIMALS)
    about_people = _are_kinds_of(catalogue, ["person"])
    is_doubtful = (catalogue.animal_words[tag] != AnimalWord.NONE) & is_animal[lemma]
    is_cut = is_doubtful & catalogue.is_piece & (catalogue.animal_words[tag] == AnimalWord.WITH_OTHERS)
    doubtful = np.flatnonzero(is_doubtful)
    signs = [_tags_with(catalogue, each) for each in (about_animals[lemma] & ~is_cut, about_people[lemma])]
    tags, places = np.unique(tag[doubtful], return_inverse=True)
    none = np.zeros((3, len(tags)), int)
    counts = none if sample is None else sum_with(sample, _count_signs, (tags, signs), lambda: none)
    uses, animals, people = counts[:, places]
    means_person = np.zeros(len(tag), bool)
    means_person[doubtful] = np.where(is_cut[doubtful], animals <= ENOUGH * uses, people > 2 * animals + 1)
    is_colour = is_listed(catalogue.names, SKIN_COLOURS)[lemma]
    return means_person | (is_colour & _tags_with(catalogue, means_person)[tag])


def _are_kinds_of(catalogue: Catalogue, names: Collection[str]) -> np.ndarray:
    """By label: whether it is or implies one of these."""
    found = is_listed(catalogue.names, names)
    found[catalogue.implies.rows[found[catalogue.implies.ids]]] = True
    return found


def _tags_with(catalogue: Catalogue, readings: np.ndarray) -> np.ndarray:
    """By tag: whether the mask holds any of its readings."""
    found = np.zeros(len(catalogue.tags), bool)
    found[catalogue.of_tag.rows[readings]] = True
    return found


def _count_signs(posts: pa.Table, model: tuple[np.ndarray, list[np.ndarray]]) -> np.ndarray:
    """For each of the sorted tags: its posts and, for each mask, those that have another tag in the mask."""
    tags, signs = model
    bags = Bags.from_arrow(posts["tag_ids"])
    uses = np.flatnonzero(np.isin(bags.ids, tags))
    post, tag = bags.rows[uses], bags.ids[uses]
    others = [np.bincount(bags.rows, sign[bags.ids], len(bags))[post] > sign[tag] for sign in signs]
    places = np.searchsorted(tags, tag)
    return np.stack(
        [np.bincount(each, minlength=len(tags)) for each in (places, *(places[o] for o in others))]
    )


def _with_colour_support(shares: np.ndarray, catalogue: Catalogue) -> np.ndarray:
    """Few tag a colour alone, so one gets the support of the noun beside it: #blackcat goes with #cat."""
    tag, colours = catalogue.of_tag.rows, pa.array(COLOURS.split())
    is_colour = pc.is_in(catalogue.names, colours).to_numpy(zero_copy_only=False)[catalogue.of_tag.ids]
    has_colour = _tags_with(catalogue, is_colour)
    coloured, best = np.flatnonzero(has_colour[tag] & ~is_colour), np.zeros(len(catalogue.tags))
    np.maximum.at(best, tag[coloured], shares[coloured])
    return np.where(is_colour, np.maximum(shares, best[tag]), shares)


def _share_of_usual(support: np.ndarray, uses: np.ndarray, usual: np.ndarray | float) -> np.ndarray:
    return (support + 1) / (np.minimum(usual, ENOUGH) * uses + 1)


def _count_implied(posts: pa.Table, catalogue: Catalogue) -> np.ndarray:
    """By implication: its posts, and those where another lemma is or implies the same."""
    lemmas = Bags.from_arrow(posts["tag_ids"]).translate(catalogue.of_tag.keep(~catalogue.is_piece))
    use, implications = catalogue.implies.spread_out(lemmas.ids)
    post, broader = lemmas.rows[use], catalogue.implies.ids[implications]
    _, pair, sources = np.unique(pair_keys(post, broader), return_inverse=True, return_counts=True)
    return _tally(implications, (sources[pair] > 1) | lemmas.holds(post, broader), len(catalogue.implies.ids))


def _tally(found: np.ndarray, is_supported: np.ndarray, size: int) -> np.ndarray:
    return np.stack([np.bincount(found, minlength=size), np.bincount(found[is_supported], minlength=size)])


def _count_pieces(posts: pa.Table, catalogue: Catalogue) -> np.ndarray:
    tag_ids = Bags.from_arrow(posts["tag_ids"])
    plain = catalogue.of_tag.keep(~catalogue.is_piece)
    said = tag_ids.translate(plain).translate(catalogue.broadened())
    readings, places = catalogue.readings(tag_ids)
    pieces = catalogue.is_piece[readings]
    readings, post = readings[pieces], tag_ids.rows[places[pieces]]
    is_supported = said.holds(post, catalogue.of_tag.ids[readings])
    return _tally(readings, is_supported, len(catalogue.is_piece))
