"""The scores that a model and its baselines give the same photos, and the nearest-neighbour baseline."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from tagmill.features.training.model import BASELINE_FILES, Model, read_model, read_weights
from tagmill.features.training.predictor import read_pixels
from tagmill.features.training.snapshot import as_matrix, read_manifest, read_shard
from tagmill.features.training.spec import CLASSIFIER
from tagmill.features.training.targets import SHOWN, UNKNOWN
from tagmill.features.training.weights import Weights, read_arrays

NEIGHBOUR_COUNT = 10
TAGS = 5
MODEL, NEIGHBOURS = "model", "neighbours"  # the other baselines go by their stages' names


def score_with_baselines(folder: Path, images: Sequence[str], cache: Path) -> dict[str, np.ndarray]:
    """Photos by classes, for each. The neighbours need the training photos' features to be in `cache`."""
    model = read_model(folder)
    weights = read_weights(folder, model)
    networks = {MODEL: weights} | read_baselines(folder, weights)
    scores, features = score_networks(model, networks, networks.get(CLASSIFIER, weights), images)
    files = [cache / shard.name for shard in read_manifest(cache.parent) or () if shard.split == "train"]
    if files and cache.exists():
        parts = (read_shard(file, ["features", SHOWN]).to_pydict() for file in files)
        training = ((as_matrix(part["features"]), as_matrix(part[SHOWN]) != UNKNOWN) for part in parts)
        mean = weights["head.mean"]
        labelled = ((known[has.any(1)] - mean, has[has.any(1)]) for known, has in training if has.any())
        scores[NEIGHBOURS] = annotate_by_neighbours(features - mean, labelled)
    return scores


def read_baselines(folder: Path, weights: Weights) -> dict[str, Weights]:
    """The whole weights of each. They share the frozen network's very arrays, so that it runs once."""
    files = {name: folder / file for name, file in BASELINE_FILES.items()}
    baselines = {name: weights | read_arrays(file) for name, file in files.items() if file.exists()}
    frozen = baselines.get(CLASSIFIER, weights)
    heads = {
        name: {key: each[key] for key in each if key.startswith("head.")} for name, each in baselines.items()
    }
    return {name: frozen | head for name, head in heads.items()}


def score_networks(
    model: Model, networks: Mapping[str, Weights], frozen: Weights, images: Sequence[str]
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Each network's scores, and the features of `frozen`."""
    from tagmill.features.training.onnx_graph import FEATURES, Graph, run_session, start_session

    graph = Graph(model.side)
    outputs = {name: graph.scores(weights, model.is_single) for name, weights in networks.items()}
    session = start_session(graph.finish(outputs | {FEATURES: graph.features(frozen)}))
    parts = [run_session(session, pixels) for _, pixels in read_pixels(images, model.side)]
    *scores, features = map(np.concatenate, zip(*parts, strict=True))
    return dict(zip(networks, scores, strict=True)), features


def annotate_by_neighbours(
    queries: np.ndarray, training: Iterable[tuple[np.ndarray, np.ndarray]]
) -> np.ndarray:
    """Scores, queries by classes: 1 for a photo's first tag, down to 1/5 for its fifth, and else 0.

    `training` gives the photos a part at a time: their features, and whether they have each class.
    Similarity is by cosine.
    """
    queries = _unit(queries)
    similarity = np.zeros((len(queries), 0), np.float32)
    for part, (features, has) in enumerate(training):
        if not part:
            labels = np.zeros((len(queries), 0, has.shape[1]), bool)
            together = np.zeros((has.shape[1],) * 2)
        together += has.T.astype(np.float32) @ has
        held, similarity = similarity.shape[1], np.hstack([similarity, queries @ _unit(features).T])
        best = np.argsort(-similarity, axis=1, kind="stable")[:, :NEIGHBOUR_COUNT]
        similarity = np.take_along_axis(similarity, best, 1)
        earlier, labels = labels, has[np.maximum(best - held, 0)]
        query, place = np.nonzero(best < held)  # the neighbours that stay from earlier parts
        labels[query, place] = earlier[query, best[query, place]]
    return transfer_tags(labels, together)


def transfer_tags(labels: np.ndarray, together: np.ndarray) -> np.ndarray:
    """`labels` is queries by neighbours, the nearest first, by classes; `together` counts co-occurrences.

    First come the nearest photo's tags, the most frequent first. Then the other neighbours', by their
    frequency among those times their co-occurrence with the first, and by the frequency alone at a tie.
    """
    nearest, nearby = labels[:, 0], labels[:, 1:].sum(1)
    score = np.where(nearest, together.diagonal(), nearby * (nearest @ together))
    order = np.lexsort((-nearby, -score, ~nearest))[:, :TAGS]
    scores = np.zeros(nearest.shape, np.float32)
    np.put_along_axis(scores, order, 1 - np.arange(order.shape[1]) / TAGS, 1)
    return scores * labels.any(1)


def _unit(vectors: np.ndarray) -> np.ndarray:
    vectors = vectors.astype(np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
