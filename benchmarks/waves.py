"""What `dataset --per-class` costs and loses by looking at photos in waves.

python -m benchmarks.waves cost WORK [--no-model]        generated posts, with URLs on a loopback server
python -m benchmarks.waves precision WORK LAKE gold.csv  against looking at everything, on a lake with photos
"""

import argparse
import io
import shutil
import sys
import threading
from collections.abc import Iterator
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import replace
from PIL import Image, ImageDraw, ImageFont

from benchmarks.measure import TAGMILL, measure
from tagmill.cli.output import print_records
from tagmill.features.dataset.waves import look_in_waves
from tagmill.features.demo.sample import Sample
from tagmill.features.images.spec import DRAFTS, IMAGES
from tagmill.features.labels.spec import CLASSES
from tagmill.lake.store import Lake
from tagmill.pipeline.runner import run_jobs
from tagmill.readers.answers import read_right_labels
from tagmill.settings import load_settings
from tagmill.spec.registry import JOBS
from tagmill.vision.analysis import Analysis

GONE, REPOSTED, RIGHT = 0.1, 0.05, 0.55  # shares of the URLs, and of the photos that show their subject
LIST_SIZE, REAL_PER_CLASS = 12, 30

_SETTINGS = """
fetch = {{allow = ["127.0.0.1/32"], host_rate = 1000}}
images = {{model = "{model}", face_model = ""}}
dataset.kinds = ["photo", "graphic", "meme", "screenshot"]
"""
_KEPT = """
    SELECT count(DISTINCT post_id), count(*), count(gold.label)
    FROM (SELECT post_id, unnest(labels) AS label FROM dataset WHERE split IS NOT NULL)
    LEFT JOIN gold USING (post_id, label)
"""


class PhotoServer(ThreadingHTTPServer):
    """A photo is blobs of colour with the name of what it shows, which SigLIP can read.

    Without a model nothing could refute a tag, so a photo of something else is made too small instead.
    """

    def __init__(self, subjects: np.ndarray, has_model: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        rng, count = np.random.default_rng(0), len(subjects)
        self.subjects, self.has_model, self.requests = subjects, has_model, 0
        self.is_gone, self.picture = rng.random(count) < GONE, np.arange(count)
        for post in np.flatnonzero(rng.random(count) < REPOSTED):
            self.picture[post] = np.argmax(subjects == subjects[post])
        self.shows = np.where(rng.random(count) < RIGHT, subjects, "nothing")[self.picture]

    def photo(self, post: int) -> bytes:
        rng = np.random.default_rng(self.picture[post])
        blobs = Image.fromarray(rng.integers(100, 256, size=(6, 8, 3), dtype=np.uint8))
        grain = rng.normal(0, 8, (192, 256, 1))
        levels = np.asarray(blobs.resize((256, 192), Image.Resampling.BICUBIC)) + grain
        picture = Image.fromarray(levels.clip(0, 255).astype(np.uint8))
        if self.shows[post] != "nothing":
            place, font = rng.integers((100, 40), (156, 152)).tolist(), ImageFont.load_default(36)
            ImageDraw.Draw(picture).text(place, self.shows[post], "black", font, anchor="mm")
        elif not self.has_model:
            picture = picture.resize((48, 36))
        picture.save(file := io.BytesIO(), "JPEG")
        return file.getvalue()


class _Handler(BaseHTTPRequestHandler):
    server: PhotoServer

    def do_GET(self) -> None:
        post = int(self.path[1:])
        self.server.requests += 1
        if self.server.is_gone[post]:
            self.send_error(404)
            return
        self.send_response(200)
        self.end_headers()
        self.wfile.write(self.server.photo(post))

    def log_message(self, *_: Any) -> None:
        pass


def cost(work: Path, posts: int, classes: int, per_class: int, has_model: bool) -> dict[str, Any]:
    sample, config = Sample(posts), load_settings()
    table = pa.concat_tables(sample.chunks())
    (work / "classes.txt").write_text("\n".join(list(sample.truth.topics)[:classes]))
    (work / "settings.toml").write_text(_SETTINGS.format(model=config.images.model if has_model else ""))
    options = ["--lake", work / "lake", "--config", work / "settings.toml", "--classes", work / "classes.txt"]
    with PhotoServer(np.array(table["subject"].to_pylist()), has_model) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        urls = [f"http://127.0.0.1:{server.server_port}/{post}" for post in range(posts)]
        pq.write_table(table.append_column("image", [urls]), work / "posts.parquet")
        print(measure([TAGMILL, "run", work / "posts.parquet", *options]).output, flush=True)
        waves = measure([TAGMILL, "dataset", "--fetch", "--per-class", str(per_class), *options])
        print(waves.output)
        server.shutdown()

    lake = Lake(work / "lake", config.spark)
    found = _judge(lake, pa.table({"post_id": table["post_id"], "label": server.shows}))
    [(files,)] = lake.connect().sql("SELECT count(DISTINCT content) FROM images").fetchall()
    return found | {
        "downloads a photo": server.requests / found["kept"],
        "embedded a photo" if has_model else "analysed a photo": files / found["kept"],
        "seconds": waves.seconds,
    }


def precision(work: Path, source: Path, gold: pa.Table, lists: range) -> Iterator[dict[str, Any]]:
    """The waves keep to the photos that tags speak for, as in a large lake. No photo is embedded again."""
    config = load_settings(None, {"dataset.per_class": REAL_PER_CLASS, "images.most_unasked": 0})
    without_looking = replace(config, images=replace(config.images, analyse="never"))
    whole = Lake(shutil.copytree(source, work / "whole"), config.spark)
    analysis = Analysis.of(config.images.model, config.images.face_model).name
    images = _with(whole.load(IMAGES), "analysis", analysis)
    whole.replace(IMAGES, images)
    run_jobs(whole, config, [JOBS["topics"], JOBS["hits"]])
    counts = gold["label"].value_counts().to_pylist()
    concepts = sorted(row["values"] for row in counts if row["counts"] >= REAL_PER_CLASS)

    for seed in lists:
        names = np.random.default_rng(seed).choice(concepts, LIST_SIZE, replace=False).tolist()
        for way in ("everything", "waves"):
            lake = Lake(shutil.copytree(work / "whole", work / f"{way}-{seed}"), config.spark)
            lake.replace(CLASSES, pa.Table.from_pylist([{"label": name} for name in names], CLASSES.arrow))
            if way == "waves":  # results are found by a file's content, and a photo is known by its name
                lake.replace(IMAGES, IMAGES.arrow.empty_table())
                (lake.root / DRAFTS).mkdir(exist_ok=True)
                pq.write_table(_with(images, "image", "elsewhere"), lake.root / DRAFTS / "all.parquet")
                with patch("tagmill.jobs.images.remove_tree"):
                    look_in_waves(lake, config, partial(run_jobs, lake))
            run_jobs(lake, without_looking, [JOBS["dataset"]])
            yield {"list": seed, "way": way} | _judge(lake, gold)


def _with(table: pa.Table, column: str, value: str) -> pa.Table:
    return table.set_column(table.column_names.index(column), column, pa.repeat(value, len(table)))


def _judge(lake: Lake, gold: pa.Table) -> dict[str, Any]:
    db = lake.connect()
    db.register("gold", gold)
    [(kept, labels, right)] = db.sql(_KEPT).fetchall()
    [(short,)] = db.sql("SELECT sum(shortfall) FROM dataset_classes").fetchall()
    [(looked,)] = db.sql("SELECT count(content) FROM images").fetchall()
    [(waves,)] = db.sql("SELECT count(DISTINCT wave) FROM candidates").fetchall()
    return {"waves": waves, "looked at": looked, "kept": kept, "short by": short, "precision": right / labels}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.waves", description=__doc__)
    parser.add_argument("what", choices=["cost", "precision"])
    parser.add_argument("work", type=Path, help="a new folder")
    parser.add_argument("lake", type=Path, nargs="?")
    parser.add_argument("gold", type=Path, nargs="?")
    for name, default in {"posts": 200_000, "classes": 20, "per-class": 100, "lists": 20}.items():
        parser.add_argument(f"--{name}", type=int, default=default, help="(%(default)s)")
    parser.add_argument("--no-model", dest="has_model", action="store_false", help="only measure the photos")
    given = parser.parse_args()
    (work := given.work.absolute()).mkdir(parents=True)
    if given.what == "cost":
        print_records([cost(work, given.posts, given.classes, given.per_class, given.has_model)], "table")
        return
    rows = []
    for row in precision(work, given.lake, read_right_labels(given.gold), range(given.lists)):
        print(row, file=sys.stderr)
        rows.append(row)
    means = [(name, "mean") for name in rows[0] if name not in ("list", "way")]
    print_records(pa.Table.from_pylist(rows).group_by("way").aggregate(means).to_pylist(), "table")


if __name__ == "__main__":
    main()
