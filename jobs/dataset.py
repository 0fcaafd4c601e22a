"""Choose clean photos of each class, split them, and give every other photo its reason."""

from typing import Any

import pyarrow as pa

from tagmill.cli import submit
from tagmill.features.dataset.classes import count_photos
from tagmill.features.dataset.rows import choose_photos
from tagmill.features.dataset.selection import split_history
from tagmill.features.dataset.spec import DATASET, DATASET_CLASSES, GLOSSES, SPLIT_NAMES, SPLITS
from tagmill.lake.store import Lake
from tagmill.settings import Settings


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    settings = config.dataset
    with choose_photos(lake, settings) as (rows, counts):
        # First, so that a run that is killed in between leaves no photo in the set without its record.
        lake.replace(SPLITS, rows.map(split_history))
        lake.replace(DATASET, rows.map(lambda rows: rows.filter(rows["image"].is_valid())))
    lake.replace(DATASET_CLASSES, pa.Table.from_pylist(counts, DATASET_CLASSES.arrow))
    by_outcome = count_photos(lake)
    shares = {"train": 1, "validation": settings.validation, "test": settings.test}
    return {
        "empty_splits": [split for split, share in shares.items() if share and split not in by_outcome],
        "classes": len(counts),
        "short_classes": sum(row["shortfall"] > 0 for row in counts),
        "overfull_classes": sum(0 < settings.per_class < row["photos"] for row in counts),
        "photos": by_outcome,
    }


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    outcomes = details["photos"]
    sizes = {split: outcomes.get(split, 0) for split in SPLIT_NAMES}
    parts = ", ".join(f"{count:,} {split}" for split, count in sizes.items())
    lines = [f"Training set: {sum(sizes.values()):,} photos of {details['classes']:,} classes; {parts}"]
    lines += [
        f"  {f'left out: {reason}':<32}{count:>11,}  {GLOSSES.get(reason, '')}"
        for reason, count in outcomes.items()
        if reason not in sizes
    ]
    if not details["classes"]:
        lines.append("No tag is a noun on enough photos to be a class. Name yours with --classes FILE.")
    if details["short_classes"]:
        lines.append(f"Classes with fewer photos than asked for: {details['short_classes']:,}")
    if overfull := details["overfull_classes"]:
        lines.append(f"Classes with more than asked for, as other ones' photos show them too: {overfull:,}")
    if details["empty_splits"] and any(sizes.values()):
        lines.append(
            f"No photo is in {' or '.join(details['empty_splits'])}, as there are too few, "
            "or they keep the splits that they had. --new-splits draws them again."
        )
    return lines


if __name__ == "__main__":
    submit(__file__)
