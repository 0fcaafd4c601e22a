"""How far each post's labels match a query's terms."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from tagmill.algorithms.bags import Bags
from tagmill.features.crowd.spec import VOTED
from tagmill.features.labels import spec as reasons
from tagmill.lake.views import quoted
from tagmill.serving.search.query import Term, as_stored
from tagmill.serving.view import View

DROPPED_WORD_SCORE = 0.5

# These say that a word is no label, and nothing against the photo: `paris` still finds the posts with #paris.
_ABOUT_THE_WORD = (
    *(reasons.NO_CLASS, *reasons.KINDS, reasons.BAIT, reasons.SENSITIVE),
    *(reasons.UNSEEN, reasons.RARE, reasons.OWN, reasons.UNREAD),
)
_MATCHES = f"""
    WITH judged AS (
        SELECT post_id, label,
            CASE WHEN kept THEN score
                WHEN reason IN ({", ".join(map(quoted, _ABOUT_THE_WORD))}) AND NOT refused
                THEN greatest(score, {DROPPED_WORD_SCORE})
            END AS found,
            refused OR (NOT kept AND reason IN ('{reasons.NOT_SHOWN}', '{VOTED}')) AS denied
        FROM verdicts WHERE label IN ({{labels}}) AND (found IS NOT NULL OR denied)
    )
    SELECT post_id, hash(post_id) AS key, ({{score}}) / {{count}} AS score,
        {{terms}} AS terms, {{denied}} AS denied
    FROM judged GROUP BY post_id
"""
_BY_TOPIC = """
    SELECT post_id, hash(post_id) AS key, avg(weight) AS score
    FROM (
        SELECT post_id, label FROM labels WHERE origin <> 'inferred'
        EXCEPT SELECT post_id, label FROM verdicts WHERE refused
    ) JOIN (SELECT label, avg(weight) AS weight FROM weights GROUP BY label) USING (label)
    GROUP BY post_id
"""
# A word goes by the class that is spelled like it, and by those that its plainest tag gives.
_AS_CLASSES = """
    FROM by_word UNION
    SELECT by_word.* REPLACE (class AS label) FROM by_word JOIN (
        SELECT lower(label) AS word, label AS class FROM classes
        UNION
        SELECT word, label FROM (
            SELECT labels[1] AS word, arg_min(tag, (tag <> labels[1], tag_id)) AS tag
            FROM vocabulary WHERE len(labels) = 1 GROUP BY word
        ) JOIN tag_labels USING (tag) SEMI JOIN classes USING (label)
    ) ON word = label
"""


def match_terms(view: View, terms: Sequence[Term]) -> pa.Table:
    """For each post whose labels say anything of the terms: its `key` in the photo index, its mean `score`
    over the terms, how many `terms` it has, and whether one is `denied` by a person or by its photo.
    """
    parameters: dict[str, str] = {}

    def parameter(label: str) -> str:
        return parameters.setdefault(as_stored(view.snapshot, label), f"${len(parameters) + 1}")

    # An aggregate for each label takes one pass, where grouping by reading, term and post would take three.
    scores, denials = [], []
    for term in terms:
        readings = [sorted(set(map(parameter, reading))) for reading in term.readings]
        scores.append(score := f"greatest({', '.join(map(_mean_score, readings))})")
        own = ", ".join(label for reading in readings for label in reading)
        denials.append(f"{score} IS NULL AND bool_or(judged.denied AND label IN ({own}))")
    query = _MATCHES.format(
        labels=", ".join(parameters.values()),
        score=" + ".join(f"coalesce({score}, 0)" for score in scores),
        count=len(terms),
        terms=" + ".join(f"({score} IS NOT NULL)::INT" for score in scores),
        denied=" OR ".join(denials),
    )
    with view.connect() as db:
        return pa.table(db.sql(query, params=list(parameters)))


def _mean_score(labels: list[str]) -> str:
    """An expression that is null unless the post has each of the labels, which are given as parameters."""
    scores = " + ".join(f"max(if(label = {label}, found, NULL))" for label in labels)
    return f"({scores}) / {len(labels)}"


def match_topic(view: View, terms: Sequence[Term]) -> pa.Table:
    """Giannoulakis's ranking: find the topic that matches the terms best, and give each post its R for it."""
    topics, labels = view.snapshot.topics, [label.lower() for term in terms for label in term.readings[0]]
    words = Bags.from_text(pa.array([labels], pa.list_(pa.string())), topics.words)
    words, candidates = words.keep(words.ids >= 0), topics.subject_topics()
    weights = pa.table({"label": topics.words[:0], "weight": np.zeros(0)})
    if len(words.ids) and len(candidates):
        best = candidates[topics.match(words, candidates).argmax()]
        weights = pa.table({"label": topics.words, "weight": topics.vectors @ topics.centres[best]})
    with view.connect() as db:
        db.register("by_word", weights)
        db.register("weights", pa.table(db.sql(_AS_CLASSES)))
        return pa.table(db.sql(_BY_TOPIC))
