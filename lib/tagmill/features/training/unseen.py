"""The photos that a model did not learn from, and how it fares on the audited ones among them."""

from typing import Any

import numpy as np
from duckdb import DuckDBPyConnection

from tagmill.features.training.model import Model
from tagmill.features.training.predictor import Predictor, keep_labels, read_pixels
from tagmill.features.training.weights import Weights

MOST_AUDITED = 1_000  # photos; the driver scores them

# The photos that model $version learned from, and their near-copies.
SEEN = """
    learned AS (
        SELECT post_id, image, duplicate_group FROM model_photos LEFT JOIN images USING (post_id)
        WHERE version = $version AND split <> 'test'
    ), seen AS (
        SELECT post_id, image FROM learned
        UNION SELECT post_id, image FROM images SEMI JOIN learned USING (duplicate_group)
    )
"""
_AUDITED = f"""
    WITH {SEEN}
    SELECT image, list(label), list(kept)
    FROM audit_sample JOIN images USING (post_id) ANTI JOIN seen USING (image)
    WHERE kept IS NOT NULL AND error IS NULL AND label IN $classes
    GROUP BY image ORDER BY md5(image) LIMIT {MOST_AUDITED}
"""


def score_audited(db: DuckDBPyConnection, model: Model, weights: Weights) -> dict[str, Any]:
    """How often the model keeps a label that a person accepted, and drops one that they rejected."""
    audited = db.execute(_AUDITED, {"version": model.version, "classes": model.names}).fetchall()
    agrees, columns = [], {name: place for place, name in enumerate(model.names)}
    if audited:
        predictor = Predictor(model, weights)
        for places, pixels in read_pixels([row[0] for row in audited], model.side, lambda error: None):
            for place, is_kept in zip(
                places, keep_labels(model, predictor.score_pixels(pixels)), strict=True
            ):
                _, labels, verdicts = audited[place]
                agrees += (is_kept[[columns[label] for label in labels]] == verdicts).tolist()
    return {"audited_labels": len(agrees), "audited_agreement": float(np.mean(agrees)) if agrees else None}
