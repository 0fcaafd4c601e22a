"""The lexicon's tables, from WordNet, word frequencies, ratings, a gazetteer and our own lists."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.text.builtin_lists import leaders
from tagmill.text.entries import NO_LABEL, SKIN_COLOURS, VISIBLE, Entries, Role, Trait
from tagmill.text.lexicon import pack
from tagmill.text.lexicon_builder.domains import build_domains
from tagmill.text.lexicon_builder.roles import FOREIGN_MARGIN, find_entries
from tagmill.text.lexicon_builder.senses import Meanings, dominant_synset
from tagmill.text.lexicon_builder.sensitive import find_animal_words, find_sensitive
from tagmill.text.lexicon_builder.sources import Sources, read_sources
from tagmill.text.lexicon_builder.translations import English, build_translations
from tagmill.text.misspellings import COMMON_ZIPF, misspelling_targets, skeletons
from tagmill.text.splitter import fit_letter_costs
from tagmill.text.strings import Strings
from tagmill.text.trie import entry_order, lay_out

STATED_TRAITS = {
    **dict.fromkeys(SKIN_COLOURS, Trait.SKIN_COLOUR),
    **dict.fromkeys(("no", "not", "non", "without", "anti"), Trait.NEGATES_NEXT),
    "free": Trait.NEGATES_PREVIOUS,
}


def build_tables(wordnet_jar: Path) -> dict[str, pa.Table]:
    sources = read_sources(wordnet_jar)
    sensitive = find_sensitive(sources.wordnet)
    by_key = find_entries(sources, sensitive)
    labels = _labels({entry.label for entry in by_key.values() if entry.label}, sources, sensitive)
    people = labels.filter(pc.equal(labels["trait"], Trait.PERSON.value))["name"].to_pylist()
    animals = find_animal_words(sources.wordnet).difference(people)  # a worker is seldom a bee
    label_ids = {label: row for row, label in enumerate(labels["name"].to_pylist())}
    keys = sorted(by_key, key=entry_order)
    role, zipf, label, is_phrase = zip(*map(by_key.__getitem__, keys), strict=True)
    entries = Entries(
        size=Strings.of(keys).sizes.astype(np.uint8),
        zipf=np.array(zipf, np.float32),
        role=np.array(role, np.uint8),
        label=np.array([label_ids.get(name, NO_LABEL) for name in label], np.int32),
        is_phrase=np.array(is_phrase),
    )
    is_everyday = (entries.role >= Role.WORD) & (entries.role <= Role.BAIT) & (entries.zipf >= COMMON_ZIPF)
    translations, false_friends = build_translations(English(sources, by_key, labels))
    return {
        "nodes": pa.table(lay_out(keys)),
        "entries": pa.table(entries._asdict()),
        "letters": pa.table({"cost": fit_letter_costs(Strings.of(sources.english))}),
        "labels": labels,
        "domains": build_domains(sources, by_key, labels),
        "spellings": misspelling_targets(keys, entries),
        "english_words": pa.table({"word": pa.array(keys).take(np.flatnonzero(is_everyday))}),
        "animal_words": pa.table({"word": [key for key in keys if by_key[key].label in animals]}),
        "false_friends": false_friends,
        "translations": pa.table({"packed": [pack(translations)]}),
    }


def _labels(lemmas: set[str], sources: Sources, sensitive: set[str]) -> pa.Table:
    """One row per label, the commonest first. `synonyms` is the first row that means the same."""
    meanings, stated = Meanings(sources), leaders("synonyms")
    leading = set(stated.values())
    names = sorted(lemmas, key=lambda name: (name not in leading, -sources.english.get(name, 0), name))
    rows = {name: row for row, name in enumerate(names)}
    visibility, implied, synonyms, traits = [], [], [], []
    usual_spelling: dict[tuple[str, str], str] = {}
    first_meaning: dict[str, int] = {}
    for name, skeleton in zip(names, skeletons(pa.array(names)).to_pylist(), strict=True):
        # Two spellings of one word (colour, color) have one first sense and one skeleton.
        senses = sources.wordnet.senses.get(name)
        spelled = (
            usual_spelling.setdefault((senses[0].synset, skeleton), name)
            if senses and len(name) > 3
            else name
        )
        lemma = stated.get(spelled, spelled)
        shares = meanings.shares(lemma)
        visibility.append(meanings.visibility(lemma, shares))
        is_sensitive = name in sensitive or lemma in sensitive
        trait = Trait.PERSON if meanings.names_people(lemma, shares) else STATED_TRAITS.get(name, Trait.NONE)
        if is_sensitive:
            is_foreign = sources.foreign.get(name, 0) > sources.english.get(name, 0) + FOREIGN_MARGIN
            trait = Trait.SENSITIVE_IN_ENGLISH if is_foreign else Trait.SENSITIVE
        traits.append(trait)
        # A sensitive word implies nothing, and shares its label with no other word.
        is_visible = visibility[-1] >= VISIBLE and not is_sensitive
        kinds = meanings.implied(lemma, shares) if is_visible else []
        implied.append([rows[kind] for kind in kinds if kind in rows])
        meaning = (is_visible and dominant_synset(shares)) or lemma
        # Only a common word may stand for others: a red panda is not to become a cat bear.
        if meaning not in first_meaning and sources.english.get(lemma, 0) < COMMON_ZIPF:
            meaning = lemma
        synonyms.append(first_meaning.setdefault(meaning, rows[name]))
    return pa.table(
        {
            "name": names,
            "visibility": pa.array(visibility, pa.float32()),
            "implied": pa.array(implied, pa.list_(pa.int32())),
            "synonyms": pa.array(synonyms, pa.int32()),
            "trait": pa.array(traits, pa.uint8()),
        }
    )
