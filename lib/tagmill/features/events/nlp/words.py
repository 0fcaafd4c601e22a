"""Cleaning and tokenising messages, a whole Arrow column at a time and without Spark."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.text.hashtags import normalise

IN_WORD = r"\p{L}\p{M}\p{N}_"  # as Java and RE2 both spell it
ADDRESS = r"(?i:https?://|www\.)[^\s\pZ<>\"]+"
LONGEST_TEXT = 2_000  # characters read of a message or a paragraph
RARE_ZIPF, COMMONEST_ZIPF = 4.0, 7.0  # ten uses in a million words, and one in a hundred

# Addresses, a repost's mark, people's handles and e-mail addresses, and emoji's invisible marks.
_NO_LANGUAGE = rf"{ADDRESS}|^RT\b|[\w.+-]*@\w+(?:[.@]\w+)*:?|&(?:amp|lt|gt);|[\x{{fe0f}}\x{{20e3}}\x00]"
_NEGATED = r"(?i)\b[a-z]+n['’]t\b"  # or "didn't" would leave the word "didn"


def plain(texts: pa.Array) -> pa.Array:
    """The texts without addresses, handles and repost marks, so a message and its reposts are equal."""
    texts = pc.utf8_slice_codeunits(texts.fill_null(""), 0, LONGEST_TEXT)
    texts = pc.replace_substring_regex(pc.replace_substring_regex(texts, _NO_LANGUAGE, " "), _NEGATED, "not")
    return pc.binary_join(pc.utf8_split_whitespace(pc.utf8_trim_whitespace(texts)), " ")


def have_language(texts: pa.Array) -> np.ndarray:
    """Whether each plain text says more than its hashtags."""
    return pc.match_substring_regex(texts, r"(?:^| )[^# ]*\pL\pL").to_numpy(zero_copy_only=False)


def quoted(text: str | None, tags: list[str] | None) -> str:
    """A post as it is shown: its text or, where it has none, its tags."""
    return (text or " ".join(f"#{tag}" for tag in tags or []))[:LONGEST_TEXT]


def split_words(texts: pa.Array) -> pa.ListArray:
    """The words of plain texts, where the pipeline's tokeniser parts them, and some empty strings."""
    # Most pieces between spaces recur, so the slow pattern sees each only once.
    pieces = pc.split_pattern(texts, " ")
    coded = pieces.flatten().dictionary_encode()
    words = pc.split_pattern_regex(coded.dictionary, f"[^{IN_WORD}]+").take(coded.indices)
    return pa.ListArray.from_arrays(words.offsets.take(pieces.offsets), words.flatten())


def as_tags(words: pa.Array) -> pa.Array:
    """Each word or tag as a hashtag would spell it."""
    special = pc.invert(pc.string_is_ascii(words))
    normal = pa.array(map(normalise, words.filter(special).to_pylist()), pa.string())
    return pc.replace_substring(pc.replace_with_mask(pc.ascii_lower(words), special, normal), " ", "")


def rarity(word: str) -> float:
    """1 for a word that English seldom uses, and near 0 for its commonest."""
    from wordfreq import zipf_frequency

    return min(1, max(0.05, (COMMONEST_ZIPF - zipf_frequency(word, "en")) / (COMMONEST_ZIPF - RARE_ZIPF)))
