"""`tagmill dataset` and `tagmill evaluate colour`."""

import sys
from argparse import Namespace

from tagmill.cli.context import open_published, open_to_run
from tagmill.cli.jobs import jobs_for, require_outside, require_photos, run_in
from tagmill.cli.output import print_records, printable
from tagmill.errors import InputError
from tagmill.features.dataset.spec import DATASET_CLASSES, SPLITS
from tagmill.lake.locks import lease
from tagmill.lake.store import Lake

CLASSES_SHOWN, LICENCES_SHOWN = 60, 12


def dataset(arguments: Namespace) -> None:
    from tagmill.features.dataset.export import count_licences, export_dataset, require_empty

    vars(arguments)["images.analyse"] = "always"
    lake, config = open_to_run(arguments)
    jobs = jobs_for(arguments, "dataset", then=["report"])
    if arguments.export:  # checked before the jobs, which can take hours
        require_outside(lake, arguments.export)
        require_empty(arguments.export)
    elif arguments.export_as:
        raise InputError("--export-as needs --export DIR.")
    require_photos(lake)
    with lease(lake, [table for job in jobs for table in job.writes]):
        if arguments.new_splits:
            _clear_splits(lake, arguments)
        run_in(lake, config, jobs, arguments)
        if arguments.format == "table":
            _print_classes(lake, config.dataset.per_class)
        if arguments.export:
            photos = export_dataset(lake, arguments.export.absolute(), arguments.export_as or "folder")
            where = sys.stdout if arguments.format == "table" else sys.stderr
            print(printable(f"Exported {photos:,} photos to {arguments.export}"), file=where)
            print(printable(_describe_licences(count_licences(lake))), file=where)


def colour(arguments: Namespace) -> None:
    from tagmill.features.dataset.colour import evaluate_colour
    from tagmill.readers.answers import read_right_labels

    gold = read_right_labels(arguments.gold) if arguments.gold else None
    print_records(evaluate_colour(open_published(arguments).connect(), gold), arguments.format)


def _clear_splits(lake: Lake, arguments: Namespace) -> None:
    """The splits cannot be restored, so input that would stop the run is checked first."""
    from tagmill.readers.classes import read_classes

    if arguments.classes:
        read_classes(arguments.classes)
    lake.replace(SPLITS, SPLITS.arrow.empty_table())


def _describe_licences(photos: dict[str, int]) -> str:
    counts = [f"{count:,} {licence}" for licence, count in list(photos.items())[:LICENCES_SHOWN]]
    if others := sum(list(photos.values())[LICENCES_SHOWN:]):
        counts.append(f"{others:,} under {len(photos) - LICENCES_SHOWN:,} others")
    return f"Licences: {'; '.join(counts)}"


def _print_classes(lake: Lake, per_class: int) -> None:
    """The classes that fall shortest come first."""
    rows = lake.load(DATASET_CLASSES).sort_by([("shortfall", "descending")]).to_pylist()
    headings = {"label": "class"} | {name: name for name in ("photos", "train", "validation", "test")}
    headings |= ({"shortfall": "short by"} if per_class else {}) | {"reasons": "left out"}
    if rows:
        print()
        shown = [{heading: row[name] for name, heading in headings.items()} for row in rows[:CLASSES_SHOWN]]
        print_records(shown, "table")
    if len(rows) > CLASSES_SHOWN:
        print(f"And {len(rows) - CLASSES_SHOWN:,} more classes: tagmill sql 'FROM dataset_classes'")
