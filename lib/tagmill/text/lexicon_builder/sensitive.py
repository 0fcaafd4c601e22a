"""The words that could harm a person as a label, from WordNet's hierarchy and usage domains."""

from collections import defaultdict

from tagmill.text.builtin_lists import listed, listed_lines
from tagmill.text.lexicon_builder import wordnet as wn
from tagmill.text.lexicon_builder.senses import PHOTOGENIC

SLUR_USAGES = ("ethnic_slur.1", "disparagement.1")
OFFENSIVE_USAGES = (*SLUR_USAGES, "obscenity.2")
# The share of a word's uses that makes it sensitive, and that makes an animal's name a word for people.
SENSITIVE_SHARE, PEOPLE_SHARE = 0.6, 0.08
# Said of people more often than WordNet knows.
OTHER_ANIMAL_WORDS = ("cougar", "gorilla", "monkey", "otter", "vixen")
PETS = ("pet.1", "dog.1", "pup.1", "cat.1")


def find_sensitive(wordnet: wn.WordNet) -> set[str]:
    """Words mostly about sex, sexual orientation, ethnicity, religion or health, and slurs.

    Each sense counts by how likely it is on a photo, so a pansy is a flower and a church a building.
    """
    roots = set(map(wordnet.noun, listed("sensitive_senses")))
    usages = set(map(wordnet.noun, OFFENSIVE_USAGES))
    nouns = {
        key
        for key, synset in wordnet.synsets.items()
        if not synset.is_instance and not roots.isdisjoint(wordnet.ancestry(key))
    }
    synsets = nouns | {
        key
        for key, synset in wordnet.synsets.items()
        if not usages.isdisjoint(synset.usages) or (key[0] == "a" and not nouns.isdisjoint(synset.related))
    }

    def is_sensitive(senses: list[wn.Sense]) -> bool:
        weights = {s.synset: PHOTOGENIC.get(wordnet.synsets[s.synset].file, 1) * _uses(s) for s in senses}
        sensitive = sum(weight for key, weight in weights.items() if key in synsets)
        return sensitive >= SENSITIVE_SHARE * sum(weights.values())

    words = {word.lower() for key in synsets for word in wordnet.synsets[key].words}
    # A word in -ing is mostly a form of a verb, whose senses are not counted here: flooding, chilling.
    words = {word for word in words if len(word) > 2 and not word.endswith("ing")}
    found = {word for word in words if is_sensitive(wordnet.senses[word])}
    return (found - listed("seen") - listed("harmless")) | listed("sensitive")


def find_slurs(wordnet: wn.WordNet, sensitive: set[str]) -> set[str]:
    """Those of the sensitive words that insult people in their first sense."""
    usages = set(map(wordnet.noun, SLUR_USAGES))
    first = {word: senses[0].synset for word in sensitive if (senses := wordnet.senses.get(word))}
    marked = {word for word, synset in first.items() if not usages.isdisjoint(wordnet.synsets[synset].usages)}
    return marked.union(listed_lines("sensitive")[-1])


def find_animal_words(wordnet: wn.WordNet) -> set[str]:
    """Words that on a photo are mostly an animal, but are often said of people: chick, fox, beast.

    Names of pets, foods and machines (racer, drone) are left out, since tags join them to any other word.
    """
    animal, pets = wordnet.noun("animal.1"), set(map(wordnet.noun, PETS))

    def is_animal_word(senses: list[wn.Sense]) -> bool:
        uses: dict[int, float] = defaultdict(float)  # by lexicographer file
        for sense in senses:
            if sense.part == "n" and not sense.is_proper:
                kinds = wordnet.ancestry(sense.synset)
                if not pets.isdisjoint(kinds):
                    return False
                uses[wn.ANIMAL if animal in kinds else wordnet.synsets[sense.synset].file] += _uses(sense)
        animals, people = uses[wn.ANIMAL], uses[wn.PERSON]
        is_mostly_animal = PHOTOGENIC[wn.ANIMAL] * animals > sum(uses.values()) - animals
        is_other_thing = uses[wn.FOOD] > 0 or 2 * uses[wn.ARTIFACT] >= people
        return is_mostly_animal and not is_other_thing and people > PEOPLE_SHARE * (people + animals)

    found = {word for word, senses in wordnet.senses.items() if is_animal_word(senses)}
    return found | set(OTHER_ANIMAL_WORDS)


def _uses(sense: wn.Sense) -> float:
    return sense.uses + 1 / sense.rank
