"""`tagmill evaluate annotation`: which photos a model is scored on, and against what."""

from argparse import Namespace
from collections import defaultdict
from pathlib import PurePath

import numpy as np
import pyarrow as pa
from duckdb import DuckDBPyConnection

from tagmill.artifacts import require_extra
from tagmill.cli.context import open_lake
from tagmill.cli.output import print_records
from tagmill.errors import InputError
from tagmill.features.training import baselines, evaluation
from tagmill.features.training.commands import find_photos, notice, open_model
from tagmill.features.training.model import Model, read_model
from tagmill.features.training.spec import CLASSIFIER, RAW_TAGS
from tagmill.features.training.unseen import SEEN
from tagmill.features.training.zero_shot import score_zero_shot
from tagmill.lake.publications import published
from tagmill.readers.answers import read_gold
from tagmill.readers.files import absolute
from tagmill.text.hashtags import normalise
from tagmill.vision.siglip import has_vision

MOST_PHOTOS = 10_000  # they are scored in this process; the intervals are narrow by then
METHODS = {
    baselines.MODEL: evaluation.TAGMILL,
    CLASSIFIER: evaluation.FROZEN,
    RAW_TAGS: evaluation.RAW,
    baselines.NEIGHBOURS: evaluation.NEAREST,
}

_TEST_SPLIT = """
    SELECT post_id, image, labels FROM dataset
    WHERE post_id IN (SELECT post_id FROM model_photos WHERE version = $version AND split = 'test')
"""
_IN_GOLD = "SELECT post_id, image, labels FROM images JOIN gold USING (post_id) WHERE error IS NULL"
_UNSEEN = f"""
    WITH {SEEN}
    SELECT image, labels, count(*) OVER () FROM offered ANTI JOIN seen USING (image)
    WHERE NOT ($has_ids AND post_id IN (SELECT post_id FROM seen)) ORDER BY md5(post_id), image LIMIT $most
"""


def evaluate(arguments: Namespace) -> None:
    require_extra("predict")
    folder, (lake, config) = open_model(arguments), open_lake(arguments)
    model = read_model(folder)
    # A model from elsewhere has nothing to do with this lake's versions.
    db = (lake.pinned({}) if arguments.model else published(lake)).connect()
    images, labels = _unseen_photos(db, arguments, model.version)
    truth = _truth(db, labels, model)
    scores = baselines.score_with_baselines(folder, images, folder.parent.parent / model.features)
    scores = {METHODS[name]: matrix for name, matrix in scores.items()}
    if config.images.model and has_vision():
        scores[evaluation.ZERO_SHOT] = score_zero_shot(
            db, images, model.names, config.images.model, config.pixels.prompt
        )
    else:
        notice("Zero-shot SigLIP is left out: it needs images.model and the [vision] extra.")
    rows = evaluation.evaluate_annotation(scores, truth, model, arguments.by_class)
    print_records(rows, arguments.format)
    if evaluation.NEAREST not in scores:
        notice("Nearest neighbours are left out: the lake no longer has this model's training photos.")
    for line in evaluation.conclusions(rows):
        notice(line)
    if not arguments.gold and not arguments.photos:
        notice(
            "The truth here is tagmill's own labels, which favours it. For a fair answer, give --gold FILE."
        )


def _unseen_photos(
    db: DuckDBPyConnection, arguments: Namespace, version: int
) -> tuple[list[str], list[list[str]]]:
    """Photos and their gold labels, less those that the model learned from and their near-copies."""
    gold: dict[str, list[str]] = defaultdict(list)
    for row in read_gold(arguments.gold).to_pylist() if arguments.gold else ():
        gold[row["post_id"]] += [] if row["correct"] is False else [row["tag"]]
    images = [str(absolute(image)) for image in find_photos(arguments.photos)]  # as the lake spells them
    if files := [PurePath(image) for image in images]:
        labels = [
            gold.get(file.stem, gold.get(file.name, [])) if gold else [file.parent.name] for file in files
        ]
        columns = {"post_id": [file.stem for file in files], "image": images}
        offered = pa.table(columns | {"labels": pa.array(labels, pa.list_(pa.string()))})
    elif gold:
        db.register("gold", pa.table({"post_id": list(gold), "labels": list(gold.values())}))
        offered = db.sql(_IN_GOLD).to_arrow_table()
    else:
        offered = db.execute(_TEST_SPLIT, {"version": version}).to_arrow_table()
    db.register("offered", offered)
    has_ids = bool(gold) or not files
    rows = db.execute(_UNSEEN, {"version": version, "has_ids": has_ids, "most": MOST_PHOTOS}).fetchall()
    if not rows:
        raise InputError(
            "There is no photo to score that the model did not learn from. "
            "Give --gold FILE for other photos of the lake, or PHOTOS from outside it."
        )
    if seen := len(offered) - rows[0][2]:
        notice(f"Left out {seen:,} photos that the model learned from, or near-copies of those.")
    if rows[0][2] > len(rows):
        notice(f"Scoring a sample of {len(rows):,} of the {rows[0][2]:,} photos.")
    return [row[0] for row in rows], [row[1] for row in rows]


def _truth(db: DuckDBPyConnection, labels: list[list[str]], model: Model) -> np.ndarray:
    """A gold label is the class that is spelled like it, or else the one class that it gives as a tag."""
    places = {normalise(name): place for place, name in enumerate(model.names)}
    query = "SELECT tag, min(label) FROM tag_labels WHERE label IN ? GROUP BY tag HAVING count(*) = 1"
    places = {
        tag: model.names.index(label) for tag, label in db.execute(query, [model.names]).fetchall()
    } | places
    truth = np.zeros((len(labels), len(model.names)), bool)
    for photo, names in enumerate(labels):
        truth[photo, [places[tag] for tag in map(normalise, names) if tag in places]] = True
    if unknown := sorted({name for names in labels for name in names if normalise(name) not in places}):
        notice(f"Not scored: {len(unknown):,} gold labels that the model lacks, such as {unknown[0]}.")
    if not truth.any():
        raise InputError("None of the photos has a gold label that is one of the model's classes.")
    return truth
