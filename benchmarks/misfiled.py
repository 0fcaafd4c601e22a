"""Class folders with 15% of the photos misfiled at random, cleaned by tagmill and by cleanlab.

python -m benchmarks.misfiled FOLDER... [--per-class N]

Both get the same embeddings, and a photo's true class is the folder that it came from. This scores the labels
in memory, so the checks of `dataset` for copies, blur and graphics play no part.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from cleanlab.filter import find_label_issues
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.preprocessing import scale

from tagmill.cli.output import print_records
from tagmill.features.labels.classes import Naming
from tagmill.features.labels.pixels.evidence import PixelModel, TagEvidence
from tagmill.features.labels.pixels.photos import Photos
from tagmill.features.labels.pixels.texts import Texts
from tagmill.settings import load_settings
from tagmill.text.user_lists import WantedClass, read_word_lists
from tagmill.text.vocabulary import fit_reader
from tagmill.vision.siglip import load_siglip

CONFIG = load_settings()
MISFILED, DRAWS = 0.15, 3
LEFT_OUT = -1


def embed(folder: Path, per_class: int | None) -> tuple[list[str], np.ndarray, np.ndarray]:
    """The classes, and each photo's class and embedding."""
    classes, model = (
        sorted(each for each in folder.iterdir() if each.is_dir()),
        load_siglip(CONFIG.images.model),
    )
    vectors = [
        model.embed_photos([Image.open(file).convert("RGB") for file in sorted(each.iterdir())[:per_class]])
        for each in classes
    ]
    right = np.repeat(np.arange(len(classes)), list(map(len, vectors)))
    return [each.name for each in classes], right, np.vstack(vectors)


def by_tagmill(texts: Texts, vectors: np.ndarray, filed: np.ndarray) -> np.ndarray:
    """Each photo's surest kept class, under which an export files it."""
    photos, is_filed = Photos(vectors, *[np.arange(len(filed))] * 2), np.eye(filed.max() + 1)[filed]
    by_tags = TagEvidence(is_filed, is_filed, np.ones(len(filed), int))
    scores = PixelModel.fit(texts, photos, by_tags, True).weigh(photos, by_tags).scores()
    scores *= scores >= np.where(is_filed, CONFIG.labels.threshold, CONFIG.labels.inferred_threshold)
    return np.where(scores.any(axis=1), scores.argmax(axis=1), LEFT_OUT)


def by_cleanlab(vectors: np.ndarray, filed: np.ndarray) -> dict[str, np.ndarray]:
    """Confident learning on a cross-validated logistic regression, which also gives the new class."""
    regression = LogisticRegression(C=0.01, max_iter=300)
    chances = cross_val_predict(regression, scale(vectors.astype(float)), filed, method="predict_proba")
    is_flagged = find_label_issues(filed, chances, n_jobs=1)
    return {
        "cleanlab, flagged photos dropped": np.where(is_flagged, LEFT_OUT, filed),
        "cleanlab, flagged photos refiled": np.where(is_flagged, chances.argmax(axis=1), filed),
    }


def compare(names: list[str], right: np.ndarray, vectors: np.ndarray) -> list[dict[str, Any]]:
    classes = tuple(WantedClass(name, [], []) for name in names)
    reader = fit_reader(pa.table({"tag": names, "owners": [1] * len(names)}), read_word_lists(CONFIG))
    texts = Texts.of(classes, Naming(reader, classes), load_siglip(CONFIG.images.model), CONFIG.pixels.prompt)
    rng, found = np.random.default_rng(0), {}
    for _ in range(DRAWS):
        is_moved = rng.permutation(len(right)) < MISFILED * len(right)
        filed = (right + is_moved * rng.integers(1, len(names), len(right))) % len(names)
        answers = {"the folders": filed, "tagmill": by_tagmill(texts, vectors, filed)}
        for method, labels in (answers | by_cleanlab(vectors, filed)).items():
            is_kept, is_suspect = labels != LEFT_OUT, labels != filed
            shares = (labels == right)[is_kept], is_kept, is_suspect[is_moved], is_suspect[~is_moved]
            found.setdefault(method, []).append([each.mean() for each in shares])
    measures = ("right", "kept", "misfiled found", "others suspected")
    return [
        {"method": method, "photos": len(right)} | dict(zip(measures, np.mean(draws, axis=0), strict=True))
        for method, draws in found.items()
    ]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--per-class", type=int, help="use only the first photos of each class, by name")
    arguments = parser.parse_args()
    for folder in arguments.folders:
        print(folder.name)
        print_records(compare(*embed(folder, arguments.per_class)), "table")


if __name__ == "__main__":
    main()
