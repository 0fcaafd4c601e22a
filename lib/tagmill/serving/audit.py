"""The audit's next questions, and precision by the answers so far. docs/audit.md has the method."""

from tagmill.features.labels.audit.commands import store_sample
from tagmill.features.labels.audit.precision import measure_precision
from tagmill.features.labels.spec import AUDIT_SAMPLE
from tagmill.lake.queries import Row, query_rows
from tagmill.serving.commits import holding
from tagmill.serving.live import LiveLake
from tagmill.serving.posts import as_cards
from tagmill.serving.schemas import AuditDraw, AuditQuery
from tagmill.serving.view import View

# In a fixed random order, so that whoever stops early has still answered a random sample.
_QUESTIONS = """
    SELECT post_id, label, description, md5(concat_ws('/', label, post_id)) AS "order"
    FROM audit_sample LEFT JOIN classes USING (label) WHERE kept IS NULL ORDER BY "order" LIMIT ?
"""


def show_audit(view: View, query: AuditQuery) -> Row:
    """It never says what tagmill made of a question's label, which would sway the answer."""
    view.snapshot.require_labels("audit")
    with view.connect() as db:
        db.register("audit_sample", view.audit_sample.rows)
        (counts,) = query_rows(db, "SELECT count(*) AS drawn, count(kept) AS answered FROM audit_sample")
        questions, precision = query_rows(db, _QUESTIONS, query.limit), measure_precision(db)
    return counts | {"questions": as_cards(view.snapshot, questions), "precision": precision}


def draw(live: LiveLake, wanted: AuditDraw) -> Row:
    with holding(live, AUDIT_SAMPLE):
        drawn = store_sample(live.lake, wanted.size, wanted.seed)
    live.refresh()
    return {"drawn": len(drawn)}
