"""Extends a stored labeller with tags that it lacks.

Each is read and weighed by the fit's own functions, as a tag that one owner has used once. Its label has the
vector and the implications that the corpus gave it, if other tags give it too.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from tagmill.algorithms.appending import append, append_bags, append_strings
from tagmill.algorithms.bags import Bags
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.classes import Naming
from tagmill.features.labels.cues import Cues
from tagmill.features.labels.disambiguation import Usage
from tagmill.features.labels.embeddings import Embeddings
from tagmill.features.labels.evidence import Evidence, Lists, gather_evidence
from tagmill.features.labels.fit import Beliefs, worth_inferring
from tagmill.features.labels.inference import Implications
from tagmill.features.labels.labeller import ByEvidence, Labeller, Method
from tagmill.features.labels.pixels.scores import PixelLabeller
from tagmill.features.labels.senses import find_said_of_people
from tagmill.features.labels.topic_baseline import ByTopics
from tagmill.features.labels.verdicts import NO_ID, Prior


class NewTags(NamedTuple):
    """Some tags in a catalogue of their own."""

    catalogue: Catalogue
    evidence: Evidence

    @staticmethod
    def read(tags: pa.Array, typed: pa.Array, naming: Naming, lists: Lists, most_owners: int) -> "NewTags":
        read, ones, zeros = naming.reader.read(tags, typed), np.ones(len(tags), int), np.zeros(len(tags))
        columns = {"tag": tags, "posts": ones, "owners": ones, "score": zeros, "is_stop": zeros > 0}
        vocabulary = pa.table(
            columns | {"authority": zeros} | {name: read[name] for name in read.column_names}
        )
        catalogue = Catalogue.of(vocabulary, naming)
        catalogue = replace(catalogue, means_person=find_said_of_people(catalogue))
        support, lexicon = np.ones(len(catalogue.is_piece)), naming.reader.lexicon
        return NewTags(
            catalogue, gather_evidence(catalogue, vocabulary, support, lexicon, lists, most_owners)
        )


class _Renumbering(NamedTuple):
    ids: np.ndarray  # by label of the new tags' catalogue: its id in the extended one
    new: np.ndarray  # those of them that are appended, in order

    def of(self, labels: Bags) -> Bags:
        return Bags(labels.offsets, self.ids[labels.ids])

    def pad(self, by_label: np.ndarray) -> np.ndarray:
        return append(by_label, np.full(len(self.new), NO_ID))


def extend(labeller: Labeller, tags: NewTags, ids: np.ndarray) -> Labeller:
    """`ids` has the id of each of the tags' labels. Those that are new count on from the labeller's last."""
    labels = _Renumbering(ids, np.flatnonzero(ids >= len(labeller.catalogue.names)))
    catalogue = _extend_catalogue(labeller.catalogue, tags.catalogue, labels)
    method = _extend_method(labeller.method, catalogue, tags, labels)
    labeller = replace(labeller, catalogue=catalogue, method=method)
    if isinstance(labeller, PixelLabeller):
        return replace(labeller, target_of=labels.pad(labeller.target_of))
    return labeller


def _extend_catalogue(old: Catalogue, more: Catalogue, labels: _Renumbering) -> Catalogue:
    of_tag, new = append_bags(old.of_tag, labels.of(more.of_tag)), labels.new
    readings = {"offsets": of_tag.offsets, "lemma": of_tag.ids}
    others = {
        name: append(array, getattr(more.cues, name))
        for name, array in old.cues._asdict().items()
        if name not in readings
    }
    return replace(
        old,
        tags=append_strings(old.tags, more.tags),
        names=append_strings(old.names, more.names.take(new)),
        of_tag=of_tag,
        shown=append(old.shown, labels.ids[more.shown]),
        is_piece=append(old.is_piece, more.is_piece),
        implies=append_bags(old.implies, labels.of(more.implies.take(new))),
        excludes=append_bags(old.excludes, labels.of(more.excludes)),
        is_sensitive=append(old.is_sensitive, more.is_sensitive[new]),
        is_unambiguous=append(old.is_unambiguous, more.is_unambiguous[new]),
        is_animal_word=append(old.is_animal_word, more.is_animal_word[new]),
        animal_words=append(old.animal_words, more.animal_words),
        means_person=append(old.means_person, more.means_person),
        cues=Cues(**readings, **others),
        usage=Usage(*map(append, old.usage, more.usage)),
    )


def _extend_method(old: Method, catalogue: Catalogue, tags: NewTags, labels: _Renumbering) -> Method:
    """`catalogue` is the extended one."""
    if isinstance(old, ByTopics):
        more = ByTopics.of(*tags, old.topics, old.threshold)
        return replace(
            old,
            prior=_extend_prior(old.prior, more.prior),
            word_of=append(old.word_of, more.word_of[labels.new]),
            words_of_tag=append_bags(old.words_of_tag, more.words_of_tag),
        )
    assert isinstance(old, ByEvidence)
    beliefs, features = Beliefs.of(*tags), old.features
    things = labels.of(beliefs.things)
    features = replace(
        features,
        cooccurrence=_extend_embeddings(features.cooccurrence, beliefs.meant, labels),
        topics=_extend_embeddings(features.topics, beliefs.meant, labels),
        of_tag=catalogue.of_tag,
        things=append_bags(features.things, things),
        broader=append_bags(features.broader, things.translate(catalogue.implies)),
        is_unknown=append(features.is_unknown, beliefs.is_unknown),
        shown=catalogue.shown,
        is_piece=catalogue.is_piece,
        is_inflected=append(features.is_inflected, beliefs.is_inflected),
    )
    implies, may_infer = tags.catalogue.implies, worth_inferring(*tags) & (old.settings.inferred_rows > 0)
    implies = labels.of(implies.keep(may_infer[implies.ids]).take(labels.new))
    implications = Implications(
        append_bags(old.implications.of_lemma, implies),
        append(old.implications.unconfirmed, np.zeros(len(implies.ids))),
    )
    prior = _extend_prior(old.prior, beliefs.prior)
    return replace(old, prior=prior, features=features, implications=implications)


def _extend_prior(old: Prior, more: Prior) -> Prior:
    return Prior(
        append(old.odds, more.odds), append(old.lowest, more.lowest), append(old.reason, more.reason)
    )


def _extend_embeddings(old: Embeddings, meant: Bags, labels: _Renumbering) -> Embeddings:
    word_of = labels.pad(old.word_of)
    words = Bags(meant.offsets, word_of[labels.ids[meant.ids]])
    return replace(old, word_of=word_of, of_tag=append_bags(old.of_tag, words.keep(words.ids >= 0)))
