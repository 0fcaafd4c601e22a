"""How well popularity is predicted for owners that a model never saw: by method, group and feature."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tagmill.algorithms.bootstrap import bootstrap
from tagmill.algorithms.jit import compile_from_now_on
from tagmill.algorithms.trees import Ranker
from tagmill.features.popularity.cross_validation import FoldModels, Model, Validation, cross_validate
from tagmill.features.popularity.features import FEATURES, GROUPS, RECORD, varies
from tagmill.features.popularity.svm_features import SVM_FEATURES, SVM_GROUPS
from tagmill.features.popularity.targets import Examples
from tagmill.features.popularity.trees import fit_trees
from tagmill.spark.batches import map_with

if TYPE_CHECKING:
    from pyspark import SparkContext

DEFAULT, WITH_RECORD, SVM, SVM_WITH_TAGS = "default", "default, with record", "svm", "svm, with tags"
TEXT_SVMS = {"svm, text of 1 tag": 1, "svm, text of 2 tags": 2, "svm, text of 3 tags": 3}
POSTS_PER_FEATURE = 20_000  # there are some thirty features and groups, each with a model a fold
CALIBRATION_BINS = 10


class Experiment(NamedTuple):
    """A model to cross-validate."""

    kind: str  # method, group or feature; beside the trees', the SVM's are `svm group` and `svm feature`
    name: str
    examples: Examples
    fit: Callable[[Examples], Model]


def method_experiment(name: str, examples: Examples, svm_sample: int) -> Experiment:
    if name in (DEFAULT, WITH_RECORD):
        features = list(FEATURES)
        if name == WITH_RECORD:
            features.append(f"{RECORD}_{examples.site_target.target}")
        return Experiment("method", name, examples, partial(fit_trees, features=features))
    from tagmill.features.popularity.svm import fit_svm, fit_text_svm

    if name in TEXT_SVMS:
        return Experiment(
            "method", name, examples, partial(fit_text_svm, tags=TEXT_SVMS[name], size=svm_sample)
        )
    features = [*SVM_FEATURES, "tags"] if name == SVM_WITH_TAGS else list(SVM_FEATURES)
    return Experiment("method", name, examples, partial(fit_svm, features=features, size=svm_sample))


def feature_experiments(examples: Examples) -> Iterator[Experiment]:
    """Trees on each group together and each feature alone, of those that vary among the posts."""
    return _by_feature(examples, GROUPS, fit_trees)


def svm_feature_experiments(examples: Examples, svm_sample: int) -> Iterator[Experiment]:
    """The same for the SVM, on the thesis's features."""
    from tagmill.features.popularity.svm import fit_svm

    return _by_feature(examples, SVM_GROUPS, partial(fit_svm, size=svm_sample))


def _by_feature(
    examples: Examples, groups: Mapping[str, Sequence[str]], fit: Callable[..., Model]
) -> Iterator[Experiment]:
    small = examples.first(POSTS_PER_FEATURE)
    examples = small if small.has_enough_owners() else examples
    for group, features in groups.items():
        if present := [feature for feature in features if varies(examples.posts, feature)]:
            yield Experiment("group", group, examples, partial(fit, features=present))
        for feature in present:
            yield Experiment("feature", feature, examples, partial(fit, features=[feature]))


def run_experiments(
    spark: SparkContext, experiments: Sequence[Experiment], folds: int, seed: int
) -> list[Validation]:
    """Cross-validate each experiment in a task of its own. Only methods keep their models."""

    def run(number: int, experiments: Sequence[Experiment]) -> Validation:
        _load_libraries()
        kind, _, examples, fit = experiments[number]
        result = cross_validate(examples, fit, folds, seed)
        return result if kind == "method" else result._replace(fold_models=FoldModels([], seed))

    numbers = spark.parallelize(range(len(experiments)), max(len(experiments), 1))
    return map_with(numbers, run, experiments).collect()


@cache
def _load_libraries() -> None:
    """Import and compile them before any method is timed."""
    for module in ("lightgbm", "sklearn.linear_model"):
        import_module(module)
    compile_from_now_on()
    Ranker.of_trees([{"tree_structure": {"leaf_value": 0}}]).score(np.zeros(1), np.zeros((1, 1), np.float32))


def measure_result(experiment: Experiment, result: Validation) -> dict[str, Any]:
    from sklearn.metrics import roc_auc_score

    kind, name, examples, _ = experiment
    is_popular, probabilities = examples.is_popular, result.probabilities
    accuracy, low, high = balanced_accuracy(examples, result.predictions == is_popular)
    return {
        "site": examples.site_target.site or None,
        "target": examples.site_target.target,
        "kind": kind,
        "name": name,
        "balanced_accuracy": accuracy,
        "low": low,
        "high": high,
        "auc": float(roc_auc_score(is_popular, probabilities)),
        "calibration_error": calibration_error(is_popular, probabilities) if kind == "method" else None,
    }


def compare_results(experiments: Sequence[Experiment], results: Sequence[Validation]) -> list[dict[str, Any]]:
    """Each experiment's measures and time. The trees also have their gain over the best SVM."""
    rows = list(map(measure_result, experiments, results))
    svms = [number for number, one in enumerate(experiments) if one.name.startswith(SVM)]
    for (_, name, examples, _), result, row in zip(experiments, results, rows, strict=True):
        gain: Sequence[float | None] = [None] * 3
        if name in (DEFAULT, WITH_RECORD):
            own = [number for number in svms if experiments[number].examples is examples]
            baseline = results[max(own, key=lambda number: rows[number]["balanced_accuracy"])]
            ours, theirs = (one.predictions == examples.is_popular for one in (result, baseline))
            gain = balanced_accuracy(examples, ours * 1.0 - theirs)
        row |= dict(zip(["gain", "gain_low", "gain_high"], gain, strict=True)) | {"seconds": result.seconds}
    return rows


def balanced_accuracy(examples: Examples, is_right: np.ndarray) -> list[float]:
    """The mean of `is_right` in each class, averaged, and its interval. The bootstrap draws owners."""
    classes = examples.is_popular, ~examples.is_popular
    posts = np.array([np.bincount(examples.owners, in_class) for in_class in classes])
    right = np.array([np.bincount(examples.owners, in_class * is_right) for in_class in classes])
    return bootstrap(
        lambda times: np.mean(right @ times / np.maximum(posts @ times, 1)), posts.shape[1]
    ).tolist()


def calibration_error(is_popular: np.ndarray, probabilities: np.ndarray) -> float:
    """The mean gap between probability and share of popular posts, in tenths by probability."""
    gaps = (is_popular - probabilities)[np.argsort(probabilities, kind="stable")]
    return float(sum(abs(tenth.sum()) for tenth in np.array_split(gaps, CALIBRATION_BINS)) / len(gaps))
