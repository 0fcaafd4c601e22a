"""Tags that are words run together, and the tags that suggestions leave out as bait."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.text.builtin_lists import listed
from tagmill.text.lexicon import Lexicon, load_lexicon
from tagmill.text.user_lists import is_listed

SLOGAN_WORDS = 3
TELLING_LETTERS = 4  # shorter pieces turn up by chance in a word of another language


class RunTogether(NamedTuple):
    is_run: np.ndarray  # several words, or two of which one is about posting or pleading
    is_slogan: np.ndarray  # of those, the ones with such a word, or mostly in English


def find_run_together(tags: pa.Table, lexicon: Lexicon) -> RunTogether:
    """By row of a vocabulary."""
    words, marks = tags["words"].combine_chunks(), listed("bait") | listed("platform") | listed("filler")
    sizes, is_marked = pc.list_value_length(words).fill_null(0).to_numpy(), np.zeros(len(tags), bool)
    telling = [mark for mark in marks if len(mark) >= TELLING_LETTERS]
    tag, spelled = pc.list_parent_indices(words).to_numpy(), words.flatten()
    is_marked[tag[is_listed(spelled, telling)]] = True
    english = np.bincount(tag[np.asarray(pc.is_in(spelled, lexicon.english_words))], minlength=len(tags))
    # A lone Korean, Japanese or Chinese syllable is mostly a part of the word beside it.
    syllables = (np.asarray(pc.utf8_length(spelled)) == 1) & ~np.asarray(pc.string_is_ascii(spelled))
    sizes = sizes - np.bincount(tag[syllables], minlength=len(tags))
    is_run = (sizes + is_marked >= SLOGAN_WORDS) & ~pc.match_substring(tags["tag"], " ").to_numpy()
    return RunTogether(is_run, is_run & (is_marked | (2 * english > sizes)))


def list_bait(vocabulary: pa.Table, stophashtags: pa.Table) -> pa.Array:
    """Stophashtags, words that name bait, a camera or an app, and slogans that name nothing to be seen."""
    is_bait = is_listed(vocabulary["kind"], ["bait", "camera or app"])
    if len(vocabulary):
        is_unknown = pc.and_(vocabulary["kind"].is_null(), vocabulary["visibility"].is_null()).to_numpy()
        is_bait = is_bait | (is_unknown & find_run_together(vocabulary, load_lexicon()).is_slogan)
    stops = stophashtags["tag"].filter(stophashtags["is_stop"])
    return pa.concat_arrays([tags.combine_chunks() for tags in (vocabulary["tag"].filter(is_bait), stops)])
