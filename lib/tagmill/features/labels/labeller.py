"""From posts to the rows of `labels`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
import pyarrow as pa

from tagmill.algorithms.bags import Bags
from tagmill.features.labels import weights as w
from tagmill.features.labels.audit.calibration import Recalibration
from tagmill.features.labels.catalogue import Catalogue
from tagmill.features.labels.corrections import Corrections
from tagmill.features.labels.inference import Implications, Inference
from tagmill.features.labels.model import TERMS, Features, Model, terms
from tagmill.features.labels.parents import add_parents
from tagmill.features.labels.post_features import PostFeatures
from tagmill.features.labels.spec import (
    EXCLUDED,
    KEEP_LIST,
    NO_CLASS,
    POST_ODDS,
    REASONS,
    LabelSettings,
)
from tagmill.features.labels.suggestions import Suggester
from tagmill.features.labels.verdicts import LabelRows, Prior, Uses, judge

POSTS_A_BATCH = 16_384  # bounds a task's memory; a post's number must fit 16 bits, which sort fastest


class Method(Protocol):
    def rows(self, posts: pa.Table, catalogue: Catalogue) -> list[LabelRows]: ...


@dataclass(frozen=True)
class ByEvidence:
    """The default: add up every feature's log-odds, then infer what is missing."""

    prior: Prior
    features: PostFeatures
    implications: Implications
    suggester: Suggester
    settings: LabelSettings
    model: Model

    def rows(self, posts: pa.Table, catalogue: Catalogue) -> list[LabelRows]:
        return [rows for rows, _ in self.rows_with_features(posts, catalogue)]

    def rows_with_features(self, posts: pa.Table, catalogue: Catalogue) -> list[tuple[LabelRows, Features]]:
        """The owners', implied and suggested labels. A tag that the rules have settled has no features."""
        uses, embeddings = Uses.of(posts, catalogue.of_tag), self.features.cooccurrence
        senses, words = catalogue.senses(uses.tag_ids), uses.tag_ids.translate(embeddings.of_tag)
        words = senses.without_other_senses(words, uses.post, embeddings.word_of[uses.lemma])
        embedded = embeddings.embed(words)
        in_doubt = (self.prior.odds[uses.reading] > w.SETTLED).nonzero()[0]
        features = self.features.of(posts, uses.take(in_doubt), words, embedded)
        by_term = np.full((len(TERMS), len(uses.post)), np.nan, np.float32)
        by_term[:, in_doubt] = terms(self.model.owner, features)
        odds = {"sense": senses.odds} | dict(zip(TERMS, by_term, strict=True))
        given = judge(uses, catalogue.shown, self.prior, odds, self.settings.threshold)
        inference = Inference(embeddings, embedded, self.model, self.settings)
        implied = inference.imply(
            given, uses.lemma, self.implications, catalogue.is_unambiguous, senses.implies
        )
        suggested, by = inference.suggest(self.suggester, words, given, implied[0])
        if not senses.implies.all():
            refuted = senses.refuted(uses.post, uses.lemma, catalogue.implies, len(words))
            stays = ~refuted.holds(suggested.post, suggested.label)
            suggested, by = suggested.take(stays), {name: by[name][stays] for name in by}
        return [(given, features), implied, (suggested, by)]


@dataclass(frozen=True)
class Labeller:
    catalogue: Catalogue
    method: Method
    corrections: Corrections
    recalibration: Recalibration | None = field(default=None, kw_only=True)

    def label_batch(self, posts: pa.Table) -> pa.Table:
        return self._tabulate(self.by_tags(posts), posts)

    def by_tags(self, posts: pa.Table) -> LabelRows:
        """The rows as numbers, in the order of their posts, before any photo, audit, parent or correction."""
        return self._finish(self.method.rows(posts, self.catalogue), posts)

    def _finish(self, parts: list[LabelRows], posts: pa.Table) -> LabelRows:
        rows = LabelRows.join(parts)
        if self.catalogue.has_classes:
            rows = _within_classes(rows, Bags.from_arrow(posts["tag_ids"]), self.catalogue)
        return rows.take(rows.post.astype(np.uint16).argsort(kind="stable"))

    def _tabulate(self, rows: LabelRows, posts: pa.Table) -> pa.Table:
        catalogue, columns = self.catalogue, np.ascontiguousarray(rows.odds.T)
        odds = {name: pa.array(each, from_pandas=True) for name, each in zip(POST_ODDS, columns, strict=True)}
        return pa.table(
            {
                "post_id": posts["post_id"].take(rows.post),
                "tag": catalogue.tags.take(pa.array(rows.tag, mask=rows.tag < 0)),
                "label": catalogue.names.take(rows.label),
                "origin": pa.array(["owner", "inferred"]).take((rows.tag < 0).view(np.int8)),
                "score": rows.score,
                "kept": w.is_kept(rows.reason),
                "reason": pa.array(REASONS).take(rows.reason),
                "agreement": odds.pop("agreement"),
                "via": catalogue.names.take(pa.array(rows.via, mask=rows.via < 0)),
            }
            | odds
        )


def label_posts(posts: pa.Table, labeller: Labeller) -> Iterator[pa.Table]:
    """The rows of `labels` for rows of `post_tag_ids`."""
    for start in range(0, len(posts), POSTS_A_BATCH):
        rows = labeller.label_batch(posts.slice(start, POSTS_A_BATCH))
        if labeller.recalibration:
            rows = labeller.recalibration.apply(rows)
        yield labeller.corrections.apply(add_parents(rows, labeller.catalogue))


def _within_classes(rows: LabelRows, tag_ids: Bags, catalogue: Catalogue) -> LabelRows:
    """Drop what is no class, and the classes that another tag of the post rules out."""
    is_open = rows.reason != w.CODES[KEEP_LIST]
    is_other = is_open & w.is_kept(rows.reason) & ~catalogue.is_class(rows.label)
    is_excluded = is_open & tag_ids.translate(catalogue.excludes).holds(rows.post, rows.label)
    reason = np.where(is_other, w.CODES[NO_CLASS], np.where(is_excluded, w.CODES[EXCLUDED], rows.reason))
    return rows._replace(reason=reason, score=np.where(is_excluded, 0, rows.score))
