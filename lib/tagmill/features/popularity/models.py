"""Fit the models of each site and target. Trees are stored, and reused while the examples stay the same."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast

import pyarrow as pa

from tagmill.algorithms.trees import Ranker
from tagmill.features.popularity.cross_validation import FoldModels, TargetModels
from tagmill.features.popularity.evaluation import (
    DEFAULT,
    SVM,
    SVM_WITH_TAGS,
    WITH_RECORD,
    feature_experiments,
    measure_result,
    method_experiment,
    run_experiments,
    svm_feature_experiments,
)
from tagmill.features.popularity.spec import PopularitySettings
from tagmill.features.popularity.tag_rates import TagRates
from tagmill.features.popularity.targets import Examples, SiteTarget
from tagmill.features.popularity.trees import Trees
from tagmill.lake.array_files import POINTER, new_build, read_part, switch_to, write_part
from tagmill.lake.queries import Row
from tagmill.lake.store import Lake

FOLDER = "popularity-model"
MODEL_VERSION = 1  # raise it when the trees are grown, or their features read, in another way
FOLDS = 5
# By `popularity.method`. The first model scores the posts that have counts, and the last scores new ones.
METHODS = {
    "default": [DEFAULT, WITH_RECORD],
    "svm": [SVM],
    "svm-text": ["svm, text of 3 tags"],
    "svm-tags": [SVM_WITH_TAGS],
}


def load_or_fit(
    lake: Lake, examples: Sequence[Examples], settings: PopularitySettings
) -> tuple[dict[SiteTarget, TargetModels], list[Row], bool]:
    """The models, the rows of `popularity_features`, and whether the models had to be fitted."""
    digest = digest_examples(examples, settings)
    stored = read_models(lake.root, digest, [one.site_target for one in examples], FOLDS, settings.seed)
    models, measures = stored or _fit(lake, examples, settings)
    is_trees = settings.method == "default"  # an SVM contains its training posts, so it is not stored
    store_models(lake.root, digest if is_trees else None, models if is_trees else {}, measures)
    return models, measures, not stored


def _fit(
    lake: Lake, examples: Sequence[Examples], settings: PopularitySettings
) -> tuple[dict[SiteTarget, TargetModels], list[Row]]:
    methods = METHODS[settings.method]
    experiments = [method_experiment(name, one, settings.svm_sample) for one in examples for name in methods]
    for one in examples:
        if settings.method == "default":
            experiments += feature_experiments(one)
        else:
            experiments += svm_feature_experiments(one, settings.svm_sample)
    results = run_experiments(lake.spark.sparkContext, experiments, FOLDS, settings.seed)
    fitted = [result.fold_models for result in results]
    models = {
        one.site_target: TargetModels(fitted[first], fitted[first + len(methods) - 1])
        for one, first in zip(examples, range(0, len(fitted), len(methods)), strict=False)
    }
    return models, list(map(measure_result, experiments, results))


def digest_examples(examples: Sequence[Examples], settings: object) -> str:
    cuts = [one.site_target[:3] for one in examples]
    digest = hashlib.sha256(repr((MODEL_VERSION, settings, cuts)).encode())
    for one in examples:
        for batch in one.posts.to_batches():
            digest.update(pa.RecordBatch.serialize(batch))
    return digest.hexdigest()


def store_models(
    root: Path, digest: str | None, models: Mapping[SiteTarget, TargetModels], measures: list[Row]
) -> None:
    """Replace whatever is stored, which may have been trained on forgotten posts."""
    build = new_build(root / FOLDER)
    forests = [cast(Trees, model) for pair in models.values() for one in pair for model in one.models]
    for number, trees in enumerate(forests):
        write_part(build, trees.ranker, number)
        write_part(build, trees.rates, number)
    summaries = [[trees.features, trees.threshold] for trees in forests]
    switch_to(build, MODEL_VERSION, {"digest": digest, "models": summaries, "measures": measures})


def read_models(
    root: Path, digest: str, site_targets: Sequence[SiteTarget], folds: int, seed: int
) -> tuple[dict[SiteTarget, TargetModels], list[Row]] | None:
    """What was stored with this digest. None if it is not there, or is damaged."""
    try:
        manifest = json.loads((root / FOLDER / POINTER).read_bytes())
        if manifest["digest"] != digest:
            return None
        build = root / FOLDER / manifest["build"]
        forests = [
            Trees(features, read_part(build, TagRates, number), read_part(build, Ranker, number), threshold)
            for number, (features, threshold) in enumerate(manifest["models"])
        ]
        sets = [FoldModels(forests[start : start + folds], seed) for start in range(0, len(forests), folds)]
        pairs = map(TargetModels, sets[::2], sets[1::2])
        return dict(zip(site_targets, pairs, strict=True)), manifest["measures"]
    except (OSError, ValueError, KeyError, TypeError):
        return None
