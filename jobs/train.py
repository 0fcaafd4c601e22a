"""Snapshot the training set, train a ResNet on it with Horovod, and keep that as a new model version."""

from functools import partial
from typing import Any

import msgspec

from tagmill.artifacts import require_extra
from tagmill.cli import submit
from tagmill.features.dataset.spec import DATASET
from tagmill.features.training.card import describe_scores, describe_training
from tagmill.features.training.launcher import require_slots, run_resuming, train_rank
from tagmill.features.training.model import FORMAT_VERSION, Model, model_folder
from tagmill.features.training.plan import delete_unused_files, make_plan
from tagmill.features.training.registry import next_version, store_model
from tagmill.features.training.results import summarise
from tagmill.features.training.spec import FINE_TUNING
from tagmill.lake.store import Lake
from tagmill.locations import remove_tree
from tagmill.settings import Settings


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    require_extra("train")
    spark, settings, version = lake.spark.sparkContext, config.train, next_version(lake)
    require_slots(spark, settings.ranks)
    plan = make_plan(lake, settings, version)
    remove_tree(model_folder(lake.root, version))  # a killed run's
    outcomes = run_resuming(spark, partial(train_rank, plan), settings.ranks)

    results = summarise(plan, outcomes)
    summary = {"version": version, "network": plan.network, "dataset_version": lake.version(DATASET)}
    summary |= results.summary
    options = msgspec.to_builtins(settings)
    model = Model(FORMAT_VERSION, summary, results.classes, settings.side, options, plan.features_in_lake)
    model = store_model(lake, model, results, plan.teacher_photos)
    delete_unused_files(plan)
    return {name: value for name, value in model.summary.items() if name != "trained_at"} | {
        "device": outcomes[0].device,
        "epochs": len(results.epochs),
        "tuning_epochs": sum(epoch["stage"] == FINE_TUNING for epoch in results.epochs),
        "out_of_time": outcomes[0].is_out_of_time,
        "resumed_epochs": outcomes[0].resumed,
        "new_features": sum(outcome.computed for outcome in outcomes),
    }


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    lines = [
        f"Model {details['version']}: {details['network']}, with {describe_training(details)} "
        f"({details['device']}; ranks: {details['ranks']})"
    ]
    if details["resumed_epochs"]:
        lines.append(f"  Resumed after {details['resumed_epochs']} epochs")
    if details.get("out_of_time"):
        lines.append(
            f"  Fine-tuning ran out of time in epoch {details['tuning_epochs']}; --minutes N gives it more"
        )
    if details["tuning_epochs"] and not details["tuned_blocks"]:
        lines.append("  Fine-tuning did worse on the validation photos, so it was not kept")
    return [
        *lines,
        *(f"  {line}" for line in describe_scores(details)),
        f"  Saved in {model_folder(lake.root, details['version'])}",
    ]


if __name__ == "__main__":
    submit(__file__)
