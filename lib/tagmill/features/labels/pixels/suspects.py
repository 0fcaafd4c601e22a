"""`tagmill suspects`: the photos that do not show the class that their folder or their tag names."""

from argparse import Namespace

from duckdb import DuckDBPyConnection

from tagmill.cli.context import open_published
from tagmill.cli.output import print_rows
from tagmill.errors import InputError
from tagmill.features.labels.spec import NOT_SHOWN, SCORED_REASONS

EXAMPLES = 5  # in the summary of a run

# Of the other classes that a photo probably shows, the most specific is proposed.
_SUSPECTS = f"""
    WITH stated AS (
        SELECT post_id, label, max(score) AS score FROM labels
        SEMI JOIN classes USING (label) SEMI JOIN pixel_evidence USING (post_id, label)
        WHERE origin = 'owner' GROUP BY ALL
        HAVING bool_and(list_contains($scored, reason))
            AND coalesce(max(score) < $below, bool_or(reason = '{NOT_SHOWN}') AND NOT bool_or(kept))
    ), proposed AS (
        SELECT DISTINCT ON (post_id) post_id, label, score FROM labels JOIN classes USING (label)
        SEMI JOIN stated USING (post_id) WHERE origin <> 'owner' AND (kept OR score > 0.5)
        ORDER BY post_id, len(parents) DESC NULLS LAST, score DESC, label
    )
    SELECT post_id, stated.label AS filed_as, stated.score, proposed.label AS should_be,
           proposed.score AS should_be_score, image
    FROM stated LEFT JOIN proposed USING (post_id) JOIN posts USING (post_id)
    ORDER BY stated.score - coalesce(proposed.score, 0), post_id, filed_as
"""


def suspects(arguments: Namespace) -> None:
    db = open_published(arguments).connect()
    if not db.sql("FROM pixel_evidence SEMI JOIN classes USING (label) LIMIT 1").fetchall():
        raise InputError("No photo has been compared with a class. Run `tagmill run FOLDER --classes FILE`.")
    found = db.execute(_SUSPECTS, {"below": arguments.below, "scored": list(SCORED_REASONS)})
    names, rows = [column[0] for column in found.description], found.fetchall()
    if rows or arguments.format != "table":
        print_rows(names, rows, arguments.format)
    else:
        print("No photo seems misfiled. `--below 0.9` lists the doubtful ones.")


def describe_suspects(db: DuckDBPyConnection) -> list[str]:
    query = f"SELECT count(*) OVER (), post_id, filed_as, should_be FROM ({_SUSPECTS}) LIMIT {EXAMPLES}"
    if not (rows := db.execute(query, {"below": None, "scored": list(SCORED_REASONS)}).fetchall()):
        return []
    return [
        f"Photos that do not seem to show their class: {rows[0][0]:,}. `tagmill suspects` lists them.",
        *(f"  {post}: {f'{other}, ' if other else ''}not {label}" for _, post, label, other in rows),
    ]
