"""`tagmill train`, `annotate`, `evaluate annotation` and `demo-photos`."""

import os
import re
import sys
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from tagmill.artifacts import cache_folder, require_extra
from tagmill.cli.context import open_lake, open_to_run
from tagmill.cli.jobs import jobs_for, require_outside, require_photos, run_in
from tagmill.cli.output import print_rows, printable
from tagmill.errors import InputError
from tagmill.features.training.export import export_model, require_replaceable
from tagmill.features.training.model import STALE, read_model, require_fresh
from tagmill.features.training.predictor import label_rows, load_predictor, read_pixels
from tagmill.features.training.registry import find_model, has_lost_model
from tagmill.lake.cache import write_cache
from tagmill.lake.locks import lease
from tagmill.lake.publications import published
from tagmill.locations import is_local, locate
from tagmill.readers.files import list_files
from tagmill.readers.photos import PHOTO
from tagmill.spec.registry import JOBS, MAIN_JOB

PRINTED = ["image", "label", "score", "kept"]


def train(arguments: Namespace) -> None:
    lake, config = open_lake(arguments)
    if arguments.export:  # checked before training, which can take hours
        require_extra("predict")
        require_outside(lake, arguments.export)
        require_replaceable(arguments.export)
    elif arguments.version:
        raise InputError("--version chooses the model for --export DIR. Training always makes a new one.")
    if not arguments.version:
        require_extra("train")
        if not config.spark.cores and config.train.ranks > (os.cpu_count() or 1):
            vars(arguments)["spark.cores"] = config.train.ranks  # a rank needs a task slot
        _run(arguments, "train", then=["report"])
    if arguments.export:
        _export(arguments)


def _export(arguments: Namespace) -> None:
    lake, config = open_lake(arguments)
    folder = find_model(published(lake) if arguments.publishing else lake, arguments.version or 0)
    model = read_model(folder)
    if not config.annotate.allow_stale:
        require_fresh(model, "--allow-stale")
    export_model(folder, model, arguments.export)
    where = sys.stdout if arguments.format == "table" else sys.stderr
    print(printable(f"Exported model {model.version} to {arguments.export}"), file=where)


def annotate(arguments: Namespace) -> None:
    require_extra("predict")
    images = find_photos(arguments.photos)
    folder = open_model(arguments)
    if not images:
        _run(arguments, "annotate")
        return
    top, predictor = open_lake(arguments)[1].annotate.top, load_predictor(folder, allow_stale=True)
    unread = []

    def skip(error: InputError) -> None:
        unread.append(error)
        notice(str(error))

    def rows() -> Iterator[Sequence[Any]]:
        for places, pixels in read_pixels(images, predictor.model.side, skip):
            photos = pa.table(
                {"image": [os.fsencode(images[place]).decode(errors="replace") for place in places]}
            )
            labels = label_rows(photos, predictor.model, predictor.score_pixels(pixels), top)
            yield from zip(*labels.select(PRINTED).to_pydict().values(), strict=True)

    print_rows(PRINTED, rows(), arguments.format)
    if unread:
        raise InputError(f"{len(unread):,} of the {len(images):,} files could not be read, and have no rows.")


def demo(arguments: Namespace) -> None:
    from tagmill.features.training.generated_photos import write_scenes

    require_extra("train")
    folder = cache_folder() / "generated-photos"
    posts, classes, new = write_scenes(folder)
    notice(f"Generated pictures of landscapes, with their tags, in {folder}")
    vars(arguments).update({"ingest.files": [str(posts)], "classes": arguments.classes or classes})
    # SigLIP is a large download, and would rightly leave these out as drawings.
    arguments.set = [
        ("images.model", ""),
        ("train.depth", "18"),
        ("train.side", "128"),
        ("train.epochs", "3"),
        *arguments.set,
    ]
    jobs = [*MAIN_JOB, *(JOBS[name] for name in ("dataset", "train", "annotate"))]
    lake, config = open_to_run(arguments)
    run_in(lake, config, jobs, arguments)
    if arguments.format == "table":
        print(f"\nPictures that it has never seen: tagmill annotate {new} --top 1 --lake {lake.root}\n")
        annotate(Namespace(**vars(arguments), photos=[str(new)], model=None, **{"annotate.top": 1}))


def open_model(arguments: Namespace) -> Path:
    """The folder of the model that the options name."""
    if arguments.model and not arguments.photos:
        raise InputError("--model is for PHOTOS. For the lake's own photos, choose a model with --version.")
    lake, config = open_lake(arguments)
    folder = arguments.model or find_model(
        published(lake) if arguments.publishing else lake, config.annotate.version
    )
    if (model := read_model(folder)).summary["stale"]:
        notice(f"Model {model.version} is stale: it {STALE}")
    return folder


def find_photos(arguments: Sequence[str]) -> list[str]:
    """Files as they are named, and the pictures under folders."""
    images = []
    for path in map(locate, arguments):
        if path.is_dir():
            files = list_files([path]) if is_local(path) else sorted(path.rglob("*"))
            if not (found := [str(file) for file in files if re.fullmatch(PHOTO, file.suffix.lower())]):
                raise InputError(f"{path}: there are no photos in this folder.")
            images += found
        elif path.exists():
            images.append(str(path))
        else:
            raise InputError(f"{path}: no such file or folder.")
    return images


def notice(text: str) -> None:
    print(printable(text), file=sys.stderr)


def _run(arguments: Namespace, asked_for: str, then: Sequence[str] = ()) -> None:
    lake, config = open_to_run(arguments)
    require_photos(lake)
    jobs = jobs_for(arguments, asked_for, then)
    with lease(lake, [table for job in jobs for table in job.writes]):
        if asked_for == "train" and has_lost_model(lake):
            write_cache(lake, "job-train", {})
        run_in(lake, config, jobs, arguments)
