"""An event's title: the sentence of its messages with the best hybrid TF-IDF (Sharifi et al. 2013)."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import list_sizes
from tagmill.features.events.message_scores import best
from tagmill.features.events.nlp.messages import Messages, Names, Terms
from tagmill.features.events.nlp.words import IN_WORD, have_language, split_words

TITLE_MESSAGES = 2_000  # the most shared
LEAST_WORDS = 11  # a shorter sentence's weight is divided by this many, so that a fragment does not win

# A full stop after a capital and at most one more letter is mostly that of U.S., St. or Mr.
_SENTENCE_END = r"([!?…]|(?:\p{Ll}\p{Ll}|\pN|\pL{3})\.+) "


def find_title(messages: Messages, event_counts: np.ndarray) -> str | None:
    """Each distinct message counts once. Those that are much shared in more events than others are spam."""
    worded = np.flatnonzero(messages.has_language)[:TITLE_MESSAGES]
    if not len(worded):
        return None
    texts = messages.texts.take(worded[event_counts[worded] == event_counts[worded].min()])
    sentences = pc.split_pattern(pc.replace_substring_regex(texts, _SENTENCE_END, "\\1\n"), "\n").flatten()
    weights = sentence_weights(sentences)
    is_prose = have_language(sentences)
    return sentences[int(best(np.where(is_prose, weights, -1), 1)[0])].as_py()


def sentence_weights(sentences: pa.Array) -> np.ndarray:
    """Σ tf × log₂(idf) over a sentence's words, divided by their number or by LEAST_WORDS.

    tf is a word's share of all the words, and idf is sentences / sentences with it. Stop words weigh 0.
    """
    no_tags = pa.repeat(pa.scalar([], pa.list_(pa.string())), len(sentences))
    counts = Terms.of(split_words(sentences), no_tags, Names.of([])).counts
    spaced = pc.replace_substring_regex(sentences, f"(?:^| )[^{IN_WORD}]+(?: |$)", " ")  # a dash is no word
    sizes = list_sizes(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(spaced)))
    weights = counts.sum(0) / sizes.sum() * np.log2(len(sentences) / counts.astype(bool).sum(0))
    return counts @ weights / np.maximum(sizes, LEAST_WORDS)
