"""Tags for a new event's photo, from the event's outside text and the tags typed so far (McParlane 2016)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from tagmill.errors import InputError
from tagmill.recommend import EVENT_METHODS
from tagmill.recommend.sensitive import sensitive_among
from tagmill.text.entries import key_of
from tagmill.text.hashtags import normalise

Ranking: TypeAlias = list[tuple[str, float]]  # the best first

PRIOR_WEIGHT = 0.25  # of the default's list for no typed tag, beside a probability


def ranked(scores: Iterable[tuple[str, float]]) -> Ranking:
    """What scores above 0, the best first and ties by name."""
    return sorted((row for row in scores if row[1] > 0), key=lambda row: (-round(row[1], 9), row[0]))


def merge(lists: Sequence[Sequence[str]], in_all: bool = False) -> Ranking:
    """By summed 1 / rank, over the lists' union or their intersection."""
    scores: dict[str, float] = {}
    for items in lists:
        for rank, item in enumerate(items, 1):
            scores[item] = scores.get(item, 0) + 1 / rank
    wanted = set(scores).intersection(*lists) if in_all else scores
    return ranked((item, scores[item]) for item in wanted)


class EventSuggester:
    """One event's suggestions. C[i, j] counts the messages with both terms i and j."""

    def __init__(
        self, event: str, tags: Iterable[Mapping[str, Any]], index: Sequence[Mapping[str, Any]]
    ) -> None:
        """From the event's rows of `event_tags` and of `event_index`."""
        self._lists: dict[str, Ranking] = defaultdict(list)  # for no typed tag
        for row in sorted(tags, key=lambda row: row["rank"]):
            self._lists[row["method"]].append((row["tag"], row["score"]))
        self._own = key_of(event)
        self._article = [term for term, _ in ranked((row["term"], row["article_uses"]) for row in index)]
        self._terms = [row["term"] for row in index]
        self._places = {term: place for place, term in enumerate(self._terms) if index[place]["messages"]}
        self._prior = np.array([row["score"] for row in index])
        self._counts = np.array([len(row["messages"]) for row in index], int)
        self._messages = index[0]["event_messages"] if index else 0
        messages = np.array([message for row in index for message in row["messages"]], int)
        self._uses = csr_array(
            (np.ones(len(messages)), messages, np.append(0, self._counts.cumsum())),
            (len(index), self._messages),
        )

    def suggest(self, tags: Iterable[str] = (), method: str = "default") -> Ranking:
        """The method's list, without the typed tags. Where no message has one, it is that of `event_tags`."""
        if method not in EVENT_METHODS:
            raise InputError(f"An event has no method {method}. It has {', '.join(EVENT_METHODS)}.")
        typed = {normalise(tag).replace(" ", "") for tag in tags}
        known = sorted(self._places[tag] for tag in typed if tag in self._places)

        def new(ranking: Ranking) -> Ranking:
            return [(tag, score) for tag, score in ranking if tag not in typed and key_of(tag) != self._own]

        if not known or not method.startswith(("default", "tfidf")):
            return new(self._lists.get(method, []))
        scores = self._default(known) if method == "default" else self._tfidf(known)
        found = np.flatnonzero(scores)
        ranking = new(ranked(zip(map(self._terms.__getitem__, found), scores[found].tolist(), strict=True)))
        if not method.endswith("-article"):
            return ranking
        lists = [[tag for tag, _ in ranking], [tag for tag in self._article if tag not in typed]]
        return merge(lists, in_all="-and-" in method) if self._article else []

    def offer(self, tags: Iterable[str] = (), method: str = "default", prefix: str = "") -> Ranking:
        """What of that list a person sees: the tags that `prefix` begins, or else all but sensitive ones."""
        ranking = self.suggest(tags, method)
        if prefix := normalise(prefix):
            return [(tag, score) for tag, score in ranking if tag.startswith(prefix)]
        return [(tag, score) for tag, score in ranking if tag not in self._sensitive]

    @cached_property
    def _sensitive(self) -> set[str]:
        listed = (tag for ranking in self._lists.values() for tag, _ in ranking)
        return sensitive_among([*self._terms, *listed])

    def _tfidf(self, typed: list[int]) -> np.ndarray:
        """TF-IDF(N): Σ_j C[i, j] / C[j, j] × ln(messages / C[i, i])."""
        return self._together(typed, 0) * np.log(self._messages / np.maximum(self._counts, 1))

    def _default(self, typed: list[int]) -> np.ndarray:
        """The mean of C[i, j] / (C[j, j] + 1), and some of the term's score for no typed tag."""
        prior = self._prior / (self._prior.max() or 1)
        return (self._together(typed, 1) / len(typed) + PRIOR_WEIGHT * prior) * (prior > 0)

    def _together(self, typed: list[int], smoothing: float) -> np.ndarray:
        return self._uses @ (1 / (self._counts[typed] + smoothing) @ self._uses[typed])
