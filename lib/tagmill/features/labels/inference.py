"""The labels that an owner left out: those that a tag implies, and those that the tags suggest together."""

from __future__ import annotations

from dataclasses import dataclass

import numba
import numpy as np
import pyarrow as pa
from scipy.special import expit

from tagmill.algorithms.bags import Bags, first_alike
from tagmill.features.labels import weights as w
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.embeddings import Embeddings
from tagmill.features.labels.model import Features, Model, log_odds
from tagmill.features.labels.spec import BAIT, IMPLIED, POST_ODDS, SUGGESTED, UNSURE, LabelSettings
from tagmill.features.labels.suggestions import Suggester
from tagmill.features.labels.verdicts import NO_ID, LabelRows, rounded
from tagmill.spark.batches import Batches, sum_with, whole_partitions

FITTING = 0.35  # the cosine with its post from which a label raises no doubt
CONFIRMED = 0.15  # nor does an implication whose label owners also tag on this share of its posts
FEW_TAGS = 5  # added to a post's count, so that one bait tag of two is no pasted block


@dataclass(frozen=True)
class Implications:
    of_lemma: Bags  # the broader labels and classes that may be inferred from it
    unconfirmed: np.ndarray  # for each: the log of how many times too seldom owners tag the two together

    @staticmethod
    def fit(sample: Batches, catalogue: Catalogue, implies: Bags) -> Implications:
        """Few tag some broad labels, such as vehicle, so each label has its own usual share."""
        size, broader = len(implies.ids), implies.ids
        model = implies, catalogue.of_tag, Bags(catalogue.of_tag.offsets, catalogue.shown.astype(np.int32))
        posts, both = sum_with(whole_partitions(sample), _count_both, model, lambda: np.zeros((2, size), int))
        usual = np.bincount(broader, both)[broader] / np.maximum(np.bincount(broader, posts)[broader], 1)
        unconfirmed = np.log((np.minimum(usual, CONFIRMED) * posts + 1) / (both + 1)).clip(0)
        unconfirmed[catalogue.own_classes().holds(implies.rows, broader)] = 0
        return Implications(implies, unconfirmed.astype(np.float32))


def _count_both(posts: pa.Table, model: tuple[Bags, Bags, Bags]) -> np.ndarray:
    """By implication: the posts with its source, and those where a tag gives its label too."""
    implies, lemmas_of_tag, labels_of_tag = model
    tag_ids = Bags.from_arrow(posts["tag_ids"])
    lemmas = tag_ids.translate(lemmas_of_tag)
    use, places = implies.spread_out(lemmas.ids)
    is_tagged = tag_ids.translate(labels_of_tag).holds(lemmas.rows[use], implies.ids[places])
    return np.stack([np.bincount(each, minlength=len(implies.ids)) for each in (places, places[is_tagged])])


@dataclass(frozen=True)
class Inference:
    """For some posts, which are `embedded` by the embeddings. Rows come with their features."""

    embeddings: Embeddings
    embedded: np.ndarray
    model: Model
    settings: LabelSettings

    def imply(
        self,
        given: LabelRows,
        lemma: np.ndarray,
        implications: Implications,
        is_unambiguous: np.ndarray,
        may_imply: np.ndarray | bool = True,
    ) -> tuple[LabelRows, Features]:
        """The broader labels of the owner's accepted ones, each once a post, by its surest source."""
        implies = implications.of_lemma
        is_accepted = w.is_kept(given.reason)
        meant = (is_accepted & may_imply).nonzero()[0]
        source, places = implies.spread_out(lemma[meant])
        source, label = meant[source], implies.ids[places]
        post = given.post[source]
        pair = first_alike(post, label)

        # An apple among laptops is no fruit. But a source with no vector has no part in where the post lies.
        misfit = np.fmax(FITTING - self.embeddings.cosines(self.embedded, post, label), 0)
        misfit[self.embeddings.word_of[lemma[source]] < 0] = 0
        # A word has one sense on a post. If only mustangs imply horse here, horse fits them; animal does not.
        worst = np.zeros(len(lemma), np.float32)
        np.maximum.at(worst, source, misfit)
        features = {"misfit": worst[source], "sources": np.log(np.bincount(pair)[pair])}
        features["unconfirmed"] = implications.unconfirmed[places]
        holds = np.where(is_unambiguous[lemma[source]], 1, expit(log_odds(self.model.implied, features)))
        score = rounded(given.score[source] * holds)
        is_kept = (holds >= self.settings.inferred_threshold) & (score >= self.settings.threshold)

        best = _surest(pair, is_kept + score)
        labels = np.where(is_accepted, given.label, NO_ID).astype(np.int32)
        best = best[~_has_label(given.post, labels, post[best], label[best])]
        reason = np.where(is_kept[best], w.CODES[IMPLIED], w.CODES[UNSURE])
        rows = inferred(post[best], label[best], score[best], reason, lemma[source[best]])
        return rows, {name: values[best] for name, values in features.items()}

    def suggest(
        self, suggester: Suggester, words: Bags, given: LabelRows, implied: LabelRows
    ) -> tuple[LabelRows, Features]:
        """The targets that are near enough to a post's `words`, and that it has no row for yet."""
        cosines = suggester.cosines(self.embedded)
        is_near = cosines >= suggester.cutoffs
        for rows in (given, implied):
            target = suggester.target_of[self.embeddings.word_of[rows.label]]
            is_near[rows.post[target >= 0], target[target >= 0]] = False

        cells = is_near.ravel().nonzero()[0]
        post, target = np.divmod(cells, max(len(suggester.labels), 1))
        label, features = suggester.labels[target], suggester.features(target, cosines.ravel()[cells])
        bait = w.BAIT_SHARE(_bait_shares(given, len(words)))
        score = rounded(expit(log_odds(self.model.suggested, features) + bait[post]))
        is_kept = score >= self.settings.inferred_threshold
        via = np.full(len(post), NO_ID, np.int32)
        if is_kept.any():
            via[is_kept] = _strongest_source(self.embeddings, words, post[is_kept], label[is_kept])
        reason = np.where(is_kept, w.CODES[SUGGESTED], w.CODES[UNSURE])
        return inferred(post, label, score, reason, via), features


@numba.njit(cache=True)
def _surest(pair: np.ndarray, merit: np.ndarray) -> np.ndarray:
    """Of each group of `first_alike`, the first place with the highest merit."""
    best = np.full(len(pair), NO_ID)
    for place, first in enumerate(pair):
        if best[first] == NO_ID or merit[place] > merit[best[first]]:
            best[first] = place
    return best[best != NO_ID]


@numba.njit(cache=True)
def _has_label(posts: np.ndarray, labels: np.ndarray, post: np.ndarray, label: np.ndarray) -> np.ndarray:
    """Whether each `post` and `label` is among the pairs of `posts` and `labels`. Both go by post."""
    is_there, start = np.zeros(len(post), np.bool_), 0
    for asked in range(len(post)):
        while start < len(posts) and posts[start] < post[asked]:
            start += 1
        for row in range(start, len(posts)):
            if posts[row] != post[asked]:
                break
            is_there[asked] |= labels[row] == label[asked]
    return is_there


def _bait_shares(given: LabelRows, posts: int) -> np.ndarray:
    bait = np.bincount(given.post, given.reason == w.CODES[BAIT], posts)
    return bait / (np.bincount(given.post, minlength=posts) + FEW_TAGS)


def _strongest_source(embeddings: Embeddings, words: Bags, post: np.ndarray, label: np.ndarray) -> np.ndarray:
    """For each post, the one of its labels that contributes most to the suggested one."""
    row, places = words.spread_out(post)
    word = words.ids[places]
    cosine = embeddings.cosines(embeddings.vectors, word, label[row])
    order = np.lexsort((-cosine * embeddings.weights[word], row))
    return embeddings.labels[word[order[np.searchsorted(row, np.arange(len(post)))]]]


def inferred(
    post: np.ndarray, label: np.ndarray, score: np.ndarray, reason: np.ndarray, via: np.ndarray
) -> LabelRows:
    no_tag, no_odds = np.full(len(post), NO_ID, np.int32), np.full((len(post), len(POST_ODDS)), np.nan, "f4")
    return LabelRows(post, no_tag, label, score, reason, via, no_odds)
