"""Writes the files in translations/ from the Open Multilingual Wordnet and CLDR. Only maintainers run it.

    python -m tagmill.text.lexicon_builder.compile_translations NLTK_DATA CLDR_COMMON

NLTK_DATA holds the corpora wordnet, omw-1.4 and extended_omw. CLDR_COMMON is the folder common/ of CLDR.
docs/languages.md says where to get them. The result does not depend on the files that it replaces.
"""

import re
import sys
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
import regex
import wordfreq

from tagmill.text.entries import VISIBLE, key_of
from tagmill.text.lexicon import load_lexicon
from tagmill.text.lexicon_builder.sources import read_zipfs
from tagmill.text.reading import TagReader

ISO_3 = {"es": "spa", "pt": "por", "fr": "fra", "de": "deu", "it": "ita", "ru": "rus", "tr": "tur"}
ISO_3 |= {"id": "ind", "ar": "arb", "hi": "hin", "ja": "jpn", "ko": "kor", "zh": "cmn"}
# The French wordnet is left out for its licence.
WORDNETS = {"es": "mcr", "pt": "por", "it": "ita", "id": "msa", "ar": "arb", "ja": "jpn", "zh": "cow"}
WIKTIONARY_WEIGHT = 3  # people wrote its links, and programs many of the wordnets'
SURE = 0.75  # the share of a word's senses, by weight, that must give one label
# A word that is this much commoner than its translation, in Zipf values, mostly means something else.
COMMONER = 0.8
RAREST = 2.0  # rarer English is mostly the Latin of genera and diseases
EVERYDAY = 3.5  # what cannot be seen is kept only if its word is this common
# Pictures, but for the signs of the zodiac and of music.
PICTURE = regex.compile(r"(?![♈-♓♩-♯])(?=\p{Emoji})[\u2600-\U0001FFFF]")
TERMS = {
    "words": "the Open Multilingual Wordnet, Wiktionary and CLDR: CC BY-SA 4.0",
    "emoji": "CLDR: Unicode licence",
}


def main(nltk_data: Path, cldr: Path) -> None:
    corpora, reader = nltk_data / "corpora", TagReader(load_lexicon(), translates=False)
    names, uses = _name_synsets(corpora / "wordnet")
    countries = _territories(cldr, "en")
    meanings = _read_english(reader, {*names.values(), *countries.values()})
    for language in ISO_3:
        zipfs, found = read_zipfs(language, "small"), {}
        for word, senses in _read_senses(corpora, language).items():
            if english := _translate(senses, names, uses, meanings):
                zipf, is_telling = zipfs.get(word.casefold(), 0), meanings[english][1]
                english_zipf = wordfreq.zipf_frequency(english, "en")
                is_plausible = english_zipf >= RAREST and zipf <= english_zipf + COMMONER
                if is_plausible and (is_telling or zipf >= EVERYDAY):
                    found[word] = english
        named = _territories(cldr, language).items()
        found |= {name: countries[code] for code, name in named if countries.get(code) in meanings}
        _write(language, found, TERMS["words"])
    flags = {"".join(chr(0x1F1A5 + ord(letter)) for letter in code): name for code, name in countries.items()}
    _write("emoji", dict(_emoji(cldr, reader)) | flags, TERMS["emoji"])


def _name_synsets(wordnet: Path) -> tuple[dict[str, str], Counter[str]]:
    """For each noun synset, the commonest word whose first sense it is; and each synset's uses in SemCor."""
    uses: Counter[str] = Counter()
    first: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for line in (wordnet / "index.sense").read_text().splitlines():
        key, offset, rank, count = line.split()
        lemma, part = key.partition("%")[0].replace("_", " "), "nvara"[int(key.partition("%")[2][0]) - 1]
        uses[f"{offset}-{part}"] += int(count)
        if part == "n" and rank == "1" and len(lemma) > 2:
            first[f"{offset}-n"].append((int(count), lemma))
    names = {}
    for line in (wordnet / "data.noun").read_text().splitlines():
        if (synset := f"{line[:8]}-n") in first:
            # Its first word, unless SemCor uses another more. A lesser name is too often slang.
            leading = line.split()[4].lower().replace("_", " ")
            most, lemma = max(first[synset], key=lambda pair: (pair[0], pair[1] == leading))
            if most or lemma == leading:
                names[synset] = lemma
    return names, uses


def _read_english(reader: TagReader, phrases: Iterable[str]) -> dict[str, tuple[str, bool]]:
    """For each phrase that is one label or a place: that, and whether it is visible, a place or sensitive."""
    listed, meanings = sorted(phrases), {}
    for phrase, row in zip(listed, reader.read(pa.array(listed)).to_pylist(), strict=True):
        label, visibility = row["labels"][0], row["visibility"]
        if row["kind"] == "place":
            meanings[phrase] = phrase, True
        elif visibility is not None and len(row["labels"]) == 1 and label.count(" ") >= phrase.count(" "):
            meanings[phrase] = label, visibility >= VISIBLE or row["kind"] == "sensitive"
    return meanings


def _read_senses(corpora: Path, language: str) -> dict[str, Counter[str]]:
    code = ISO_3[language]
    files = {corpora / "extended_omw" / "wikt" / f"wn-wikt-{code}.tab": WIKTIONARY_WEIGHT}
    if language in WORDNETS:
        files[corpora / "omw-1.4" / WORDNETS[language] / f"wn-data-{code}.tab"] = 1
    senses: dict[str, Counter[str]] = defaultdict(Counter)
    for file, weight in files.items():
        rows = (line.split("\t") for line in file.read_text("utf-8").splitlines())
        links = {(_tidy(row[2]), row[0]) for row in rows if row[1:2] in (["lemma"], [f"{code}:lemma"])}
        for word, synset in sorted(links):
            if len(key_of(word)) > 1 and re.fullmatch(r"[^\d,:;()#+/.]{2,24}", word):
                senses[word][synset] += weight
    return senses


def _tidy(word: str) -> str:
    """Without the marks that only dictionaries write: Russian stress and Arabic vowels."""
    word = unicodedata.normalize("NFKC", word.replace("İ", "i").replace("_", " ")).lower()
    return re.sub("[\u0301\u064b-\u0652\u0640]", "", word).strip()


def _translate(
    senses: Counter[str], names: dict[str, str], uses: Counter[str], meanings: dict[str, tuple[str, bool]]
) -> str | None:
    weights = {synset: weight * (1 + uses[synset]) ** 0.25 for synset, weight in senses.items()}
    best = max(weights, key=weights.__getitem__)
    if names.get(best) not in meanings or (senses[best] < WIKTIONARY_WEIGHT and len(senses) > 1):
        return None
    label = meanings[names[best]]
    agreeing = sum(
        weight for synset, weight in weights.items() if meanings.get(names.get(synset, "")) == label
    )
    return names[best] if agreeing >= SURE * sum(weights.values()) else None


def _territories(cldr: Path, language: str) -> dict[str, str]:
    territories = ElementTree.parse(cldr / "main" / f"{language}.xml").iterfind(".//territories/territory")
    named = {each.attrib["type"]: _tidy(each.text or "") for each in territories if "alt" not in each.attrib}
    is_country = re.compile("(?!ZZ|QO|X[AB]|E[UZ]|UN)[A-Z]{2}").fullmatch
    return {code: name for code, name in named.items() if is_country(code) and not re.search("[,(]", name)}


def _emoji(cldr: Path, reader: TagReader) -> Iterator[tuple[str, str]]:
    """Those whose whole name is one thing to be seen. Its last word would mislead: a rice ball is no ball."""
    spoken = ElementTree.parse(cldr / "annotations" / "en.xml").iterfind(".//annotation[@type='tts']")
    for sign, name in ((each.attrib["cp"], (each.text or "").lower()) for each in spoken):
        animal = name.removesuffix(" face")
        if PICTURE.fullmatch(sign):
            if "animal" in reader.implied(reader.label_of(animal)) and " " not in animal:
                yield sign, animal
            elif _read_english(reader, [name]).get(name, ("", False))[1]:
                yield sign, name


def _write(name: str, translations: dict[str, str], terms: str) -> None:
    words = defaultdict(list)
    for word, english in sorted(translations.items()):
        if word != english:
            words[english].append(word)
    lines = [f"# Made by compile_translations.py from {terms}. See NOTICE.txt."]
    lines += [f"{english}: {', '.join(words[english])}" for english in sorted(words)]
    (Path(__file__).parents[1] / "translations" / f"{name}.txt").write_text("\n".join(lines) + "\n", "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
