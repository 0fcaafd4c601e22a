"""The other ways in which a word of another language is written in tags."""

import gzip
import re
import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import islice, product

import msgpack
from wordfreq.util import data_path

from tagmill.text.languages import LATIN_SCRIPT

MOST_SPELLINGS = 8
# Plurals and the commonest cases, as ending>ending.
ENDINGS = {
    "es": ">s >es z>ces ón>ones ín>ines án>anes",
    "pt": ">s r>res z>zes ão>ões ão>ães m>ns al>ais el>éis ol>óis",
    "fr": ">s u>ux al>aux",
    "de": ">e >en e>en l>ln r>rn >s",
    "it": "o>i a>e e>i io>i co>chi go>ghi ca>che ga>ghe",
    "ru": ">ы >и >а >е >ом >ов а>ы а>и а>у а>е а>ой я>и я>ю ь>и ь>я о>а е>я ы>ов ы>ах",
    "tr": ">lar >ler >ları >leri >sı >si >su >ı >i >u >ü k>ğı k>ği >da >de >ım >im",
    "id": ">nya >ku",
    "ar": "ة>ات >ات",
    "hi": "ा>े >ों ी>ियां ी>ियाँ",
}
RESPELLINGS: dict[str, Sequence[Mapping[int, str | int | None]]] = {
    "de": [str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss"}), str.maketrans({"ß": "ss"})],
    "fr": [str.maketrans({"œ": "oe"})],
    "tr": [str.maketrans("ı", "i")],  # what lower-casing makes of a capital I
    "ru": [str.maketrans("ё", "е")],
    "ar": [str.maketrans("أإآ", "ااا"), str.maketrans("أإآة", "اااه")],
    "hi": [str.maketrans({"़": None}), str.maketrans({"़": None, "ँ": "ं"})],
}
_WITHOUT_ACCENTS = str.maketrans(
    {"ı": "i", "ß": "ss", "œ": "oe"} | dict.fromkeys(map(chr, range(0x300, 0x370)))
)


def inflections(word: str, language: str) -> list[str]:
    """Forms that the word may have. Many are no word, or another: the caller checks their frequency."""
    if language == "ar" and not word.startswith("ال"):
        return [f"ال{word}", *_with_endings(word, language)]
    return _with_endings(word, language) if len(word) > 2 else []


def respellings(word: str, language: str) -> list[str]:
    """The word without its accents, or in traditional characters."""
    if language == "zh":
        choices = ([letter, *_traditional().get(letter, ())] for letter in word)
        return list(map("".join, islice(product(*choices), 1, MOST_SPELLINGS)))
    if word.isascii():
        return []
    found = [word.translate(table) for table in RESPELLINGS.get(language, ())]
    if language in LATIN_SCRIPT:
        found.append(unicodedata.normalize("NFD", word).translate(_WITHOUT_ACCENTS))
    return [other for other in found if other != word]


def language_of_script(name: str) -> list[str]:
    scripts = {"ru": "а-яё", "ar": "ء-ي", "hi": "ऀ-ॿ", "ja": "ぁ-ー一-鿿", "ko": "가-힣", "zh": "一-鿿"}
    return [language for language, letters in scripts.items() if re.fullmatch(f"[{letters} -]+", name)]


def _with_endings(word: str, language: str) -> list[str]:
    rules = (rule.split(">") for rule in ENDINGS.get(language, "").split())
    return [word.removesuffix(old) + new for old, new in rules if word.endswith(old)]


@cache
def _traditional() -> dict[str, list[str]]:
    with gzip.open(data_path("_chinese_mapping.msgpack.gz")) as file:
        simplified = msgpack.load(file, strict_map_key=False)
    forms = defaultdict(list)
    for code, letter in sorted(simplified.items()):
        if 0x4E00 <= code <= 0x9FFF:
            forms[letter].append(chr(code))
    return forms
