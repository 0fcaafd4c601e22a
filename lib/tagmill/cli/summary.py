"""The few lines that end a run."""

import importlib
import json
from collections.abc import Sequence
from typing import Any

from tagmill.cli.printing import print_records, printable
from tagmill.jobs.run import Outcome
from tagmill.lake.store import Lake

EXAMPLES = 6

_VERDICTS = f"""
    WITH counted AS (
        SELECT CASE WHEN NOT kept THEN reason WHEN tag IS NULL THEN origin ELSE 'kept' END AS verdict,
               kept, count(*) AS uses,
               CASE WHEN kept OR reason IN ('off topic', 'not visible') THEN label ELSE tag END AS name
        FROM labels WHERE kept OR tag IS NOT NULL GROUP BY ALL
    )
    SELECT verdict, kept, sum(uses), min_by(name, (-uses, name), {EXAMPLES})
    FROM counted GROUP BY verdict, kept ORDER BY kept DESC, verdict <> 'kept', sum(uses) DESC, verdict
"""


def print_summary(lake: Lake, outcomes: Sequence[Outcome], form: str) -> None:
    if form != "table":
        print_records([_as_record(outcome, form) for outcome in outcomes], form)
        return
    ran = {outcome.job.name: outcome.details for outcome in outcomes if outcome.details is not None}
    if not ran:
        print("Nothing has changed: the tables are up to date.")
    for job, details in ran.items():
        for line in _describe(lake, job, details):
            print(printable(line))
    if any(outcome.job.name == "report" for outcome in outcomes):
        print(f"Report: {lake.root / 'report.html'}")


def _as_record(outcome: Outcome, form: str) -> dict[str, Any]:
    return {
        "job": outcome.job.name,
        "status": "skipped" if outcome.details is None else "succeeded",
        "seconds": round(outcome.seconds, 2),
        "details": outcome.details if form == "json" else json.dumps(outcome.details),
    }


def _describe(lake: Lake, job: str, details: dict[str, Any]) -> list[str]:
    match job:
        case "ingest":
            counts = [f"{details['added']:,} added"]
            counts += [
                f"{details[name]:,} {name.replace('_', ' ')}"
                for name in ("updated", "unchanged", "repeated", "left_out")
                if details.get(name)
            ]
            lines = [f"Posts: {', '.join(counts)}"]
            if details["rejected"]:
                lines.append(f"Unreadable rows: {details['rejected']:,}; see the rejected_rows table")
            if details.get("withdrawn"):
                lines.append(f"Posts removed, as they are now private: {details['withdrawn']:,}")
            if details.get("outdated"):
                lines.append(f"Posts not changed, as the lake has newer data: {details['outdated']:,}")
            if details.get("ignored_files"):
                lines.append(f"Files of no known format, passed over: {details['ignored_files']:,}")
            return lines
        case "vocabulary":
            return [f"Tags: {details['tags']:,} distinct, on {details['tagged_posts']:,} posts"]
        case "hits" if not details["converged"]:
            return [f"HITS did not converge (error {details['error']:.1g}); raise hits.max_rounds"]
        case "topics":
            return [f"Topics: {details['topics']}"]
        case "votes":
            return [
                f"Votes: {details['added']:,} added; {details['votes']:,} on {details['ballots']:,} ballots"
            ]
        case "crowd" if details["voters"]:
            unsettled = [] if details["converged"] else ["The default did not converge; raise crowd.passes"]
            voters = f"Voters: {details['voters']:,}, of whom {details['spammers']:,} look like spammers"
            return [f"{voters}; read as {details['choice']} choice", *unsettled]
        case "labels":
            unmatched = details["unmatched_classes"]
            return [f"No tag gives these classes: {', '.join(unmatched)}"] * bool(unmatched) + [
                f"  {verdict if kept else f'dropped: {verdict}':<26}{uses:>11,}  {', '.join(examples)}"
                for verdict, kept, uses, examples in lake.connect().sql(_VERDICTS).fetchall()
            ]
    describe = getattr(importlib.import_module(f"tagmill.jobs.{job}"), "describe", None)
    return describe(lake, details) if describe else []
