"""Giannoulakis's topic filter: a tag stays if it is no stophashtag and is in its post's best topic."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags
from tagmill.algorithms.topic_filter import TopicFilter
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.evidence import Evidence
from tagmill.features.labels.verdicts import LabelRows, Prior, Uses, judge
from tagmill.features.labels.weights import TOPIC_FILTER_FEATURES

BELONGS = 4.0  # the filter says only yes or no: these log-odds, or their negative


@dataclass(frozen=True)
class ByTopics:
    prior: Prior
    topics: TopicFilter
    word_of: np.ndarray  # by label, or -1
    words_of_tag: Bags
    threshold: float

    @staticmethod
    def of(catalogue: Catalogue, evidence: Evidence, topics: TopicFilter, threshold: float) -> ByTopics:
        odds = evidence.total(*TOPIC_FILTER_FEATURES)
        prior = Prior(odds, *evidence.lowest(*TOPIC_FILTER_FEATURES))
        word_of = pc.index_in(catalogue.names, topics.words).fill_null(-1).to_numpy()
        words = Bags(catalogue.of_tag.offsets, word_of[catalogue.of_tag.ids])
        return ByTopics(prior, topics, word_of, words.keep((words.ids >= 0) & (odds > -BELONGS)), threshold)

    def rows(self, posts: pa.Table, catalogue: Catalogue) -> list[LabelRows]:
        uses = Uses.of(posts, catalogue.of_tag)
        words = uses.tag_ids.translate(self.words_of_tag)
        subjects = np.array([found[0] if found else "" for found in posts["subjects"].to_pylist()])
        belongs = np.zeros(len(words.ids), bool)
        for subject in np.unique(subjects):
            under = subjects == subject
            belongs[under[words.rows]] = self.topics.belongs(
                words.take(np.flatnonzero(under)), subject or None
            )
        stays = words.keep(belongs).holds(uses.post, self.word_of[uses.lemma])
        agreement = np.where(stays, BELONGS, -BELONGS).astype(np.float32)
        return [judge(uses, catalogue.shown, self.prior, {"agreement": agreement}, self.threshold)]
