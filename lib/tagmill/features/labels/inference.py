"""The labels that an owner left out: those that a tag implies, and those that the tags suggest together."""

import numpy as np

from tagmill.algorithms.bags import Bags, pair_keys
from tagmill.features.labels import weights as w
from tagmill.features.labels.embeddings import Embeddings
from tagmill.features.labels.spec import BAIT, IMPLIED, SUGGESTED, UNSURE
from tagmill.features.labels.suggestions import Suggester
from tagmill.features.labels.verdicts import NO_ID, LabelRows, rounded

# How likely a label is meant in the sense that implies the broader one, by that one's cosine with the
# post: an apple among laptops is no fruit.
COSINES, SENSE = (0, 0.15, 0.35, 0.6), (0.3, 0.55, 0.85, 0.95)
USUAL_SENSE = 0.92
# By the share of a post's tags that are bait: words that are pasted with it predict tags, not photos.
BAIT_SHARES, BAIT_DISCOUNT = (0.2, 0.5), (1, 0.75)
FEW_TAGS = 5  # added to a post's count, so that one bait tag of two is no pasted block


def imply(
    given: LabelRows,
    lemma: np.ndarray,
    implies: Bags,
    is_unambiguous: np.ndarray,
    embeddings: Embeddings,
    embedded: np.ndarray,
    threshold: float,
    may_imply: np.ndarray | bool = True,
) -> LabelRows:
    """The broader labels of the owner's accepted ones, each once a post, by its surest source."""
    accepted = np.flatnonzero(w.is_kept(given.reason))
    meant = np.flatnonzero(w.is_kept(given.reason) & may_imply)
    source, places = implies.spread_out(lemma[meant])
    source, label = meant[source], implies.ids[places]
    post = given.post[source]

    sense = np.nan_to_num(
        np.interp(embeddings.cosines(embedded, post, label), COSINES, SENSE), nan=USUAL_SENSE
    )
    # A source with no vector has no part in where the post lies, so a low cosine says nothing against it.
    sense = np.where(embeddings.word_of[lemma[source]] >= 0, sense, np.maximum(sense, USUAL_SENSE))
    sense[is_unambiguous[lemma[source]]] = 1
    # A word has one sense on a post. If only mustangs imply horse here, horse fits them; animal does not.
    weakest = np.ones(len(lemma))
    np.minimum.at(weakest, source, sense)
    score = rounded(given.score[source] * weakest[source])

    keys = pair_keys(post, label)
    order = np.lexsort((-score, keys))
    best = order[np.unique(keys[order], return_index=True)[1]]
    best = best[~np.isin(keys[best], pair_keys(given.post[accepted], given.label[accepted]))]
    reason = np.where(score[best] >= threshold, w.CODES[IMPLIED], w.CODES[UNSURE])
    return inferred(post[best], label[best], score[best], reason, lemma[source[best]])


def suggest(
    suggester: Suggester,
    embeddings: Embeddings,
    words: Bags,
    embedded: np.ndarray,
    known: list[LabelRows],
    threshold: float,
) -> LabelRows:
    """The targets that are near enough to a post, and that no row of `known`, the owner's first, has."""
    cosines = suggester.cosines(embedded)
    is_near = cosines >= suggester.cutoffs
    target_of = np.full(len(embeddings.word_of), NO_ID, np.int32)
    target_of[suggester.labels] = np.arange(len(suggester.labels))
    for rows in known:
        target = target_of[rows.label]
        is_near[rows.post[target >= 0], target[target >= 0]] = False

    cells = np.flatnonzero(is_near)
    post, target = np.divmod(cells, max(len(suggester.labels), 1))
    label, discount = suggester.labels[target], _bait_discount(known[0], len(words))
    score = rounded(suggester.scores(target, cosines.ravel()[cells]) * discount[post])
    is_kept = score >= threshold
    via = np.full(len(post), NO_ID, np.int32)
    via[is_kept] = _strongest_source(embeddings, words, post[is_kept], label[is_kept])
    reason = np.where(is_kept, w.CODES[SUGGESTED], w.CODES[UNSURE])
    return inferred(post, label, score, reason, via)


def _bait_discount(given: LabelRows, posts: int) -> np.ndarray:
    bait = np.bincount(given.post, given.reason == w.CODES[BAIT], posts)
    return np.interp(bait / (np.bincount(given.post, minlength=posts) + FEW_TAGS), BAIT_SHARES, BAIT_DISCOUNT)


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
    no_tag, no_agreement = np.full(len(post), NO_ID, np.int32), np.full(len(post), np.nan, np.float32)
    return LabelRows(post, no_tag, label, score, reason, no_agreement, via, no_agreement)
