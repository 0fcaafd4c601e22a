"""Analyse every post's photo. A file is analysed only once, however many posts have it."""

from typing import Any

import pyarrow as pa

from tagmill.cli import submit
from tagmill.features.images import photo_files
from tagmill.features.images.results import StoredResults, analyse_new_files, count_photo_tasks
from tagmill.features.images.spec import DRAFTS, IMAGES, NOT_ANALYSED, NOT_ASKED, NOT_FETCHED
from tagmill.features.images.waiting import leaves_waiting
from tagmill.lake.store import Lake
from tagmill.locations import remove_tree
from tagmill.settings import Settings
from tagmill.spark.batches import Batches, cached, cogroup, map_with
from tagmill.spark.joins import by_text, left_join
from tagmill.vision.analysis import Analysis
from tagmill.vision.contexts import classify
from tagmill.vision.siglip import has_vision, require_vision

FILES_A_TASK = 50_000  # for the steps that decode nothing
_GROUPS = pa.schema({"post_id": pa.string(), "duplicate_group": pa.string()})
_FAILED = f"FROM images WHERE error NOT IN ('{NOT_ANALYSED}', '{NOT_FETCHED}: {NOT_ASKED}')"
_FOR_COPIES = "post_id content width height phash mirrored_phash sharpness kind embedding thumbnail histogram"


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    if config.images.analyse == "auto" and not has_vision() and not photo_files.holds_removed_posts(lake):
        return {"needs": "vision"}
    require_vision()
    analysis = Analysis.of(config.images.model, config.images.face_model)
    count = lake.connect().sql("SELECT count(image) FROM posts").fetchall()[0][0]
    parts = count_photo_tasks(count, FILES_A_TASK, lake.spark.sparkContext.defaultParallelism)

    stored = StoredResults(lake, analysis.name, parts)
    posts = photo_files.locate_photos(lake, parts, choosing=leaves_waiting(lake, config))
    photos = cogroup(posts, stored.index, by_text("image"), parts)
    analysing, analysed = photo_files.may_analyse(lake, config), 0
    files = photos.map(lambda pair: photo_files.identify_files(*pair, trust_seen=not analysing))
    with cached(files):
        if analysing:
            photo_files.require_earlier_files(lake, files, config.images.most_missing)
            analysed = analyse_new_files(stored.locate(files), analysis, lake.root / DRAFTS)
        stored = StoredResults(lake, analysis.name, parts)
        located = stored.locate(files)
        readable = stored.fetch(located).map(lambda rows: rows.filter(rows["error"].is_null()))
        groups = _group(map_with(readable, classify, analysis.classifier), count, config)
        grouped = left_join(located, groups, _GROUPS, parts)
        lake.replace(IMAGES, map_with(stored.fetch(grouped), classify, analysis.classifier))
    remove_tree(lake.root / DRAFTS)
    return {"photos": count, "analysed": analysed} | _count_results(lake)


def combine(earlier: dict[str, Any], later: dict[str, Any]) -> dict[str, Any]:
    return later | {"analysed": earlier["analysed"] + later["analysed"]}


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    if "needs" in details:
        return ["Photos: not looked at, as that needs the [vision] extra. `make install` adds it."]
    lines = [f"Photos: {details['photos']:,}; files analysed in this run: {details['analysed']:,}"]
    found = {"near-copies": details["copies"]} | {f"{kind}s": n for kind, n in details["kinds"].items()}
    lines += [f"  {name:<26}{count:>11,}" for name, count in found.items() if count and name != "photos"]
    causes = f"SELECT error, sum(count(*)) OVER () {_FAILED} GROUP BY error ORDER BY count(*) DESC, error"
    [(cause, failed)] = lake.connect().sql(f"{causes} LIMIT 1").fetchall() or [("", 0)]
    if failed:
        lines.append(f"  {'not read':<26}{failed:>11,}  see images.error; most often: {cause}")
    if waiting := details["errors"] - failed:
        lines.append(f"  {'not fetched or looked at':<26}{waiting:>11,}")
    return lines


def _group(photos: Batches, count: int, config: Settings) -> Batches:
    from tagmill.vision.copies.groups import group_copies

    return group_copies(photos.map(lambda rows: rows.select(_FOR_COPIES.split())), count, config.copies)


def _count_results(lake: Lake) -> dict[str, Any]:
    db = lake.connect()
    query = "SELECT count(*) FILTER (duplicate_group <> post_id), count(error) FROM images"
    [(copies, errors)] = db.sql(query).fetchall()
    kinds = db.sql("SELECT kind, count(*) FROM images WHERE kind IS NOT NULL GROUP BY kind ORDER BY kind")
    return {"copies": copies, "errors": errors, "kinds": dict(kinds.fetchall())}


if __name__ == "__main__":
    submit(__file__)
