"""What counts as a hashtag in a caption, and when two spellings are the same tag."""

import unicodedata

import regex

_HASHTAG = regex.compile(
    r"""
    (?: [\#＃]? https?:// | \bwww\. | \.[a-z]{2,6}/ ) [!-~]+  # an address: its fragment is no tag
    | &\# (?: [0-9]+ | x[0-9a-f]+ ) ;                 # an HTML entity
    | [\#＃] (
        [\p{L}\p{Nd}_]                                # no mark comes first, which rules out the keycap emoji
        (?: [\p{L}\p{Nd}_] | (?![\ufe00-\ufe0f\u20e3]) \p{M}
          | [\u200c\u200d・·\u05be\u05f4] (?=\p{L})   # signs that some scripts write inside a word,
          | [～〜] (?=\p{Katakana}) | [\u0f0b\u05f3〃]  # and at its end
        )*+
    )
    """,
    regex.VERBOSE | regex.IGNORECASE,
)
DOTTED_I = "i\u0307"  # what lower-casing makes of the Turkish İ, whose small letter is a plain i


def normalise(tag: str, keep_dot: bool = False) -> str:
    """The form in which tags are compared: NFKC, lower case, no leading #, single spaces.

    Format version 1 kept the dot of İ, and made ids of such tags.
    """
    lowered = unicodedata.normalize("NFKC", tag).lower()
    while DOTTED_I in lowered and not keep_dot:
        lowered = lowered.replace(DOTTED_I, "i")
    # Lowering can make a pair that composes, as J with a caron does.
    return " ".join(unicodedata.normalize("NFKC", lowered).split()).lstrip("# ")


def typed_hashtags(text: str) -> list[str]:
    """Every hashtag as it was typed, without its sign. None spans white space, so words can be read apart."""
    return [tag for tag in _HASHTAG.findall(text) if any(map(str.isalpha, tag))]


def hashtags(text: str) -> list[str]:
    """A caption's distinct tags, in their order."""
    return list(dict.fromkeys(map(normalise, typed_hashtags(text))))
