"""Decides what each key is: a word and of which lemma, a name, a place, bait, or merely frequent."""

from typing import NamedTuple

from tagmill.text.builtin_lists import leaders, listed, stated_kinds
from tagmill.text.entries import Role, key_of
from tagmill.text.lexicon_builder import wordnet as wn
from tagmill.text.lexicon_builder.compounds import find_compounds
from tagmill.text.lexicon_builder.lemmas import Lemmatiser, plural_of
from tagmill.text.lexicon_builder.names import find_disguised_names, find_given_names, find_places
from tagmill.text.lexicon_builder.sources import Sources
from tagmill.text.lexicon_builder.spellings import find_american_spellings

LISTED_ROLES = {"stop": Role.STOP, "filler": Role.FILLER, "platform": Role.PLATFORM, "bait": Role.BAIT}
LISTED_ROLES |= {"cameras": Role.CAMERA, "places": Role.PLACE, "dates": Role.DATE}
YEARS = range(1900, 2050)

# Frequencies are Zipf values: 3 is once in a million words.
RAREST = 1.0
EVERYDAY = 3.3  # also the least for our own words, which are far commoner in tags than in print
PLATFORM_WORD = 4.5  # the least for the platforms' words, so that petsofig is not pet so fig
RUN_TOGETHER = 2.7  # what is rarer than this written as one word is taken to be several
FOREIGN_MARGIN = 1.0  # by which another language must use a word more, to claim it
FRAGMENT_BELOW = {1: 9.0, 2: 9.0, 3: 3.4, 4: 2.7}  # by length


class Entry(NamedTuple):
    role: Role
    zipf: float
    label: str | None = None
    is_phrase: bool = False


def find_entries(sources: Sources, sensitive: set[str]) -> dict[str, Entry]:
    """Every key's entry. Each step overrules those before it."""
    english = sources.english
    ours = listed("seen") | listed("unseen") | listed("synonyms") | listed("forms")
    ours = ours.union(listed("sensitive"), stated_kinds())
    american = find_american_spellings(sources)
    entries = {word: Entry(Role.UNKNOWN, zipf) for word, zipf in english.items()}
    for word, zipf in sources.foreign.items():
        if zipf > english.get(word, 0) + FOREIGN_MARGIN:
            entries[word] = Entry(Role.FOREIGN, zipf)
    _add_words(entries, sources, ours, sensitive)
    _split_nicknames(entries, sources)
    _add_compounds(entries, sources, ours)
    _add_names(entries, sources, ours, sensitive | american.keys())
    _add_views(entries, sources)
    _add_named_phrases(entries, sources)
    entries |= {str(year): Entry(Role.DATE, 0, is_phrase=True) for year in YEARS}
    for name, role in LISTED_ROLES.items():
        for item in sorted(listed(name)):
            key = key_of(item)
            zipf = (
                max(english.get(key, 0), PLATFORM_WORD if role == Role.PLATFORM else EVERYDAY)
                if item.isalpha()
                else 0
            )
            label = item if role == Role.STOP else entries[key].label if key in entries else None
            entries[key] = Entry(role, zipf, label, is_phrase=not item.isalpha())
    for key, entry in entries.items():
        if entry.label in american:
            entries[key] = entry._replace(label=american[entry.label])
    return {key: entry for key, entry in entries.items() if not _is_a_hashtag(key, entries)}


def _add_words(
    entries: dict[str, Entry], sources: Sources, ours: frozenset[str], sensitive: set[str]
) -> None:
    rated = set(filter(str.isalpha, [*ours, *sources.concreteness]))
    lemmatiser = Lemmatiser(sources.wordnet, sources.english, rated | set(filter(str.isalpha, sensitive)))
    for word in filter(str.isalpha, {*sources.english, *lemmatiser.known}):
        if not (lemma := lemmatiser.lemma(word)):
            continue
        zipf = sources.english.get(word, RAREST)
        is_foreign = word in entries and entries[word].role == Role.FOREIGN
        if word in ours:
            entries[word] = Entry(Role.WORD, max(zipf, EVERYDAY), lemma)
        elif not is_foreign or zipf >= EVERYDAY or word in rated or len(word) <= 2:
            role = (
                Role.FRAGMENT if zipf < FRAGMENT_BELOW.get(len(word), 0) and lemma not in ours else Role.WORD
            )
            entries[word] = Entry(role, zipf, lemma)


def _split_nicknames(entries: dict[str, Entry], sources: Sources) -> None:
    """An animal's rare nickname that ends in a body part is read word by word: longlegs is no stilt."""
    wordnet = sources.wordnet

    def is_everyday(word: str) -> bool:
        return len(word) > 2 and sources.english.get(word, 0) >= EVERYDAY and word in entries

    def is_body_part(word: str) -> bool:
        nouns = [sense for sense in wordnet.senses.get(entries[word].label or "", []) if sense.part == "n"]
        return bool(nouns) and wordnet.synsets[nouns[0].synset].file == wn.BODY

    for word, senses in wordnet.senses.items():
        if word not in entries or entries[word].zipf >= RUN_TOGETHER or word in sources.concreteness:
            continue
        synsets = (wordnet.synsets[sense.synset] for sense in senses)
        if all(synset.file == wn.ANIMAL and synset.words[0] != word for synset in synsets):
            parts = ((word[:cut], word[cut:]) for cut in range(len(word)))
            if any(is_everyday(head) and is_everyday(tail) and is_body_part(tail) for head, tail in parts):
                del entries[word]


def _add_compounds(entries: dict[str, Entry], sources: Sources, ours: frozenset[str]) -> None:
    def synsets(lemma: str) -> set[str]:
        return {sense.synset for sense in sources.wordnet.senses.get(lemma, [])}

    forms = leaders("forms")
    for compound in [*find_compounds(sources), *sorted(phrase for phrase in ours if not phrase.isalpha())]:
        # A compound and its plural take over only from a rare spelling of themselves: hotdog, not carpet.
        closed = key_of(compound)
        is_other_word = (
            synsets(closed) and synsets(compound) and synsets(closed).isdisjoint(synsets(compound))
        )
        if is_other_word or sources.english.get(closed, 0) >= EVERYDAY:
            continue
        for key in closed, plural_of(closed):
            if key not in listed("plurals"):
                entries[key] = Entry(
                    Role.WORD, _as_one_word(key, sources), forms.get(compound, compound), True
                )


def _add_names(entries: dict[str, Entry], sources: Sources, ours: frozenset[str], words: set[str]) -> None:
    """`words` only look like names, since raters were not given them."""
    disguised = {name for name in find_disguised_names(sources) if name in entries and entries[name].label}
    names = (find_given_names(sources) | (disguised - words)) - ours
    for name in [*names, *(key for key, entry in entries.items() if entry.label in names)]:
        entries[name] = Entry(Role.NAME, sources.english.get(name, RAREST))
    # Sorted, so that a place written as one word comes after, and overrules, the same written as two.
    for place in sorted(find_places(sources) - ours):
        key = key_of(place)
        # A town may also spell a plural or a compound (Sparks, Red Oak), which is the likelier tag.
        is_word = key in entries and entries[key].role == Role.WORD
        is_respelled = key != place and key in sources.concreteness  # La Crosse
        if not is_word or (place in sources.wordnet.senses and not is_respelled):
            zipf = sources.english.get(key, RAREST) if place.isalpha() else _as_one_word(key, sources)
            entries[key] = Entry(Role.PLACE, zipf, is_phrase=not place.isalpha())


def _add_views(entries: dict[str, Entry], sources: Sources) -> None:
    """A word in -scape is a view of its stem: a cloudscape shows clouds, and no cape."""
    for word in [word for word in sources.english if word.endswith("scape")]:
        stem = entries.get(word.removesuffix("scape"))
        if stem and stem.role == Role.WORD and entries[word].role == Role.UNKNOWN:
            entries[word] = entries[f"{word}s"] = stem._replace(zipf=max(entries[word].zipf, RUN_TOGETHER))


def _add_named_phrases(entries: dict[str, Entry], sources: Sources) -> None:
    """Names and idioms made of common words stay whole, and give none of them: Francis Bacon, night owl."""
    wordnet = sources.wordnet
    people = {
        lemma
        for lemma, senses in wordnet.senses.items()
        if " " in lemma
        and all(
            wordnet.synsets[s.synset].is_instance and wordnet.synsets[s.synset].file == wn.PERSON
            for s in senses
        )
    }
    for phrase in sorted(people | listed("names")):
        key = key_of(phrase)
        if phrase not in people or key not in entries:
            entries[key] = Entry(
                Role.NAME, entries[key].zipf if key in entries and entries[key].label else 0, is_phrase=True
            )


def _as_one_word(key: str, sources: Sources) -> float:
    zipf = sources.english.get(key, 0)
    return zipf if zipf >= RUN_TOGETHER else 0


def _is_a_hashtag(key: str, entries: dict[str, Entry]) -> bool:
    """Word frequencies were counted on social media too, so they hold instagood and roadtrip as words."""
    if entries[key].role != Role.UNKNOWN or entries[key].zipf >= RUN_TOGETHER:
        return False
    for cut in range(3, len(key)):
        head, tail = entries.get(key[:cut]), entries.get(key[cut:])
        # A camera's name and a stop word meet only by chance: Fujian.
        if head and head.role == Role.CAMERA and cut > 3 and key[cut:] not in listed("stop"):
            return True
        if not (head and tail and min(head.role, tail.role) >= Role.WORD):
            continue
        shortest = min(cut, len(key) - cut)
        is_padded = any(Role.FILLER <= part.role <= Role.BAIT for part in (head, tail))
        if shortest >= 3 and (is_padded or min(head.zipf, tail.zipf) >= EVERYDAY + (shortest == 3)):
            return True
    return False
