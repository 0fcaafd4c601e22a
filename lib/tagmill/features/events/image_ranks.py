"""An event's images, ranked by each method."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.stats import rankdata

from tagmill.algorithms.bags import pair_keys
from tagmill.features.events.message_scores import (
    ALONE,
    MOST_SUB_EVENTS,
    best,
    distinctness,
    inverse_frequency,
)
from tagmill.lake.queries import Row
from tagmill.recommend.events import merge

MERGED = 10  # of each source's images, for both
CANDIDATES = 100  # for the default, whose embeddings are compared
LEAST_TYPICAL = 0.25  # what is left of the score of the candidate that looks least like the others
SAME_SUB_EVENT = 0.8  # what is left of it once its sub-event has an image
LOOK_ALIKE = 0.95  # the cosine of two embeddings above which the second image adds nothing

_SHOWN = ["post_id", "page", "image", "duplicate_group"]
_BEST_COPY_FIRST = [("usable", "descending"), ("sharpness", "descending")]


@dataclass(frozen=True)
class Images:
    """Some occurrences in one event, with near-copies as one image."""

    shown: pa.Table  # each image's best copy
    of_occurrence: np.ndarray
    sub_events: np.ndarray  # of each occurrence
    posts: np.ndarray
    owners: np.ndarray

    @staticmethod
    def of(occurrences: pa.Table) -> Images:
        occurrences = occurrences.sort_by(_BEST_COPY_FIRST + [(name, "ascending") for name in _SHOWN])
        image, post, owner = (
            occurrences[name].combine_chunks().dictionary_encode().indices.to_numpy()
            for name in ("duplicate_group", "post_id", "owner")
        )
        shown = occurrences.take(np.unique(image, return_index=True)[1])

        def distinct(values: np.ndarray) -> np.ndarray:
            return np.bincount(np.unique(pair_keys(image, values)) >> 32, minlength=len(shown))

        return Images(shown, image, occurrences["sub_event"].to_numpy(), distinct(post), distinct(owner))

    @property
    def usable(self) -> np.ndarray:
        return pc.and_(self.shown["usable"], self.shown["photos"]).to_numpy()

    def tfidf_scores(self, events: int) -> np.ndarray:
        """Times posted × ln(events / events that have it)."""
        return self.posts * inverse_frequency(events, self.shown["events"].to_numpy())

    def by_score(self, scores: np.ndarray) -> np.ndarray:
        """The usable images, the best first."""
        order = best(scores, len(scores), self.posts)
        return order[self.usable[order]]

    def by_sub_event(self, scores: np.ndarray, most: int) -> list[int]:
        """The best image of each sub-event, the largest first. Then the others, by their scores."""
        order, chosen = self.by_score(scores), dict[int, None]()
        left = np.zeros(len(scores), np.int64)  # the higher the better, and 0 for what cannot be taken
        left[order] = np.arange(len(order), 0, -1)
        left[scores < min(1e-9, scores.max(initial=0))] = 0  # it is in every event
        for sub_event in np.unique(self.sub_events[self.sub_events != ALONE]):
            own = self.of_occurrence[self.sub_events == sub_event]
            if left[image := int(own[left[own].argmax()])] and len(chosen) < most:
                chosen[image], left[image] = None, 0
        return list(chosen | dict.fromkeys(order[:most].tolist()))[:most]

    def rows(self, images: Any, scores: np.ndarray) -> list[Row]:
        chosen = np.asarray(images, np.int64)
        rows = self.shown.select(_SHOWN).take(chosen).append_column("posts", [self.posts[chosen]])
        return rows.append_column("score", [scores[chosen].astype(float)]).to_pylist()


def baseline_rankings(occurrences: pa.Table, events: int, top: int) -> dict[str, list[Row]]:
    """McParlane's P, S, TWR and WEB, and `frequency`: the posts' own images, unfiltered."""
    own = Images.of(occurrences.filter(occurrences["page"].is_null()))
    linked = Images.of(occurrences.filter(occurrences["page"].is_valid()))
    rankings, most = {"frequency": own.rows(best(own.posts, top), own.posts)}, max(top, MERGED)
    for method, images in (("twr", own), ("web", linked)):
        rankings[method] = images.rows(images.by_score(images.posts)[:top], images.posts)
    for source, images in (("messages", own), ("pages", linked)):
        scores = images.tfidf_scores(events)
        rankings[f"p-{source}"] = images.rows(images.by_score(scores)[:most], scores)
        rankings[f"s-{source}"] = images.rows(images.by_sub_event(scores, most), scores)
    for method in "ps":
        lists = [rankings[f"{method}-{source}"][:MERGED] for source in ("pages", "messages")]
        rows = {row["duplicate_group"]: row for ranking in lists for row in ranking}
        merged = merge([[row["duplicate_group"] for row in ranking] for ranking in lists])
        rankings[f"{method}-both"] = [rows[group] | {"score": score} for group, score in merged]
    return {method: rows[:top] for method, rows in rankings.items()}


def default_candidates(images: Images, events: int) -> list[Row]:
    """By log2(1 + owners) × distinctness × (the share of its posts that are on this event)².

    One account cannot lift an image by posting it again, and spam sinks even where it is under only a few
    of the events.
    """
    event_counts, all_posts = images.shown["events"].to_numpy(), images.shown["all_posts"].to_numpy()
    scores = np.log2(1 + images.owners) * distinctness(events, event_counts) * (images.posts / all_posts) ** 2
    chosen = images.by_score(scores)[:CANDIDATES]
    clustered = images.sub_events != ALONE
    largest = np.full(len(scores), MOST_SUB_EVENTS)  # of each image's sub-events, which are numbered by size
    np.minimum.at(largest, images.of_occurrence[clustered], images.sub_events[clustered])
    sub_events = np.where(largest[chosen] < MOST_SUB_EVENTS, largest[chosen], ALONE).tolist()
    return [
        row | {"sub_event": own} for row, own in zip(images.rows(chosen, scores), sub_events, strict=True)
    ]


def pick_default(
    scores: np.ndarray, sub_events: np.ndarray, embeddings: np.ndarray
) -> Iterator[tuple[int, float]]:
    """Candidates and their final scores, the best first. An embedding that is missing is all zeros.

    What many people saw at an event looks alike, so a candidate gains by its similarity to the others. That
    decides among photos that were each posted once.
    """
    cosines = (embeddings @ embeddings.T).round(5)
    np.fill_diagonal(cosines, 0)
    typical = rankdata((cosines @ scores).round(6), "max") / len(scores)
    scores = scores * (LEAST_TYPICAL + (1 - LEAST_TYPICAL) * typical)
    left, shown = np.ones(len(scores), bool), np.zeros(len(scores), bool)
    while left.any():
        now = np.where(left, scores * np.where(shown, SAME_SUB_EVENT, 1), -1)
        pick = int(now.argmax())
        yield pick, float(now[pick])
        left &= cosines[pick] < LOOK_ALIKE
        left[pick] = False
        shown |= (sub_events == sub_events[pick]) & (sub_events != ALONE)
