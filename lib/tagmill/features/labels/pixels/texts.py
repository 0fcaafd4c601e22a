"""What the image-text model is asked of each *target*, which is a label that the photos are searched for.

This evidence is independent of tags. All texts compete for a photo: the targets', their aliases' and those
of the everyday subjects in subjects.txt. A target gets the shares of the texts that are kinds of it.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import NamedTuple

import numpy as np
from scipy.special import logit, softmax

from tagmill.algorithms.word_vectors import unit_length
from tagmill.features.labels.classes import Naming
from tagmill.features.labels.pixels.weights import FITTED, Weights
from tagmill.text.user_lists import WantedClass
from tagmill.vision.siglip import Siglip

SUBJECT_PROMPT = "a photo of {}."
TEMPERATURE = 2.0  # a photo shows several things, so the best text must not take all
# The kinds of these exclude each other: a tiger is no cat, though a beach can be a sunset.
EXCLUSIVE = frozenset({"animal", "vehicle"})


@dataclass(frozen=True)
class Texts:
    """The targets' own texts come first, in their order."""

    vectors: np.ndarray
    scale: float
    subjects: np.ndarray  # the mean of the everyday subjects' vectors
    gives: np.ndarray  # texts × targets: each is itself, and a beagle is a dog
    rivals: np.ndarray  # texts × targets

    @staticmethod
    def of(targets: Sequence[WantedClass], naming: Naming, model: Siglip, prompt: str) -> Texts:
        kinds = _Kinds(naming)
        texts = [_of_target(place, wanted, kinds, prompt) for place, wanted in enumerate(targets)]
        texts += [
            kinds.text(alias, prompt, place)
            for place, wanted in enumerate(targets)
            for alias in wanted.aliases
        ]
        subjects = [kinds.text(word, SUBJECT_PROMPT) for word in kinds.subjects]
        taken = set().union(*(text.names for text in texts))
        texts += [text for text in subjects if taken.isdisjoint(text.names)]
        gives = _gives(texts, targets, naming)
        rivals = _rivals(texts, gives, kinds.exclusive, are_classes=bool(naming.classes))
        return Texts(_embed(texts, model), model.scale, _embed(subjects, model).mean(axis=0), gives, rivals)

    @property
    def are_unrelated(self) -> np.ndarray:
        """Targets × targets: neither is a kind of the other."""
        is_kind = self.gives[: self.gives.shape[1]]
        return ~(is_kind | is_kind.T)

    def predict(self, embeddings: np.ndarray, weights: Weights = FITTED) -> tuple[np.ndarray, np.ndarray]:
        """Photos × targets: the cosines, and the log-odds that the texts give."""
        embeddings = embeddings.astype(float)
        cosines = embeddings @ self.vectors.T
        logits, own = self.scale * cosines, cosines[:, : self.gives.shape[1]]
        shares = softmax(logits / TEMPERATURE, axis=1) @ self.gives
        odds = weights.share * logit(shares.clip(1e-6, 1 - 1e-6))
        odds += weights.margin * self.scale * (own - (embeddings @ self.subjects)[:, None])
        for target in np.flatnonzero(self.rivals.any(axis=0)):
            best, rival = (logits[:, each[:, target]].max(axis=1) for each in (self.gives, self.rivals))
            odds[:, target] += weights.rival * np.minimum(best - rival, 0)
        return own, odds


class _Text(NamedTuple):
    prompts: tuple[str, str]  # whose embeddings are averaged
    names: set[str]  # the labels that it is
    broader: set[str]  # those, and all that it is a kind of
    target: int | None


class _Kinds:
    """Which word is a kind of which, by subjects.txt and the lexicon."""

    def __init__(self, naming: Naming) -> None:
        listed = (files(__package__) / "subjects.txt").read_text("utf-8").splitlines()
        lines = [line.split(", ") for line in listed if not line.startswith("#")]
        self.naming, self.subjects = naming, list(dict.fromkeys(word for line in lines for word in line))
        self.labels = {word: naming.reader.label_of(word) for word in self.subjects}
        self.parents = {self.labels[kind]: self.labels[line[0]] for line in lines for kind in line[1:]}
        self.exclusive = {kind for kind, parent in self.parents.items() if parent in EXCLUSIVE}

    def text(self, phrase: str, prompt: str, target: int | None = None) -> _Text:
        names = {self.labels[phrase]} if phrase in self.labels else self.naming.forms([phrase])
        broader = names.union(*map(self.naming.reader.implied, names))
        while above := {self.parents[kind] for kind in broader & self.parents.keys()} - broader:
            broader |= above
        spaced = phrase.replace("_", " ")
        return _Text((prompt.replace("{}", spaced), spaced), names, broader, target)


def _of_target(place: int, wanted: WantedClass, kinds: _Kinds, prompt: str) -> _Text:
    if not wanted.description:
        return kinds.text(wanted.label, prompt, place)
    # The name may have another sense than the lexicon's, as Seal has where it is of wax.
    named = f"{wanted.label.replace('_', ' ')}, {wanted.description}"
    return _Text((named, wanted.description), set(), set(), place)


def _embed(texts: Sequence[_Text], model: Siglip) -> np.ndarray:
    vectors = model.embed_texts([prompt for text in texts for prompt in text.prompts])
    return unit_length(vectors[::2] + vectors[1::2])


def _gives(texts: Sequence[_Text], targets: Sequence[WantedClass], naming: Naming) -> np.ndarray:
    gives = np.zeros((len(texts), len(targets)), bool)
    for place, wanted in enumerate(targets):
        names = set().union(*(text.names for text in texts if text.target == place))
        barred = naming.forms(naming.exclusions(wanted))
        gives[:, place] = [
            text.target == place or (bool(names & text.broader) and barred.isdisjoint(text.broader))
            for text in texts
        ]
    places = {wanted.label: place for place, wanted in enumerate(targets)}
    for place, wanted in enumerate(targets):
        for parent in places.keys() & wanted.parents:
            gives[:, places[parent]] |= gives[:, place]
    return gives


def _rivals(texts: Sequence[_Text], gives: np.ndarray, exclusive: set[str], are_classes: bool) -> np.ndarray:
    """The listed kinds of animal are rivals, and so are any two animals that the user made classes."""
    rivals = np.zeros_like(gives)
    for place, own in enumerate(texts[: gives.shape[1]]):
        for row, text in enumerate(texts):
            is_above = text.target is not None and gives[place, text.target]
            if gives[row, place] or is_above or not EXCLUSIVE & own.broader & text.broader:
                continue
            ours, theirs = exclusive & own.broader, exclusive & text.broader
            are_other_kinds = bool(ours and theirs and ours.isdisjoint(theirs))
            rivals[row, place] = are_other_kinds or (are_classes and text.target is not None)
    return rivals
