"""The labels that can be reviewed, and each one's posts with the most doubtful first."""

import pyarrow as pa

from tagmill.lake.queries import Row, query_rows
from tagmill.serving.posts import as_cards
from tagmill.serving.schemas import ReviewQuery
from tagmill.serving.snapshot import Snapshot, cached_per_snapshot
from tagmill.serving.verdicts import JOB_ROWS, meaning_of
from tagmill.serving.view import View

LABELS_LISTED = 500

_KEPT = f"""
    SELECT label, count(DISTINCT post_id) AS posts FROM ({JOB_ROWS}) WHERE kept AND label IN ?
    GROUP BY label ORDER BY posts DESC, label
"""
# By how much the edits change each label's count. Counting all posts again would be slow on a large lake.
_CHANGES = f"""
    WITH edited AS (
        FROM corrections
        UNION SELECT post_id, label, true FROM added_labels ANTI JOIN corrections USING (post_id, label)
    )
    SELECT label, sum(change) AS change FROM (
        SELECT label, kept::INT AS change FROM edited
        UNION ALL SELECT label, -count(DISTINCT post_id) FROM ({JOB_ROWS})
        SEMI JOIN edited USING (post_id, label) WHERE kept GROUP BY label
    ) GROUP BY label
"""
_COUNTS = """
    SELECT count(*) FILTER (state = 'kept') AS kept, count(*) FILTER (state = 'dropped') AS dropped,
        count(*) FILTER (state = 'untagged') AS untagged, count(override) AS corrected
    FROM of_label
"""
_REASONS = "SELECT reason, count(*) AS posts FROM of_label WHERE {wanted} GROUP BY ALL ORDER BY 2 DESC, 1"
# A page starts after the rank and id of the last one's end, so verdicts given meanwhile skip no post.
_PAGE = """
    SELECT post_id, kept AS verdict, override, unnest(uncorrected), {rank} AS rank FROM of_label
    WHERE {wanted} AND (rank, post_id) > (?::DOUBLE, ?::VARCHAR) ORDER BY rank, post_id LIMIT ? OFFSET ?
"""
_VIEWS = {  # those that people have judged come last
    "kept": {"wanted": "state = 'kept'", "rank": "if(override, 2, coalesce(score, 0))"},
    "dropped": {"wanted": "state = 'dropped'", "rank": "if(NOT override, 2, 1 - coalesce(score, 0))"},
    "untagged": {"wanted": "state = 'untagged'", "rank": "1 - coalesce(score, 0)"},
    "corrected": {"wanted": "override NOT NULL", "rank": "0"},
}


@cached_per_snapshot(1)
def list_labels(snapshot: Snapshot) -> list[Row]:
    """The user's classes or, without any, the labels that are kept most. The counts are before any edit."""
    snapshot.require_labels("show")
    classes = [row["label"] for row in snapshot.select("SELECT label FROM classes ORDER BY label")]
    commonest = "SELECT label FROM labels WHERE kept GROUP BY label ORDER BY count(*) DESC, label LIMIT ?"
    wanted = classes or [row["label"] for row in snapshot.select(commonest, LABELS_LISTED)]
    posts = {row["label"]: row["posts"] for row in snapshot.select(_KEPT, wanted)} if wanted else {}
    return [{"label": label, "posts": posts.get(label, 0)} for label in dict.fromkeys([*posts, *classes])]


def count_labels(view: View) -> Row:
    """The same labels, each with the posts that keep it now."""
    labels = list_labels(view.snapshot)
    with view.connect() as db:
        changes = dict(db.execute(_CHANGES).fetchall())
    return {"labels": [row | {"posts": row["posts"] + changes.get(row["label"], 0)} for row in labels]}


def review(view: View, query: ReviewQuery) -> Row:
    snapshot = view.snapshot
    is_listed = any(row["label"] == query.label for row in list_labels(snapshot))
    label = query.label if is_listed else snapshot.label_for(query.label)
    rank, _, post_id = query.after.partition(" ")
    with view.connect() as db:
        db.register("of_label", pa.table(db.sql("FROM verdicts WHERE label = ?", params=[label])))
        (counts,) = query_rows(db, _COUNTS)
        reasons = query_rows(db, _REASONS.format(**_VIEWS[query.view]))
        page = _PAGE.format(**_VIEWS[query.view])
        rows = query_rows(db, page, float(rank), post_id, query.limit + 1, query.offset)
    ends = [f"{float(row.pop('rank'))!r} {row['post_id']}" for row in rows]
    more = len(rows) > query.limit
    posts = as_cards(snapshot, rows[: query.limit])
    return {
        "label": label,
        "counts": counts,
        "reasons": [row | {"meaning": meaning_of(row["reason"])} for row in reasons],
        "posts": posts,
        "more": more,
        "next": ends[-2] if more else None,
    }
