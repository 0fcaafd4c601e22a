"""What the report shows of the training set: each class's counts, and some of its kept and dropped photos."""

from duckdb import DuckDBPyConnection

from tagmill.features.dataset.spec import GLOSSES, OTHER_CLASS
from tagmill.lake.queries import Row, query_rows
from tagmill.report.templates import jpeg_uri

MOST_CLASSES, PHOTOS_A_ROW = 30, 6  # a thumbnail adds about 10 kB to the page

_CLASSES = f"FROM dataset_classes ORDER BY photos + left_out DESC, label LIMIT {MOST_CLASSES}"
# Kept photos are drawn by a hash, not by score, so that they are a fair sample. Reasons alternate.
_PHOTOS = f"""
    WITH outcomes AS (
        SELECT post_id, unnest(labels) AS label, unnest(scores) AS score, split, reason FROM dataset
        UNION ALL
        SELECT post_id, unnest(dropped_labels), NULL, NULL, if(len(labels) > 0, '{OTHER_CLASS}', reason)
        FROM dataset
    ), ranked AS (
        SELECT *, row_number() OVER (PARTITION BY label, reason ORDER BY md5(post_id)) AS place
        FROM outcomes SEMI JOIN ({_CLASSES}) USING (label)
        SEMI JOIN (FROM images WHERE error IS NULL) USING (post_id)
    ), shown AS (
        FROM ranked WHERE place <= {PHOTOS_A_ROW}
        QUALIFY row_number() OVER (PARTITION BY label, reason IS NULL ORDER BY place, reason)
            <= {PHOTOS_A_ROW}
    )
    SELECT shown.*, thumbnail FROM images JOIN shown USING (post_id) WHERE thumbnail IS NOT NULL
    ORDER BY reason, score DESC, post_id
"""


def section(db: DuckDBPyConnection) -> Row:
    classes: dict[str, Row] = {
        row["label"]: row | {"kept": [], "dropped": []} for row in query_rows(db, _CLASSES)
    }
    if not classes:
        return {}
    for photo in query_rows(db, _PHOTOS):
        photo["source"] = jpeg_uri(photo.pop("thumbnail"))
        classes[photo["label"]]["dropped" if photo["reason"] else "kept"].append(photo)
    outcomes = (
        "SELECT {0} AS name, count(*) AS amount FROM dataset WHERE {0} NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1"
    )
    named = {
        part.rpartition(" ")[0] for row in classes.values() for part in (row["reasons"] or "").split("; ")
    }
    reasons = query_rows(db, outcomes.format("reason"))
    named |= {row["name"] for row in reasons}
    return {
        "classes": sorted(classes.values(), key=lambda row: row["label"].casefold()),
        "class_count": query_rows(db, "SELECT count(*) AS amount FROM dataset_classes")[0]["amount"],
        "splits": query_rows(db, outcomes.format("split")),
        "reasons": reasons,
        "glosses": {reason: gloss for reason, gloss in GLOSSES.items() if reason in named},
    }
