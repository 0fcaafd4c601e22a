"""What is known about each word or phrase, as columns."""

from enum import IntEnum
from typing import NamedTuple
from unicodedata import category

import numpy as np

NO_LABEL = -1
VISIBLE = 0.5
SKIN_COLOURS = ("black", "white", "brown")


class Role(IntEnum):
    """What a word or phrase does in a tag."""

    UNKNOWN = 0  # in no list, or only in a list of word frequencies
    FOREIGN = 1
    NAME = 2
    FRAGMENT = 3  # a dictionary word so short and rare that inside a tag it is mostly an accident
    WORD = 4
    CHOSEN = 5  # from the user's lists
    STOP = 6
    FILLER = 7  # means something alone, but nothing beside another word: doglover, beachlife
    PLATFORM = 8  # bait, unless the tag also names something to be seen: instagood, instadog
    BAIT = 9
    CAMERA = 10
    PLACE = 11
    DATE = 12
    SENSITIVE = 13  # only of whole tags: a word has a Trait instead


class Trait(IntEnum):
    """What about a label decides whether it, or the word beside it, may be cut out of a tag."""

    NONE = 0
    SENSITIVE = 1  # sex, sexual orientation, ethnicity, religion, health, or a slur
    PERSON = 2
    SKIN_COLOUR = 3
    NEGATES_NEXT = 4  # nomeat
    NEGATES_PREVIOUS = 5  # childfree
    SENSITIVE_IN_ENGLISH = 6  # and an everyday word of another language: blancoynegro


class Entries(NamedTuple):
    """One row per key of a trie. Keys are lower case, without spaces or punctuation."""

    size: np.ndarray  # of the key, in bytes
    zipf: np.ndarray  # log10 of uses in a billion words; 0 for what is only ever written as several words
    role: np.ndarray
    label: np.ndarray
    is_phrase: np.ndarray


def key_of(phrase: str) -> str:
    """A lower-case phrase as a hashtag would spell it."""
    return phrase if phrase.isalnum() else "".join(sign for sign in phrase if _is_in_word(sign))


def _is_in_word(sign: str) -> bool:
    """The test that `pieces.SIGN` makes of whole arrays."""
    return (category(sign)[0] in "LMN" or sign == "\u200c") and sign not in "\ufe0f\u20e3"
