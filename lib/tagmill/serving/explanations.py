"""A post's verdicts as they stand, each with the evidence that `tagmill explain --post` prints."""

from duckdb import DuckDBPyConnection

from tagmill.errors import InputError
from tagmill.features.labels.explain import explain_dataset_row, explain_post
from tagmill.lake.queries import Row, query_rows
from tagmill.serving.posts import find_post
from tagmill.serving.schemas import ExplainQuery
from tagmill.serving.verdicts import meaning_of
from tagmill.serving.view import View

# In the order of the job's verdicts, so that a correction moves no row.
_VERDICTS = """
    SELECT label, verdict, override, state, unnest(uncorrected)
    FROM (SELECT *, kept AS verdict FROM verdicts WHERE post_id = ?)
    ORDER BY uncorrected.kept DESC NULLS LAST, uncorrected.score DESC, label
"""


def explain(view: View, query: ExplainQuery) -> Row:
    snapshot = view.snapshot
    find_post(snapshot, query.id)
    with view.connect() as db:
        labels = query_rows(db, _VERDICTS, query.id)
    with snapshot.unsorted_db.cursor() as db:
        rows, note = _evidence(db, query.id, snapshot.config.labels.method == "topics")
        dataset = explain_dataset_row(db, query.id)
    for label in labels:
        label["meaning"] = meaning_of(label["reason"])
        label["rows"] = [row for row in rows if row["label"] == label["label"]]
    return {"labels": labels, "dataset": dataset[0] if dataset else None, "note": note}


def _evidence(db: DuckDBPyConnection, post_id: str, by_topics: bool) -> tuple[list[Row], str | None]:
    try:
        return explain_post(db, post_id, by_topics), None
    except InputError as error:  # no run has labelled the post yet
        return [], str(error)
