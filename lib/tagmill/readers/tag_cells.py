"""The tags in one cell of text, and which sign a file puts between them."""

import ast
import json
import re
import warnings

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.readers.rows import tag_words

# A comma is the likeliest to be part of a tag, so it comes last.
SEPARATORS = ("|", ";", "\n", ",")
_OTHER_FORMS = {";": "；؛", ",": "，、､،፣"}  # of the same signs, in other scripts
OTHER_SIGNS = "".join(_OTHER_FORMS.values())
MACHINE_TAG = r"^[A-Za-z]\w*:[A-Za-z]\w*="  # which programs add on Flickr, such as geo:lat=58.97
NO_TAG = rf"{MACHINE_TAG}|^[.…•·]+$"  # people put dots between a caption and its hashtags
IN_PARENTHESES = r"""^(?:c?\(['"].*\)|\(\)|set\(\)|character\(0\))$"""  # lists of Python and R
NOT_SEPARATED = rf"^(?:[#＃\[{{]|{IN_PARENTHESES})"  # hashtags and written-out lists show their own form
MORE_THAN_A_SIGN = r"""^'|["#＃]"""  # a separated cell that splitting alone does not read
_WORDS_A_TAG = 4
_STRAY = 10  # a sign is a slip where cells with only spaces are over this many times as common

# `literal_eval` warns of a cell's odd escapes under this name. `catch_warnings` is not safe in threads.
warnings.filterwarnings("ignore", module="<unknown>")


def usual_separator(cells: pa.Array) -> str | None:
    """The sign that these cells put between tags, or None for spaces.

    It decides whether a cell such as `new york` is one tag or two. Raises ValueError if they cannot tell.
    """
    cells = cells.filter(pc.invert(pc.match_substring_regex(cells, NOT_SEPARATED)))
    has = {sign: pc.match_substring_regex(cells, _any_form(sign)) for sign in SEPARATORS}
    having = {sign: pc.sum(has[sign], min_count=0).as_py() for sign in SEPARATORS}
    sign = max(SEPARATORS, key=having.__getitem__)
    only_spaces = pc.and_not(pc.match_substring(cells, " "), has[sign])
    spaced = cells.filter(only_spaces)
    if having[sign] >= max(1, len(spaced)):
        return sign
    signed = cells.filter(has[sign]).to_pylist()
    lists = [cell for cell in signed if could_be_tags(_split(cell, sign))]
    if lists and len(lists) * _STRAY >= len(spaced) and could_be_tags(spaced.to_pylist()):
        raise ValueError(
            f"{spaced[0].as_py()[:40]!r} can be one tag or several, as others have {sign!r} between tags. "
            f"Say which with --tag-separator {sign!r} or --tag-separator space."
        )
    return None


def stated_separator(stated: str) -> str | None:
    """What --tag-separator says, as `usual_separator` would."""
    return {"space": None, " ": None, r"\n": "\n", r"\t": "\t"}.get(stated, stated)


def split_cells(cells: pa.Array, sign: str) -> pa.Array:
    """Each cell's pieces, cut at the sign in any of its forms."""
    others = _OTHER_FORMS.get(sign)
    if others and pc.any(pc.match_substring_regex(cells, f"[{others}]")).as_py():
        return pc.split_pattern_regex(cells, _any_form(sign))
    return pc.split_pattern(cells, sign)


def _any_form(sign: str) -> str:
    return f"[{sign}{_OTHER_FORMS.get(sign, '')}]"


def _split(cell: str, sign: str) -> list[str]:
    return re.split(_any_form(sign), cell) if sign in _OTHER_FORMS else cell.split(sign)


def could_be_tags(pieces: list[str]) -> bool:
    return all(len(piece.split()) <= _WORDS_A_TAG for piece in pieces)


def listed_tags(cell: str) -> list[str | None] | None:
    """The tags of a trimmed cell, if it is a list as some program prints it."""
    if cell[0] + cell[-1] in ("[]", "{}"):
        return _listed(cell)
    if cell[-1] == ")" and re.match(IN_PARENTHESES, cell):
        return [] if cell == "character(0)" else _listed(f"[{cell[cell.index('(') + 1 : -1]}]")
    return None


def split_cell(cell: str, separator: str | None) -> list[str | None]:
    """The tags of a trimmed cell, as typed. Some may be empty."""
    if (listed := listed_tags(cell)) is not None:
        return listed
    if cell[0] in "#＃":
        return list(re.split(rf"[\s#＃,;|{OTHER_SIGNS}]+", cell))
    if separator:
        return _separated(cell, separator)
    for sign in SEPARATORS:
        pieces = _split(cell, sign)
        if len(pieces) > 1 and could_be_tags(pieces):
            return _separated(cell, sign)
    # Flickr puts quotes round a tag of several words.
    words = re.findall(rf'"([^"]*)"|([\w:]+="[^"]*"|[^\s,;|{OTHER_SIGNS}]+)', cell)
    return [tag for quoted, word in words for tag in ([quoted] if quoted else _at_hashtags(word))]


def _at_hashtags(piece: str) -> list[str]:
    """A hashtag starts another tag, even with no space before it. `c#` and `apollo #11` are one each."""
    return [piece] if "://" in piece else re.split(r"[#＃](?=[^\W\d])", piece)


def _separated(cell: str, sign: str) -> list[str | None]:
    """Quotes round a tag are no part of it, and a hashtag starts another."""
    pieces = _split(cell, sign)
    if re.search(MORE_THAN_A_SIGN, cell):
        pieces = [tag.strip() for piece in pieces for tag in _at_hashtags(piece)]
        pieces = [tag[1:-1] if tag[:1] + tag[-1:] in ('""', "''") else tag for tag in pieces]
    return list(pieces)


def _listed(cell: str) -> list[str | None]:
    """A list as JSON, Python, NumPy, Spark or PostgreSQL prints it."""
    if "," in cell or re.search(r"""['"]\s+['"]""", cell) is None:  # Python would join NumPy's ['a' 'b']
        for parse in (json.loads, ast.literal_eval):
            try:
                items = parse(cell)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
            if type(items) is list and all(type(item) in (str, dict) for item in items):
                return tag_words(items)
            break
    items = re.findall(r"""'([^']*)'|"([^"]*)"|([^,\s][^,]*)""", cell[1:-1])
    # Among quoted tags, a bare None is a gap.
    gaps = (
        ("None", "nan", "null", "NULL", "NA") if any(single or double for single, double, _ in items) else ()
    )
    return [single + double + bare for single, double, bare in items if bare.strip() not in gaps]
