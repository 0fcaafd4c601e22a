"""A crowd's answers to the word-cloud test, the grouping of tags, and the relevance of ranked photos.

Where a voter answered a question twice, the later answer counts.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations
from statistics import fmean
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse.csgraph import connected_components

from tagmill.algorithms.bootstrap import mean_interval
from tagmill.algorithms.ranking_metrics import judged_measures, paired_t_test
from tagmill.errors import InputError

MOST_GUESSES = 4  # a voter who ticks more subjects has not recognised the cloud


def evaluate_clouds(answers: pa.Table, lemmas: Callable[[str], Sequence[str]]) -> list[dict[str, Any]]:
    """How often each subject is among a voter's one to four guesses, and last all of them.

    Where no subjects were offered the guesses are typed, and `dogs` and `a dog` both guess `dog`.
    """

    def is_right(subject: str, guess: str, is_typed: bool) -> bool:
        wanted = set(lemmas(subject)) if is_typed else set()
        return _squeezed(guess) == _squeezed(subject) or (bool(wanted) and wanted <= set(lemmas(guess)))

    points: dict[str, list[float]] = defaultdict(list)
    for (subject, _), rows in _by_question(answers, "subject", "topic_id").items():
        for row in rows:
            guesses = row["guess"] or []
            is_hit = any(is_right(subject, guess, not row.get("offered")) for guess in guesses)
            points[subject].append(float(is_hit and len(guesses) <= MOST_GUESSES))
    subjects = [*sorted(points.items()), (None, [point for some in points.values() for point in some])]
    return [
        {"subject": subject, **_mean(some, "guessed"), "guesses": len(some)} for subject, some in subjects
    ]


def compare_clouds(answers: pa.Table, lemmas: Callable[[str], Sequence[str]]) -> list[dict[str, Any]]:
    """How often each subject is guessed from its relevant posts' cloud, and from its irrelevant posts'.

    The last row has the means over the subjects with both, and the two-sided p of a paired t-test.
    """

    def shares(posts: str) -> dict[str, float]:
        own = answers.filter(pc.equal(answers["made_from"], posts))
        return (
            {row["subject"]: row["guessed"] for row in evaluate_clouds(own, lemmas)[:-1]} if len(own) else {}
        )

    relevant, irrelevant = shares("relevant"), shares("irrelevant")
    if not (subjects := sorted(relevant.keys() & irrelevant.keys())):
        raise InputError("No subject has answers for both its relevant and its irrelevant posts' cloud.")
    ones, others = ([found[subject] for subject in subjects] for found in (relevant, irrelevant))
    untested = dict.fromkeys(("low", "high", "p"))
    rows = [
        {"subject": subject, "relevant": one, "irrelevant": other, "difference": one - other} | untested
        for subject, one, other in zip(subjects, ones, others, strict=True)
    ]
    means = {"subject": None, "relevant": fmean(ones), "irrelevant": fmean(others)}
    difference = _mean([one - other for one, other in zip(ones, others, strict=True)], "difference")
    return [*rows, means | difference | {"p": paired_t_test(ones, others)}]


def evaluate_aspects(answers: pa.Table, groups: Sequence[str]) -> list[dict[str, Any]]:
    """Each photo's aspects. Two tags belong together when most people say so: two of three, for example.

    `agreement` is the share of pairs of tags on which two of the photo's voters agree, on average.
    """
    aspects = []
    for (post_id,), rows in _by_question(answers, "post_id").items():
        tags = sorted({tag for row in rows for name in ("offered", *groups) for tag in row[name] or []})
        members = np.array([[[tag in (row[name] or []) for tag in tags] for name in groups] for row in rows])
        together = np.einsum("vgi,vgj->vij", members, members) > 0
        pairs = [grouping[np.triu_indices(len(tags), 1)] for grouping in together]
        agreements = [np.mean(one == other) for one, other in combinations(pairs, 2) if len(one)]
        count, aspect_of = connected_components(2 * together.sum(0) > len(rows))
        facts = {"people": len(rows), "agreement": float(np.mean(agreements)) if agreements else None}
        for aspect in range(count):
            own = [tag for tag, its in zip(tags, aspect_of, strict=True) if its == aspect]
            aspects.append({"post_id": post_id, "aspect": aspect + 1, "tags": own, **facts})
    return aspects


def evaluate_relevance(answers: pa.Table, ranking: pa.Table) -> list[dict[str, Any]]:
    """Each method's measures, over the groups. A photo is relevant when most of its voters say so."""
    judged = answers.filter(answers["relevant"].is_valid())
    relevant = {
        photo: 2 * sum(row["relevant"] for row in rows) > len(rows)
        for photo, rows in _by_question(judged, "group", "post_id").items()
    }
    asked = {group for group, _ in relevant}
    lists: dict[str, dict[str, list[bool | None]]] = defaultdict(lambda: defaultdict(list))
    for row in ranking.sort_by("rank").to_pylist():
        if row["group"] in asked:
            lists[row["method"]][row["group"]].append(relevant.get((row["group"], row["post_id"])))
    if not lists:
        raise InputError(
            "No group of the ranking has answers. Give the ranking that the tasks were made from."
        )
    rows = []
    for method, groups in sorted(lists.items()):
        measures = [judged_measures(groups[group]) for group in sorted(groups)]
        for name in measures[0]:
            mean = _mean([group[name] for group in measures], "value")
            rows.append({"method": method, "measure": name, **mean, "groups": len(groups)})
    return rows


def _by_question(answers: pa.Table, *key: str) -> dict[tuple[Any, ...], list[dict[str, Any]]]:
    questions: dict[tuple[Any, ...], dict[str, dict[str, Any]]] = defaultdict(dict)
    for row in answers.to_pylist():
        questions[tuple(row[name] for name in key)][row["voter_id"]] = row
    return {question: list(questions[question].values()) for question in sorted(questions, key=str)}


def _mean(values: Sequence[float], name: str) -> dict[str, Any]:
    return dict(zip((name, "low", "high"), mean_interval(values), strict=True))


def _squeezed(text: str) -> str:
    return "".join(filter(str.isalnum, text.lower()))
