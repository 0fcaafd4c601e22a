"""What is learnt from a corpus's tags: words that the lexicon lacks, and the usual language."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.text.entries import Role
from tagmill.text.languages import ENGLISH
from tagmill.text.pieces import Pieces
from tagmill.text.strings import SMALL_LETTERS
from tagmill.text.trie import UNKNOWN

# The long tail adds little and would take most of the time.
MOST_TAGS = 60_000
OWNERS_OF_A_WORD = 3
WORD_SIZES = range(4, 13)


@dataclass(frozen=True)
class CorpusWords:
    new_words: frozenset[str] = frozenset()
    language: int = ENGLISH  # of most of its tags; a false friend with no post to go by is read in it


def widely_used(tags: pa.StringArray, owners: np.ndarray) -> tuple[pa.StringArray, np.ndarray]:
    """The tags with the most owners. Ties go by tag, so the order of the vocabulary does not matter."""
    table = pa.table({"tag": tags, "owners": owners})
    top = table.take(pc.select_k_unstable(table, MOST_TAGS, [("owners", "descending"), ("tag", "ascending")]))
    return top["tag"].combine_chunks(), top["owners"].to_numpy()


def new_words(words: Pieces, terms: Pieces, roles: np.ndarray, owners: np.ndarray) -> frozenset[str]:
    """The tags that several owners use and that split only into short non-words.

    A popular tag that splits well (dogsofinstagram) must not become a word. Nor do known words get cheaper
    for being popular: they would be cut out of others as often as they would be found.
    """
    is_word, is_short = roles[terms.entries] >= Role.WORD, terms.strings.sizes <= 3
    is_fragments = terms.any(~is_word & is_short) & ~terms.any(is_word & ~is_short)
    is_plain = words.tags.tally(~SMALL_LETTERS[words.strings.text]) == 0
    is_new = (is_fragments | ~words.any(words.entries != UNKNOWN)) & is_plain
    new = np.flatnonzero(is_new & (owners >= OWNERS_OF_A_WORD) & np.isin(words.tags.sizes, WORD_SIZES))
    return frozenset(words.tags.to_arrow().take(new).to_pylist())
