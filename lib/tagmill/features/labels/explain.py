"""`tagmill explain`: the stored evidence on a tag or a post, step by step, with no JVM."""

import math
import sys
from argparse import Namespace

from duckdb import DuckDBPyConnection

from tagmill.cli.context import open_lake
from tagmill.cli.output import print_records
from tagmill.errors import InputError
from tagmill.features.crowd.spec import VOTED
from tagmill.features.dataset.spec import GLOSSES
from tagmill.features.labels import weights as w
from tagmill.features.labels.spec import (
    ADDED,
    CORRECTED,
    EXCLUDED,
    FINAL_REASONS,
    POST_ODDS,
    RULE,
    SCORED_REASONS,
    SUGGESTED,
    UNSURE,
    WITHDRAWN,
)
from tagmill.lake.publications import published
from tagmill.lake.queries import Row, query_rows
from tagmill.text.hashtags import normalise

NEIGHBOURS = 8
NEAR_MISSES, NEAR_SCORE = 3, 0.5  # of the unsure inferred labels, a post shows so many that score so much
_ABOVE_PIXELS = (*FINAL_REASONS, CORRECTED, RULE, WITHDRAWN, EXCLUDED, VOTED)
# What each column of `tag_labels` says, when it raises the score and when it lowers it.
FINDINGS = {
    "lists": ("on your keep list", "on your stop list"),
    "kind": ("", "its words rule it out: {kind}"),
    "words": (
        "its words can be seen, or are unknown",
        "its words name nothing to be seen, or are run together",
    ),
    "bait": ("", "it goes with any subject, or you stopped the tag"),
    "echo": ("", "only a piece of the tag, and the plain word seldom goes with it"),
    "owners": ("", "made up or unknown, and few owners use it"),
    "authority": ("", "among the most generic tags"),
}

_TAG = """
    SELECT * FROM (FROM vocabulary WHERE tag = $1)
    LEFT JOIN (FROM stophashtags WHERE tag = $1) USING (tag)
    LEFT JOIN (FROM tag_hits WHERE tag = $1) USING (tag)
"""
_VERDICTS = """
    SELECT label, origin, kept, reason, count(*) AS posts, avg(score) AS score FROM labels WHERE {}
    GROUP BY label, origin, kept, reason
    ORDER BY origin <> 'owner', label, kept DESC, posts DESC, reason, origin
"""
_ADDED = "SELECT tag FROM added_tags WHERE post_id = $1"
_CALIBRATED = "SELECT 1 FROM audit_scores WHERE score <> raw_score LIMIT 1"


def explain(arguments: Namespace) -> None:
    lake, config = open_lake(arguments)
    db, by_topics = published(lake).connect(), config.labels.method == "topics"
    if arguments.post is None:
        print_records(explain_tag(db, normalise(arguments.tag), by_topics), arguments.format)
    elif rows := explain_post(db, arguments.post, by_topics) + explain_dataset_row(db, arguments.post):
        print_records(shown := rows if arguments.all else without_unlikely(rows), arguments.format)
        if hidden := len(rows) - len(shown):
            print(f"{_some(hidden, 'less likely inferred label')} not shown; see --all.", file=sys.stderr)
    elif arguments.format == "table":
        print("The post has no tags, and so no labels.")


def explain_tag(db: DuckDBPyConnection, tag: str, by_topics: bool = False) -> list[Row]:
    """What each job found of the tag, and where a label so spelled was inferred or corrected.

    A word that is no tag is explained as a label, if it is one.
    """
    found = query_rows(db, _TAG, tag)
    steps = [*_tag_steps(db, found[0]), *_feature_steps(db, found[0], by_topics)] if found else []
    wanted = "coalesce(tag, lower(label)) = $1" if found else "lower(label) = $1"
    for verdict in query_rows(db, _VERDICTS.format(wanted), tag):
        origin = "" if found and verdict["origin"] == "owner" else f" ({verdict['origin']})"
        posts = _some(verdict["posts"], "post")
        finding = f"{verdict['reason']}{origin}: {posts}, mean score {verdict['score']:.2f}"
        steps.append(_step("kept" if verdict["kept"] else "dropped", finding, verdict["label"]))
    if not steps:
        raise InputError(f"No post has the tag or label {tag}.")
    return steps


def explain_post(db: DuckDBPyConnection, post: str, by_topics: bool = False) -> list[Row]:
    """The post's rows of `labels`, each with the evidence that made its score."""
    order = "kept DESC, tag IS NULL, score DESC, label, tag"
    labels = query_rows(db, f"SELECT * FROM labels WHERE post_id = $1 ORDER BY {order}", post)
    if not labels:
        found = query_rows(db, "SELECT len(tags) AS tags FROM posts WHERE post_id = $1", post)
        if not found or found[0]["tags"]:
            raise InputError(
                f"Post {post} " + ("has no labels yet. Run `tagmill run`." if found else "is not here.")
            )
    added = {row["tag"] for row in query_rows(db, _ADDED, post)}
    seen = {row["label"]: row for row in query_rows(db, "FROM pixel_evidence WHERE post_id = $1", post)}
    tags = [row["tag"] for row in labels if row["tag"] is not None]
    readings = query_rows(db, "SELECT * FROM tag_labels WHERE tag IN (SELECT unnest($1::VARCHAR[]))", tags)
    is_audited = bool(query_rows(db, _CALIBRATED))
    evidence = {(row["tag"], row["label"]): row for row in readings}
    rows = []
    for row in labels:
        odds = _log_odds(row, evidence.get((row["tag"], row["label"])), row["tag"] in added, by_topics)
        is_calibrated = is_audited and row["reason"] in SCORED_REASONS
        if row["label"] in seen and row["reason"] not in _ABOVE_PIXELS:
            why = _with_pixels(seen[row["label"]], _why(row, odds), row["score"] if is_calibrated else None)
        elif is_calibrated and odds:
            why = _why(row, odds | {"audit": _calibration(row["score"], sum(odds.values()))})
        else:
            why = _why(row, odds) + ("; calibrated by the audit" if is_calibrated else "")
        shown = {name: row[name] for name in ("tag", "label", "origin", "score", "kept", "reason")}
        rows.append(shown | {"evidence": why})
    return rows


def without_unlikely(rows: list[Row]) -> list[Row]:
    """A post's rows, best first, less the inferred labels that are stored only to rank photos by."""
    unsure = [row for row in rows if row["origin"] == "inferred" and row["reason"] == UNSURE]
    near = [row for row in unsure[:NEAR_MISSES] if row["score"] >= NEAR_SCORE]
    return [row for row in rows if row in near or row not in unsure]


def explain_dataset_row(db: DuckDBPyConnection, post: str) -> list[Row]:
    """What became of the post's photo in the training set, as one more row."""
    query = "FROM dataset LEFT JOIN (SELECT post_id, error FROM images) USING (post_id) WHERE post_id = $1"
    return [
        {"tag": None, "label": ", ".join(row["labels"]) or None, "origin": "dataset", "score": None}
        | {"kept": row["split"] is not None, "reason": row["reason"] or f"in {row['split']}"}
        | {
            "evidence": row["error"]
            or (row["copy_of"] and f"of post {row['copy_of']}")
            or GLOSSES.get(row["reason"], "")
        }
        for row in query_rows(db, query, post)
    ]


def _tag_steps(db: DuckDBPyConnection, tag: Row) -> list[Row]:
    seen = "unknown" if tag["visibility"] is None else f"{tag['visibility']:.2f}"
    words = f"“{' '.join(tag['words']) or tag['tag']}”"
    if tag["english"]:
        languages = f"from {', '.join(tag['languages'])}: " if tag["languages"] else ""
        words += f" ({languages}“{tag['english']}”)"
    steps = [
        _step("vocabulary", f"on {_some(tag['posts'], 'post')} by {_some(tag['owners'], 'owner')}"),
        _step("vocabulary", f"reads as {words}; {tag['kind'] or f'visibility {seen}'}"),
    ]
    query = f"SELECT other FROM cooccurrence WHERE tag = $1 ORDER BY weight DESC, other LIMIT {NEIGHBOURS}"
    if neighbours := [row["other"] for row in query_rows(db, query, tag["tag"])]:
        steps.append(_step("cooccurrence", f"goes with {', '.join(neighbours)}"))
    if tag["score"] is not None:
        verdict, baseline = ("stop" if tag[name] else "no stop" for name in ("is_stop", "published_stop"))
        spread = f"under {_some(tag['subjects'], 'subject')} with evenness {tag['evenness']:.2f}"
        steps.append(_step("stophashtags", f"{verdict}: score {tag['score']:.2f}, {spread}"))
        steps.append(_step("stophashtags", f"baseline score {tag['published_score']:.2f}: {baseline}"))
    if tag["authority"] is not None:
        steps.append(_step("hits", f"authority {tag['authority']:.2g}"))
    return steps


def _feature_steps(db: DuckDBPyConnection, tag: Row, by_topics: bool) -> list[Row]:
    kind = tag["kind"] or "an animal word that may mean a person"
    return [
        _step(feature, findings[row[feature] < 0].format(kind=kind), row["label"], round(row[feature], 2))
        for row in query_rows(db, "SELECT * FROM tag_labels WHERE tag = $1 ORDER BY label", tag["tag"])
        for feature, findings in FINDINGS.items()
        if row[feature] and (feature in w.TOPIC_FILTER_FEATURES or not by_topics)
    ]


def _log_odds(row: Row, reading: Row | None, is_added: bool, by_topics: bool) -> dict[str, float]:
    """Those that add up to the uncalibrated score of an owner's tag; none for any other row."""
    if reading is None:
        return {}
    if by_topics:
        odds = {name: reading[name] for name in w.TOPIC_FILTER_FEATURES} | {"topic filter": row["agreement"]}
    else:
        odds = {name: reading[name] for name in FINDINGS} | {name: row[name] for name in POST_ODDS}
    return {name: value or 0.0 for name, value in odds.items()} | {ADDED: w.CHOSEN * is_added}


def _calibration(score: float, uncalibrated_odds: float) -> float:
    """The log-odds that the audit added. A score has four decimals."""
    score = min(max(score, 0.00005), 0.99995)
    return round(math.log(score / (1 - score)) - uncalibrated_odds, 2)


def _why(row: Row, odds: dict[str, float]) -> str:
    if row["reason"] == CORRECTED:
        return "your correction"
    if row["reason"] == RULE:
        return "your rule for this tag"
    if row["reason"] == EXCLUDED:
        return "another tag is among the class's exclusions"
    if not odds:
        if row["via"] is None:
            return "suggested by the tags together" if row["origin"] == "inferred" else ""
        return (
            f"suggested most by {row['via']}" if row["reason"] == SUGGESTED else f"follows from {row['via']}"
        )
    return ", ".join(f"{feature} {value:+.2f}" for feature, value in odds.items() if value)


def _with_pixels(seen: Row, by_tags: str, calibrated: float | None) -> str:
    """The log-odds that make the score, then what made the tags' own score."""
    share = f" ({seen['lookalike_share']:.0%} so tagged)" if seen["lookalikes"] else ""
    odds = (
        f"prior {seen['prior']:+.2f}, image-text {seen['image_text']:+.2f}, "
        f"look-alikes {seen['lookalikes']:+.2f}{share}, tags {seen['tags']:+.2f}"
    )
    if seen["other_classes"]:
        odds += f", other classes {seen['other_classes']:+.2f}"
    if calibrated is not None:
        total = sum(
            seen[name] or 0 for name in ("prior", "image_text", "lookalikes", "tags", "other_classes")
        )
        odds += f", audit {_calibration(calibrated, total):+.2f}"
    return f"{odds}; the tags alone gave {seen['tags_score']:.2f}: {by_tags}" if seen["tags_score"] else odds


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _step(step: str, finding: str, label: str | None = None, log_odds: float | None = None) -> Row:
    return {"step": step, "label": label, "log_odds": log_odds, "finding": finding}
