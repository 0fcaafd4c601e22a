"""Label the new and the changed posts with the stored labeller, and say how far the lake has drifted."""

from typing import Any

from tagmill.cli import submit
from tagmill.features.labels.stored.changed_posts import find_changed, mark_files_seen, require_finished_fit
from tagmill.features.labels.stored.drift import Drift, measure_drift
from tagmill.features.labels.stored.encoder import Encoder
from tagmill.features.labels.stored.relabelling import relabel
from tagmill.lake.array_files import NEWEST
from tagmill.lake.store import Lake
from tagmill.settings import Settings


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    require_finished_fit(lake)
    encoder, posts, changed = Encoder(lake.root, NEWEST), 0, 0
    for part in find_changed(lake):
        relabel(lake, encoder, part)
        posts, changed = posts + len(part), changed + part["has_labels"].to_numpy().sum().item()
    mark_files_seen(lake)
    return {"new": posts - changed, "changed": changed} | measure_drift(lake, config)._asdict()


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    drift = Drift(*(details[name] for name in Drift._fields))
    return [
        f"Labelled without a refit: {details['new']:,} new posts, {details['changed']:,} changed",
        *drift.lines(),
    ]


if __name__ == "__main__":
    submit(__file__)
