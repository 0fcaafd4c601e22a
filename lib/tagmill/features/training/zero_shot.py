"""The baseline that needs no training: how well SigLIP finds each class's name to fit a photo."""

from collections.abc import Sequence
from itertools import islice

import numpy as np
from duckdb import DuckDBPyConnection
from scipy.special import expit

from tagmill.features.training.photos import read_photo
from tagmill.vision.analysis import DECODED_SIDE, PHOTOS_AT_ONCE
from tagmill.vision.siglip import load_siglip

_EMBEDDED = "SELECT image, embedding FROM images WHERE model = ? AND embedding NOTNULL AND image IN ?"


def score_zero_shot(
    db: DuckDBPyConnection, images: Sequence[str], classes: Sequence[str], model: str, prompt: str
) -> np.ndarray:
    """Photos by classes. The lake's photos have their embeddings already."""
    siglip = load_siglip(model)
    described = dict(db.sql("SELECT label, description FROM classes").fetchall())
    texts = [prompt.replace("{}", described.get(name) or name.replace("_", " ")) for name in classes]
    embeddings = dict(db.execute(_EMBEDDED, [model, list(images)]).fetchall())
    new = iter([image for image in images if image not in embeddings])
    while some := list(islice(new, PHOTOS_AT_ONCE)):
        embeddings |= zip(
            some, siglip.embed_photos([read_photo(image, DECODED_SIDE) for image in some]), strict=True
        )
    cosines = np.array([embeddings[image] for image in images], float) @ siglip.embed_texts(texts).T
    return expit(siglip.scale * cosines + siglip.bias)
