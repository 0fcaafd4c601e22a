"""Learns what the default method needs to know of a corpus, from a sample of its posts."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags
from tagmill.algorithms.topic_model import TopicModel
from tagmill.features.labels import weights as w
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.embeddings import (
    CONTEXTS,
    Embeddings,
    companion_shares,
    count_pairs,
    learn_vectors,
    topic_embeddings,
)
from tagmill.features.labels.evidence import Evidence
from tagmill.features.labels.inference import Implications
from tagmill.features.labels.labeller import ByEvidence
from tagmill.features.labels.model import LEARNED
from tagmill.features.labels.post_features import CENTRED, PostFeatures
from tagmill.features.labels.spec import LabelSettings
from tagmill.features.labels.suggestions import fit_suggester
from tagmill.features.labels.verdicts import Prior
from tagmill.spark.batches import Batches
from tagmill.text.entries import VISIBLE

SAMPLE_POSTS = 100_000
FEWEST_POSTS = 200  # in a smaller corpus, what goes with what is chance
WORDS, WORD_POSTS = 6_000, 3  # the labels that get a vector, and the posts that one needs
TARGETS, TARGET_POSTS = 256, 5  # and those that can be suggested
MOST_ROWS_A_POST = 30
NOT_MEANT = -2.0  # the sense support's log-odds below which a piece of a tag is taken for an accident
UNSEEN_WEIGHT = 0.2  # a place or a mood still hints at what is in the photo


class Beliefs(NamedTuple):
    """What the evidence that holds on every post leaves of each tag."""

    prior: Prior
    meant: Bags  # by tag: its lemmas, but for accidental pieces and sensitive words
    trusted: Bags  # by tag: those that are more likely right than wrong
    things: Bags  # by tag: those of them that can be seen
    is_unknown: np.ndarray  # by tag: no dictionary knows its words
    is_inflected: np.ndarray  # by reading: the whole tag is a plural or a synonym of its label

    @staticmethod
    def of(catalogue: Catalogue, evidence: Evidence) -> "Beliefs":
        prior, of_tag = Prior(evidence.total(), *evidence.lowest()), catalogue.of_tag
        meant = of_tag.keep((evidence.odds["echo"] > NOT_MEANT) & ~evidence.is_sensitive)
        trusted = of_tag.keep(prior.odds > 0)
        is_spelled = pc.equal(catalogue.tags.take(of_tag.rows), catalogue.names.take(of_tag.ids))
        return Beliefs(
            prior,
            meant,
            trusted,
            trusted.keep(evidence.visibility[trusted.ids] >= VISIBLE),
            meant.keep(np.isnan(evidence.visibility[meant.ids])).sizes > 0,
            ~np.asarray(is_spelled) & ~catalogue.is_piece,
        )


def take_sample(posts: Batches, post_count: int) -> Batches:
    """About SAMPLE_POSTS posts, the same ones however they are partitioned."""
    one_in = max(1, round(post_count / SAMPLE_POSTS))
    sample = posts.map(lambda part: part.filter(part["post_key"].to_numpy() % one_in == 0))
    return sample.coalesce(posts.context.defaultParallelism)  # a task on it pays for the whole vocabulary


def fit_method(
    sample: Batches,
    catalogue: Catalogue,
    evidence: Evidence,
    tags: pa.Table,
    post_count: int,
    topics: TopicModel,
    settings: LabelSettings,
) -> ByEvidence:
    """`tags` is the vocabulary in id order."""
    tag_posts = tags["posts"].to_numpy()
    prior, meant, trusted, things, is_unknown, is_inflected = Beliefs.of(catalogue, evidence)
    broadened = catalogue.broadened()
    with_implied = meant.translate(broadened)
    uses, trusted_uses = (
        np.bincount(labels.ids, tag_posts[labels.rows], len(catalogue.names))
        for labels in (with_implied, trusted.translate(broadened))
    )
    if post_count < FEWEST_POSTS:
        uses[:], topics = 0, TopicModel(pa.array([], pa.string()), np.zeros((0, 1), np.float32))

    may_infer = worth_inferring(catalogue, evidence) & (settings.inferred_rows > 0)
    targets = most_used(np.minimum(uses, trusted_uses) * may_infer, TARGET_POSTS)
    targets = targets if catalogue.has_classes else targets[:TARGETS]
    words = most_used(uses, WORD_POSTS)
    words = words[(np.arange(len(words)) < WORDS) | np.isin(words, targets)]

    weights = _weights(evidence.visibility, uses / max(post_count, 1))
    counts = count_pairs(sample, with_implied.restrict(words), len(words))
    vectors = learn_vectors(counts)
    embeddings = Embeddings.of(words, vectors, meant, weights)
    targets = targets[embeddings.word_of[targets] >= 0]
    most_rows = min(
        settings.inferred_rows * tag_posts.sum(), MOST_ROWS_A_POST * post_count, settings.most_unsure
    )
    rows_a_post = most_rows / max(post_count, 1)
    gives = broadened.take(embeddings.labels).restrict(targets)
    suggester = fit_suggester(
        sample, embeddings, targets, gives, rows_a_post, LEARNED.suggested, settings.inferred_threshold
    )

    contexts = np.flatnonzero(evidence.visibility[words[:CONTEXTS]] >= VISIBLE)
    column_of = np.full(len(words), -1, np.int32)
    column_of[contexts] = np.arange(len(contexts))
    is_word = embeddings.word_of[words] >= 0
    features = PostFeatures(
        cooccurrence=embeddings,
        topics=topic_embeddings(topics, catalogue.names[: catalogue.first_class], meant, weights),
        companions=companion_shares(counts, contexts)[is_word],
        column_of=column_of[is_word],
        of_tag=catalogue.of_tag,
        things=things,
        broader=things.translate(catalogue.implies),
        is_unknown=is_unknown,
        shown=catalogue.shown,
        is_piece=catalogue.is_piece,
        is_inflected=is_inflected,
        batch_weight=float(w.OWNERS_WEIGHT(tags["owners"].to_numpy().max(initial=0))),
        usual=np.zeros((len(CENTRED), len(embeddings.labels) + 1), np.float32),
    ).centred(sample, prior.odds > w.SETTLED)
    implications = Implications.fit(
        sample, catalogue, catalogue.implies.keep(may_infer[catalogue.implies.ids])
    )
    return ByEvidence(prior, features, implications, suggester, settings, LEARNED)


def worth_inferring(catalogue: Catalogue, evidence: Evidence) -> np.ndarray:
    """By label: the classes or, where there are none, what can be seen."""
    is_wanted = evidence.visibility >= VISIBLE
    is_wanted[catalogue.implies.ids] = True
    is_wanted[: catalogue.first_class] &= not catalogue.has_classes
    return is_wanted & ~evidence.is_barred


def most_used(uses: np.ndarray, fewest: int) -> np.ndarray:
    used = np.flatnonzero(uses >= fewest)
    return used[np.argsort(-uses[used], kind="stable")].astype(np.int32)


def _weights(visibility: np.ndarray, share: np.ndarray) -> np.ndarray:
    """A label's weight in its post's embedding: more if it can be seen, and more if few posts have it."""
    rarity = np.log(np.clip(share, 1e-4, 0.5)) / np.log(0.01)  # 1 for a label on one post in a hundred
    return ((UNSEEN_WEIGHT + np.nan_to_num(visibility)) * np.sqrt(rarity)).astype(np.float32)
