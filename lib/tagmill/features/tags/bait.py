"""Decides which tags are bait, or stophashtags: they go with any subject, and so say nothing of a photo.

Giannoulakis's score counts the subjects that a tag occurs under, so it grows with the sample. The
default asks how evenly the tag's *rate* spreads over them, which does not, and weighs that with
whether its words can be seen: sun and black go with anything too. A common tag whose words no dictionary
knows is judged by a logistic regression over how it is used.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csr_array
from scipy.special import expit

from tagmill.algorithms.bags import Bags
from tagmill.algorithms.otsu import otsu_threshold
from tagmill.features.tags.bait_weights import WEIGHTS
from tagmill.features.tags.spec import StophashtagSettings
from tagmill.features.tags.subjects import Subjects, choose_subjects
from tagmill.features.tags.usage import Usage, count_usage, describe_usage
from tagmill.spark.batches import Batches, sum_with, whole_partitions
from tagmill.text.hashtags import normalise
from tagmill.text.user_lists import is_listed
from tagmill.text.vocabulary import count_strings

SMALLEST_SUBJECT = 10  # a rate over fewer posts is taken over this many, or one post would outweigh all
# Evidence, in log-odds of being bait.
EVEN_ENOUGH = 0.25  # the evenness at which a tag whose words cannot be seen is as likely bait as not
EVENNESS_WEIGHT = 10.0
VISIBILITY_WEIGHT = 18.0  # so that no evenness makes bait of what is plainly visible
HARDLY_VISIBLE = 0.25  # below this, being less visible is no more a sign of bait
# An unknown word that is too rare for its usage to tell may well be seen, unless it co-occurs with bait: from
# no bait among its posts' tags to this share of it, it goes from plainly to hardly visible.
BAIT_SHARE, PLAINLY_VISIBLE = 0.25, 0.75
BAIT_WORDS, OTHER_KIND = 20.0, -20.0  # a place, a date or a camera has a reason of its own
FEWEST_OWNERS, FEWEST_SAMPLED = 5, 10  # a tag is judged by its usage from so many owners and sampled posts
FEWEST_USES = 1_000  # in the sample, of all common tags: with fewer, usage is mostly chance
USAGE_WEIGHT = 4.0  # `labels` counts any score against a tag, so one that is not stopped must score near 0
NEARLY_ALL = 0.8  # a tag on this share of the posts is what the corpus was collected by


@dataclass(frozen=True)
class Spread:
    """How tags fall under subjects. The counts of parts of a corpus add up."""

    # Sparse, so that a task's counts grow with its own posts and not with the whole vocabulary.
    under: csr_array  # subjects by tags: posts of the subject that carry the tag
    sums: csr_array  # by tag: its posts under any subject, and on all its posts the bait and the other tags
    subject_posts: np.ndarray
    posts: int

    def __add__(self, other: "Spread") -> "Spread":
        return Spread(*(getattr(self, part.name) + getattr(other, part.name) for part in fields(self)))

    @staticmethod
    def count(subjects_of: Bags, tags: Bags, subjects: int, reads_as_bait: np.ndarray) -> "Spread":
        carried, has_subject = tags.to_matrix(len(reads_as_bait), np.int32), subjects_of.sizes > 0
        under = subjects_of.to_matrix(subjects, np.int32).T.tocsr() @ carried
        by_post = np.stack([has_subject, carried @ reads_as_bait.astype(np.int64), tags.sizes - 1], axis=1)
        subject_posts = np.bincount(subjects_of.ids, minlength=subjects)
        return Spread(under, csr_array((carried.T @ by_post).T), subject_posts, int(has_subject.sum()))

    @cached_property
    def tag_posts(self) -> np.ndarray:
        return self.sums[[0]].toarray()[0]

    @property
    def bait_share(self) -> np.ndarray:
        bait, others = self.sums[[1, 2]].toarray()
        return bait / np.maximum(others, 1)

    @property
    def tag_subjects(self) -> np.ndarray:
        return np.bincount(self.under.indices, minlength=len(self.tag_posts))


class Counts(NamedTuple):
    """All that the posts say of the tags."""

    subjects: Subjects
    spread: Spread
    usage: Usage
    is_searched: np.ndarray  # by tag


def count_tags(
    scan: Callable[[list[str]], Batches], vocabulary: pa.Table, post_count: int, most_subjects: int
) -> Counts:
    """`scan` reads the given columns of `post_tag_ids`. `vocabulary` is in id order."""
    posts = scan(["post_key", "subjects", "tag_ids"])
    named = count_strings(posts, "subjects")
    subjects = choose_subjects(posts, named, vocabulary, post_count, most_subjects)
    usage = count_usage(scan(["post_key", "tag_ids", "owner_uses"]), vocabulary, post_count)
    is_searched = are_searched(vocabulary, named["text"], post_count)
    return Counts(subjects, count_spread(posts, subjects, vocabulary), usage, is_searched)


def count_spread(posts: Batches, subjects: Subjects, vocabulary: pa.Table) -> Spread:
    """`vocabulary` is in id order."""

    def count(part: pa.Table, model: tuple[Subjects, np.ndarray]) -> Spread:
        subjects, is_bait = model
        return Spread.count(subjects.of(part), Bags.from_arrow(part["tag_ids"]), len(subjects), is_bait)

    is_bait, none = reads_as_bait(vocabulary), Bags.from_lists([])
    wholes = whole_partitions(posts)  # counting takes room for the whole vocabulary, so few are best
    return sum_with(wholes, count, (subjects, is_bait), lambda: Spread.count(none, none, 0, is_bait))


def reads_as_bait(vocabulary: pa.Table) -> np.ndarray:
    return pc.equal(vocabulary["kind"], "bait").fill_null(False).to_numpy()


def baseline_scores(spread: Spread, subject_weight: float) -> np.ndarray:
    """S_H = a·(N_H − 1)/(N − 1) + (1 − a)·I_H/I, and 0 for a tag under one subject or none."""
    found = spread.tag_subjects
    subject_share = (found - 1) / max(len(spread.subject_posts) - 1, 1)
    post_share = spread.tag_posts / max(spread.posts, 1)
    return np.where(found > 1, subject_weight * subject_share + (1 - subject_weight) * post_share, 0)


def evenness(spread: Spread) -> np.ndarray:
    """(E − 1)/(N − 1), where E = (Σ rate)² / Σ rate² is the effective number of a tag's N subjects.

    Both sums leave out each use paired with itself, which is what makes a small sample look uneven.
    """
    under, size = spread.under.sorted_indices(), len(spread.tag_posts)
    posts = np.repeat(np.maximum(spread.subject_posts, SMALLEST_SUBJECT), np.diff(under.indptr))
    rate = under.data / posts
    total, squares = np.bincount(under.indices, rate, size), np.bincount(under.indices, rate**2, size)
    across = np.maximum(total**2 - squares, 0)
    within = np.bincount(under.indices, rate * (under.data - 1) / (posts - 1), size)
    # One more pair of uses within a subject, so that two stray uses are not perfect evenness.
    chance_pair = 2 * (total / np.maximum(spread.tag_posts, 1)) ** 2
    others = np.divide(across, within + chance_pair, out=np.zeros(size), where=spread.tag_subjects > 1)
    return np.minimum(others / max(len(spread.subject_posts) - 1, 1), 1)


def usage_odds(features: dict[str, np.ndarray], weights: dict[str, float]) -> np.ndarray:
    """The log-odds that each common tag is bait."""
    return weights["intercept"] + np.sum(
        [weights[name] * of_tag for name, of_tag in features.items()], axis=0
    )


def judge_by_usage(counts: Counts, even: np.ndarray, vocabulary: pa.Table) -> np.ndarray:
    """By tag, the log-odds of being bait; NaN where it has too few uses to tell."""
    odds, usage = np.full(len(vocabulary), np.nan), counts.usage
    if usage.posts.sum() >= FEWEST_USES:
        own_even = even if counts.subjects.are_own else None
        odds[: len(usage.posts)] = usage_odds(describe_usage(usage, own_even, vocabulary), WEIGHTS)
        odds[np.flatnonzero(~has_enough_uses(usage, vocabulary))] = np.nan
    return odds


def has_enough_uses(usage: Usage, vocabulary: pa.Table) -> np.ndarray:
    """By common tag."""
    owners = vocabulary["owners"].to_numpy()[: len(usage.posts)]
    return (owners >= FEWEST_OWNERS) & (usage.posts >= FEWEST_SAMPLED)


def are_searched(vocabulary: pa.Table, subjects: pa.Array, post_count: int) -> np.ndarray:
    """Whether posts were collected by each tag. It then goes with everything, and yet is no bait."""
    names = {normalise(subject) for subject in subjects.to_pylist()}
    return is_listed(vocabulary["tag"], names) | (vocabulary["posts"].to_numpy() >= NEARLY_ALL * post_count)


def bait_scores(
    even: np.ndarray,
    bait_share: np.ndarray,
    by_usage: np.ndarray,
    is_searched: np.ndarray,
    vocabulary: pa.Table,
) -> np.ndarray:
    """How likely each tag is bait: from its evenness and its words or, if those are unknown, its usage."""
    guessed = np.interp(bait_share, (0, BAIT_SHARE), (PLAINLY_VISIBLE, HARDLY_VISIBLE))
    visibility = pc.coalesce(vocabulary["visibility"], guessed).to_numpy()
    excess = np.maximum(visibility - HARDLY_VISIBLE, 0)
    odds = EVENNESS_WEIGHT * (even - EVEN_ENOUGH) - VISIBILITY_WEIGHT * excess
    is_unknown = pc.and_(vocabulary["visibility"].is_null(), vocabulary["kind"].is_null()).to_numpy()
    odds = np.where(is_unknown & ~np.isnan(by_usage), USAGE_WEIGHT * by_usage, odds)
    odds[is_unknown & is_searched] = OTHER_KIND
    kind = pc.if_else(pc.equal(vocabulary["kind"], "bait"), BAIT_WORDS, OTHER_KIND).fill_null(0)
    return expit(odds + kind.to_numpy())


def score_stophashtags(
    counts: Counts,
    vocabulary: pa.Table,
    stop: frozenset[str],
    keep: frozenset[str],
    settings: StophashtagSettings,
) -> tuple[pa.Table, float]:
    """The rows of `stophashtags`, and Otsu's threshold. `vocabulary` is in id order."""
    spread = counts.spread
    baseline, even = baseline_scores(spread, settings.subject_weight), evenness(spread)
    threshold = otsu_threshold(baseline[spread.tag_posts > 0])
    by_usage = judge_by_usage(counts, even, vocabulary)
    score = bait_scores(even, spread.bait_share, by_usage, counts.is_searched, vocabulary)
    is_stop = (score > settings.threshold) | is_listed(vocabulary["tag"], stop)
    rows = {
        "tag": vocabulary["tag"],
        "subjects": spread.tag_subjects,
        "published_score": baseline,
        "published_stop": baseline > threshold,
        "evenness": even,
        "score": score,
        "is_stop": is_stop & ~is_listed(vocabulary["tag"], keep),
    }
    return pa.table(rows), threshold
