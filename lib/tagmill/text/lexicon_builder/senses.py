"""What a word means on a photo: whether it can be seen, what it is a kind of, and which sense is meant."""

import math
from collections import defaultdict

from tagmill.text.builtin_lists import listed, listed_lines, stated_kinds
from tagmill.text.lexicon_builder import wordnet as wn
from tagmill.text.lexicon_builder.sources import Sources

# How often a noun of each class can be seen. Other nouns are ideas, feelings, times and the like.
SEEN = dict.fromkeys([wn.ANIMAL, wn.ARTIFACT, wn.BODY, wn.FOOD, wn.OBJECT, wn.PLANT], 1.0)
SEEN |= dict.fromkeys([wn.PHENOMENON, wn.SHAPE, wn.SUBSTANCE, wn.TOPS], 0.6)
SEEN |= dict.fromkeys([wn.ACT, wn.EVENT, wn.GROUP, wn.LOCATION, wn.PERSON], 0.35)
ALWAYS_SEEN = ("sport.1", "dancing.1", "color.1", "atmospheric_phenomenon.1", "geographical_area.1")
# How much likelier a sense is on a photo than in print. WordNet's first tiger is a fierce person.
PHOTOGENIC = {wn.ANIMAL: 4, wn.PLANT: 3, wn.FOOD: 3, wn.OBJECT: 3, wn.ARTIFACT: 2, wn.BODY: 2, wn.TOPS: 2}
VERB, LESSER_NAME, TIMBER = 0.3, 0.5, 0.05
# The share of a word's uses that must agree before it is merged with another, or implies one.
SYNONYM_SHARE, IMPLIED_SHARE = 0.75, 0.65
EVERYDAY_HEAD = 4.0
MOST_IMPLIED = 3
PERSON_SHARE = 0.15
PEOPLE = ("person", "family", "couple")  # which WordNet does not file under persons
STATED_SEEN, STATED_UNSEEN = 0.9, 0.1


class Meanings:
    def __init__(self, sources: Sources) -> None:
        self.sources, self.wordnet, noun = sources, sources.wordnet, sources.wordnet.noun
        self.stated = dict.fromkeys(listed("unseen") | listed("stop"), STATED_UNSEEN)
        self.stated |= dict.fromkeys(listed("seen") | stated_kinds().keys(), STATED_SEEN)
        self.stated_senses = {name.split(".")[0].replace("_", " "): noun(name) for name in listed("senses")}
        self.categories = {noun(name): line[0] for line in listed_lines("categories") for name in line[1:]}
        self.always_seen, self.wood = set(map(noun, ALWAYS_SEEN)), noun("wood.1")

    def shares(self, lemma: str) -> dict[str, float]:
        """An estimate of how the word's uses as a tag divide among its synsets."""
        if lemma in self.stated_senses:
            return {self.stated_senses[lemma]: 1.0}
        weights = {}
        for sense in self.wordnet.senses.get(lemma, []):
            synset = self.wordnet.synsets[sense.synset]
            if not sense.is_proper or (" " in lemma and not synset.is_name):
                weight = PHOTOGENIC.get(synset.file, VERB if sense.part == "v" else 1)
                weight *= 1 if synset.words[0].lower() == lemma else LESSER_NAME
                weight *= TIMBER if self.wood in synset.parents else 1
                weights[sense.synset] = weight * (sense.uses + 1 / sense.rank)
        total = sum(weights.values())
        return {synset: weight / total for synset, weight in weights.items()}

    def visibility(self, lemma: str, shares: dict[str, float]) -> float:
        """A logistic blend of three features; a missing one adds nothing to the log-odds."""
        if lemma in self.stated or len(lemma) <= 2:
            return self.stated.get(lemma, STATED_UNSEEN)
        seen = sum(share * self.seen(synset) for synset, share in shares.items())
        evidence = 3.0 * (seen - 0.45) if shares else 0
        evidence += 1.5 * (self.sources.concreteness.get(lemma, 3.7) - 3.7)
        evidence += 0.9 * (self.sources.visual_strength.get(lemma, 3.5) - 3.5)
        return 1 / (1 + math.exp(-evidence))

    def implied(self, lemma: str, shares: dict[str, float]) -> list[str]:
        """The everyday categories, nearest first, that hold for nearly all of the word's uses."""
        head = lemma.split()[-1]
        has_everyday_head = head != lemma and self.sources.english.get(head, 0) >= EVERYDAY_HEAD
        support: dict[str, float] = defaultdict(float)
        for synset in sorted(shares, key=lambda synset: -shares[synset]):
            kinds = [self.categories.get(member) for member in self.wordnet.ancestry(synset)]
            if has_everyday_head and self._is_kind_of(synset, head):
                kinds.insert(0, head)
            for kind in dict.fromkeys(kinds):
                if kind and kind != lemma:
                    support[kind] += shares[synset]
        found = [kind for kind, share in support.items() if share >= IMPLIED_SHARE]
        if (
            "drink" in (lemma, *found) and "food" in found
        ):  # to WordNet, but to nobody who looks at a glass of wine
            found.remove("food")
        if category := stated_kinds().get(lemma):
            found += [category, *self.implied(category, self.shares(category))]
        return list(dict.fromkeys(found))[:MOST_IMPLIED]

    def names_people(self, lemma: str, shares: dict[str, float]) -> bool:
        """Whether it often means a person, and is no animal's name: king and model, but not tiger."""
        by_file: dict[int, float] = defaultdict(float)
        for synset, share in shares.items():
            by_file[self.wordnet.synsets[synset].file] += share
        return lemma in PEOPLE or by_file[wn.PERSON] > max(
            PERSON_SHARE, by_file[wn.ANIMAL] + by_file[wn.TOPS]
        )

    def seen(self, synset: str) -> float:
        is_always_seen = not self.always_seen.isdisjoint(self.wordnet.ancestry(synset))
        return 1.0 if is_always_seen else SEEN.get(self.wordnet.synsets[synset].file, 0)

    def _is_kind_of(self, synset: str, word: str) -> bool:
        """In the word's main sense, and one that can be seen: a wedding dress is a dress."""
        shares = self.shares(word)
        is_kind = max(shares, key=shares.__getitem__, default=None) in self.wordnet.ancestry(synset)
        return is_kind and self.visibility(word, shares) >= STATED_SEEN


def dominant_synset(shares: dict[str, float]) -> str | None:
    return next((synset for synset, share in shares.items() if share >= SYNONYM_SHARE), None)
