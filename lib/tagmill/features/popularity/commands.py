"""`tagmill popularity` and `tagmill evaluate popularity`."""

import sys
from argparse import Namespace

from tagmill.cli.context import open_lake, open_to_run
from tagmill.cli.jobs import jobs_for, run_in, run_watched
from tagmill.cli.output import print_records
from tagmill.errors import InputError
from tagmill.features.popularity.evaluation import (
    DEFAULT,
    SVM,
    SVM_WITH_TAGS,
    TEXT_SVMS,
    WITH_RECORD,
    compare_results,
    feature_experiments,
    method_experiment,
    run_experiments,
    svm_feature_experiments,
)
from tagmill.features.popularity.spec import POPULARITY_TARGETS, TARGETS
from tagmill.features.popularity.targets import FEWEST_OWNERS, FEWEST_POSTS, prepare_examples
from tagmill.features.tags.spec import VOCABULARY
from tagmill.lake.locks import lease
from tagmill.lake.publications import published
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.spec.registry import JOBS

FOLDS = 10
METHODS = SVM, *TEXT_SVMS, SVM_WITH_TAGS, DEFAULT, WITH_RECORD


def predict(arguments: Namespace) -> None:
    lake, config = open_to_run(arguments)
    jobs = jobs_for(arguments, "popularity", then=["report"] if (lake.root / "report.html").exists() else [])
    if config.ingest.files:
        jobs.insert(0, JOBS["ingest"])
    elif lake.exists(POSTS) and not lake.exists(POPULARITY_TARGETS):  # else it runs, to clear old scores
        _require_counts(lake, TARGETS)
    run_in(lake, config, jobs, arguments)
    if not lake.rows(POPULARITY_TARGETS):
        raise _too_few(lake, TARGETS)


def evaluate(arguments: Namespace) -> None:
    lake, config = open_lake(arguments)
    settings, targets = config.popularity, (arguments.target,) if arguments.target else TARGETS
    published(lake)
    _require_counts(lake, targets)
    run_watched(lake, config, [JOBS["vocabulary"]])
    with lease(lake, [], reading=[VOCABULARY]), prepare_examples(lake, settings) as (_, found):
        examples = [one for one in found if one.site_target.target in targets]
    if not examples:
        raise _too_few(lake, targets)
    experiments = []
    for one in examples:
        experiments += [method_experiment(name, one, settings.svm_sample) for name in METHODS]
        experiments += [
            each._replace(kind=f"svm {each.kind}")
            for each in svm_feature_experiments(one, settings.svm_sample)
        ]
        experiments += feature_experiments(one)
    print(f"Fitting {len(experiments)} models to each of {FOLDS} folds of the owners", file=sys.stderr)
    results = run_experiments(lake.spark.sparkContext, experiments, FOLDS, settings.seed)
    print_records(compare_results(experiments, results), arguments.format)


def _require_counts(lake: Lake, targets: tuple[str, ...]) -> None:
    if not lake.connect().sql(f"FROM posts WHERE coalesce({', '.join(targets)}) NOTNULL LIMIT 1").fetchall():
        raise InputError(
            f"No post in {lake.root} has a count of {' or '.join(targets)}. Ingest some that do; "
            f"`tagmill ingest FILE --column {targets[-1]}=NAME` names the column."
        )


def _too_few(lake: Lake, targets: tuple[str, ...]) -> InputError:
    return InputError(
        f"{lake.root} has too little to learn from. A site needs {FEWEST_POSTS} posts with a count of "
        f"{' or '.join(targets)}, and {FEWEST_OWNERS} owners each in its top fifth and below it, as folds "
        "keep owners apart. Ingest more owners' posts."
    )
