"""What the report says of the newest model: how it learned, what it gets right, and what it confuses."""

from itertools import groupby

from duckdb import DuckDBPyConnection

from tagmill.features.training.card import describe_scores, describe_training
from tagmill.lake.queries import Row, query_rows
from tagmill.report.templates import jpeg_uri

MOST_CLASSES = 60  # listed; those with the most photos
MATRIX_CLASSES = 20
MISTAKES = 12
CURVE_WIDTH, CURVE_HEIGHT = 300, 120


def section(db: DuckDBPyConnection) -> Row:
    newest = query_rows(db, "SELECT * EXCLUDE (trained_at) FROM model_versions ORDER BY version DESC LIMIT 1")
    if not newest:
        return {}
    ours = f"WHERE version = {newest[0]['version']}"
    epochs = query_rows(db, f"FROM model_epochs {ours} AND stage <> 'raw tags' ORDER BY stage, epoch")
    classes = query_rows(db, f"FROM model_classes {ours} ORDER BY photos DESC, label LIMIT {MOST_CLASSES}")
    cells = query_rows(db, f"FROM model_confusion {ours} ORDER BY photos DESC, label, predicted")
    mistakes = [cell for cell in cells if cell["label"] != cell["predicted"]][:MISTAKES]
    by_label = f"SELECT label FROM model_confusion {ours} GROUP BY label ORDER BY sum(photos) DESC, label"
    names = sorted(row["label"] for row in query_rows(db, f"{by_label} LIMIT {MATRIX_CLASSES}"))
    by_classes = {(cell["label"], cell["predicted"]): cell for cell in cells}
    _add_thumbnails(
        db, [*mistakes, *(by_classes[name, name] for name in names if (name, name) in by_classes)]
    )
    for number, cell in enumerate(mistakes, 1):
        cell["number"] = number
    return newest[0] | {
        "trained": describe_training(newest[0]),
        "scores": describe_scores(newest[0]),
        "curves": [_curves(stage, list(rows)) for stage, rows in groupby(epochs, lambda row: row["stage"])],
        "listed": classes,
        "names": names,
        "matrix": [[by_classes.get((label, best), {"photos": 0}) for best in names] for label in names],
        "mistakes": mistakes,
    }


def _curves(stage: str, epochs: list[Row]) -> Row:
    """The losses as points in a box that starts at 0."""
    series = {name: [row[f"{name}_loss"] for row in epochs] for name in ("training", "validation")}
    series = {name: losses for name, losses in series.items() if None not in losses}
    top = max(map(max, series.values())) or 1
    across = [round(CURVE_WIDTH * place / max(len(epochs) - 1, 1), 1) for place in range(len(epochs))]
    return {
        "stage": stage,
        "epochs": len(epochs),
        "top": top,
        "kept": next((row | {"x": x} for row, x in zip(epochs, across, strict=True) if row["kept"]), None),
        "lines": {
            name: [
                (x, round(CURVE_HEIGHT * (1 - loss / top), 1)) for x, loss in zip(across, losses, strict=True)
            ]
            for name, losses in series.items()
        },
    }


def _add_thumbnails(db: DuckDBPyConnection, cells: list[Row]) -> None:
    query = "SELECT post_id, thumbnail FROM images WHERE post_id IN ?::VARCHAR[] AND thumbnail NOTNULL"
    found = dict(db.execute(query, [[post for cell in cells for post in cell["examples"]]]).fetchall())
    for cell in cells:
        cell["pictures"] = [
            {"post_id": post, "uri": jpeg_uri(found[post])} for post in cell["examples"] if post in found
        ]
