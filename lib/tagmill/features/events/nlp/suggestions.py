"""Tags for a new event, from its messages and its article (McParlane 2016)."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from tagmill.features.events.nlp.messages import Messages, Names, Terms
from tagmill.features.events.nlp.nouns import NO_NOUN
from tagmill.features.events.nlp.pipeline import find_entities, read_words
from tagmill.features.events.nlp.words import as_tags, rarity
from tagmill.recommend import MERGED_METHODS
from tagmill.recommend.events import Ranking, merge, ranked
from tagmill.text.entries import key_of
from tagmill.text.reading import TagReader

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

    from tagmill.features.events.spec import OutsideSettings


@dataclass(frozen=True)
class AnnotatedTexts:
    """Messages or paragraphs, with the terms and lemmas that the pipeline found."""

    texts: Messages
    terms: Terms
    lemmas: Mapping[str, str]

    @property
    def is_noun(self) -> np.ndarray:
        """Nouns and named entities. A hashtag names something too."""
        nouns = np.array([self.lemmas.get(term) != NO_NOUN for term in self.terms.spelled.to_pylist()], bool)
        return nouns | self.terms.is_name | self.terms.is_tag

    @property
    def frequency(self) -> np.ndarray:
        return self.texts.shares @ self.terms.counts

    @property
    def documents(self) -> np.ndarray:
        """How many texts have each term, with reposts."""
        return self.texts.shares @ self.terms.counts.astype(bool)

    def ranking(self, scores: np.ndarray) -> Ranking:
        return ranked(zip(self.terms.spelled.to_pylist(), scores.tolist(), strict=True))


def read_event(
    spark: SparkSession, messages: Messages, article: Messages, settings: OutsideSettings
) -> tuple[AnnotatedTexts, AnnotatedTexts]:
    """Run the pipeline on both. Names that it finds in either are matched in both."""
    named = [text for texts in (messages, article) for text in texts.with_language(settings.entity_texts)]
    names = Names.of(name for found in find_entities(spark, named, settings.model) for name in found)
    annotated = read_words(spark, [*messages.texts.to_pylist(), *article.texts.to_pylist()])
    words, lemmas = (annotated[name].combine_chunks() for name in ("words", "lemmas"))
    lemma_of = dict(zip(as_tags(words.flatten()).to_pylist(), lemmas.flatten().to_pylist(), strict=True))
    cut = len(messages.texts)
    return (
        AnnotatedTexts(messages, Terms.of(words[:cut], messages.tags, names), lemma_of),
        AnnotatedTexts(article, Terms.of(words[cut:], article.tags, names), lemma_of),
    )


def suggest(
    event: str, messages: AnnotatedTexts, article: AnnotatedTexts, reader: TagReader, min_owners: int = 1
) -> dict[str, Ranking]:
    """Each method's list for no typed tag, without the event's own or one that under `min_owners` wrote."""
    lists = {
        "default": _default(messages, article, reader),
        "frequency": messages.ranking(messages.frequency),
        "nouns": messages.ranking(messages.frequency * messages.is_noun),
        "tfidf": messages.ranking(messages.documents),  # with no typed tag, it is POP
        "hashtags": messages.ranking(messages.texts.shares @ messages.terms.tagged),
        "article-frequency": article.ranking(article.frequency),
        "article": article.ranking(article.frequency * article.is_noun),
        "article-names": article.ranking(article.frequency * article.terms.is_name),
    }
    private, own = _private(messages, min_owners), key_of(event)
    for method, ranking in lists.items():
        lists[method] = [(tag, score) for tag, score in ranking if tag not in private and key_of(tag) != own]
    if lists["article"] and lists["frequency"]:
        for method in MERGED_METHODS:
            pair = [[tag for tag, _ in lists[name]] for name in (method, "article")]
            lists[f"{method}-or-article"] = merge(pair)
            lists[f"{method}-and-article"] = merge(pair, in_all=True)
    return lists


def index_rows(
    messages: AnnotatedTexts, lists: Mapping[str, Ranking], min_owners: int = 1
) -> list[dict[str, Any]]:
    """The event's rows of `event_index`. `lists` are those of `suggest`."""
    uses = messages.terms.counts[messages.texts.of_post].tocsc()
    posts = dict(
        zip(messages.terms.spelled.to_pylist(), np.split(uses.indices, uses.indptr[1:-1]), strict=False)
    )
    default, in_article = dict(lists["default"]), dict(lists["article"])
    return [
        {
            "term": term,
            "messages": sorted(posts[term].tolist()) if term in posts else [],
            "event_messages": uses.shape[0],
            "article_uses": int(in_article.get(term, 0)),
            "score": default.get(term, 0.0),
        }
        for term in sorted({*posts, *default, *in_article} - _private(messages, min_owners))
    ]


def _private(messages: AnnotatedTexts, min_owners: int) -> set[str]:
    terms = messages.terms
    is_private = terms.is_tag & (messages.texts.owners_using(terms.counts) < min_owners)
    return set(terms.spelled.filter(pa.array(is_private)).to_pylist())


def _default(messages: AnnotatedTexts, article: AnnotatedTexts, reader: TagReader) -> Ranking:
    """(m + a / 2 + √(m·a)) × rarity, for nouns and names that are not bait.

    m counts the people who wrote the term, and again those who made it a hashtag; a counts its uses in the
    article. Each is a share of its largest. A singular and its plural are one tag, in the commoner form.
    A hashtag that is in use is not marked down for being a common word.
    """

    def people(uses: csr_array) -> np.ndarray:
        return messages.texts.owners_using(uses)

    written = people(messages.terms.counts) + people(messages.terms.tagged)
    in_messages, in_article, forms = Counter[str](), Counter[str](), dict[str, str]()
    for read, amounts, total in ((messages, written, in_messages), (article, article.frequency, in_article)):
        ranking = read.ranking(amounts * read.is_noun)
        for term, amount in ranking:
            lemma = term if read.lemmas.get(term, NO_NOUN) == NO_NOUN else read.lemmas[term]
            total[forms.setdefault(lemma, term)] += amount / ranking[0][1]  # type: ignore[assignment]
    both = ((term, in_messages[term], in_article[term]) for term in forms.values())
    best = dict(ranked((term, m + a / 2 + (m * a) ** 0.5) for term, m, a in both))
    in_use = set(messages.terms.spelled.filter(pa.array(messages.terms.is_tag)).to_pylist())
    kinds = reader.read(pa.array(best.keys(), pa.string()))["kind"].to_pylist()
    return ranked(
        (term, score if term in in_use else score * rarity(term))
        for (term, score), kind in zip(best.items(), kinds, strict=True)
        if kind not in ("bait", "camera or app")
    )
