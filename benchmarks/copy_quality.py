"""How well near-copies are grouped, beside imagededup and CleanVision.

    python -m benchmarks.copy_quality DATA WORK [SET…]

DATA holds the sets that docs/quality.md describes. WORK gets the copies, and keeps what is slow to compute.
"""

import hashlib
import json
import shutil
import sys
from collections.abc import Iterator
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image

from benchmarks.bench import run_peer
from benchmarks.edits import EDITS
from tagmill.algorithms.bootstrap import bootstrap
from tagmill.cli.output import print_records
from tagmill.features.images.spec import IMAGES
from tagmill.settings import Settings, load_settings
from tagmill.spark.batches import distribute
from tagmill.spark.session import start_spark
from tagmill.vision.analysis import Analysis
from tagmill.vision.contexts import classify
from tagmill.vision.copies.groups import group_copies

SETS = ["nuswide", "held-out", "near-dups"]  # the default; "flowers" and "caltech20" may be named too
PEERS = ["imagededup", "CNN", "CleanVision"]
COPIED, COPIES_EACH = 150, 3

Pairs = set[tuple[str, str]]


def plant_copies(source: Path, folder: Path) -> pd.DataFrame:
    """Fill the folder with the set's photos and copies of some. Returns each file's group and edit."""
    files = list({_digest(file): file for file in sorted(source.rglob("*.jpg"))}.values())
    rng, rows = np.random.default_rng(list(source.name.encode())), []
    for number, file in enumerate(files):
        shutil.copy(file, folder / f"{number}.jpg")
        rows.append((f"{number}.jpg", number, "original"))
    for number in rng.choice(len(files), COPIED, replace=False):
        for edit in rng.choice(EDITS, COPIES_EACH, replace=False):
            name = f"{number}-{edit.__name__}.jpg"
            edit(Image.open(files[number]).convert("RGB"), rng).save(folder / name, quality=85)
            rows.append((name, number, edit.__name__))
    return pd.DataFrame(rows, columns=["name", "group", "edit"]).set_index("name")


def plant_held_out(source: Path, folder: Path) -> pd.DataFrame:
    """Only the copied photos of two sets and their copies, which saves embedding 3,000 others."""
    truths = []
    for name in ("flowers", "caltech20"):
        (whole := folder.with_name(name)).mkdir(exist_ok=True)
        truth = plant_copies(source.with_name(name), whole)
        truth = truth[truth["group"].duplicated(keep=False)]
        for file in truth.index:
            shutil.copy(whole / file, folder / f"{name}-{file}")
        truths.append(truth.assign(group=name + truth["group"].astype(str)).add_prefix(f"{name}-", axis=0))
    return pd.concat(truths)


def copy_near_dups(source: Path, folder: Path) -> pd.DataFrame:
    truth = pd.read_csv(source / "groups.csv").rename(columns={"kind": "edit"})
    truth["name"] = [Path(shutil.copy(source / image, folder)).name for image in truth["image"]]
    return truth.set_index("name")


def analyse(folder: Path, cache: Path, config: Settings) -> pa.Table:
    """The folder's rows of `images`, but for the groups."""
    contents = {file.name: _digest(file) for file in sorted(folder.iterdir())}
    known = {row["content"]: row for row in pq.read_table(cache).to_pylist()} if cache.exists() else {}
    if new := [name for name, content in contents.items() if content not in known]:
        files = (({"content": contents[name]}, (folder / name).read_bytes()) for name in new)
        known |= {row["content"]: row for row in Analysis.of(config.images.model).analyse(files)}
        pq.write_table(pa.Table.from_pylist(list(known.values()), IMAGES.arrow), cache)
    return pa.Table.from_pylist(
        [known[at] | {"post_id": name} for name, at in contents.items()], IMAGES.arrow
    )


def our_pairs(photos: pa.Table, config: Settings) -> Pairs:
    photos = classify(photos.drop_columns(["kind", "contexts"]), Analysis.of(config.images.model).classifier)
    batches = distribute(start_spark(config.spark).sparkContext, photos)
    groups = pa.concat_tables(group_copies(batches, len(photos), config.copies).collect()).to_pandas()
    return pairs_within(groups.set_index("post_id")["duplicate_group"])


def peer_pairs(peer: str, folder: Path) -> Pairs:
    saved = folder.with_name(f"{folder.name}-{peer}.json")
    if not saved.exists():
        saved.write_text(run_peer("copy_finders", peer, folder).output)
    return {(min(pair), max(pair)) for pair in json.loads(saved.read_text())}


def pairs_within(groups: pd.Series) -> Pairs:
    return {
        pair for names in groups.groupby(groups).groups.values() for pair in combinations(sorted(names), 2)
    }


def score(found: Pairs, truth: pd.DataFrame) -> dict[str, str | int]:
    """Over all pairs within a group. Another shot of the same scene is not wanted, but is not wrong."""
    related = pairs_within(truth["group"])
    wanted = pairs_within(truth["group"][truth["edit"] != "same_scene"])
    numbers, names = pd.factorize(truth["group"])
    group_of = dict(zip(truth.index, numbers, strict=True))

    def share(some: Pairs, every: Pairs) -> str:
        part, whole = (
            np.bincount([group_of[a] for a, _ in pairs], minlength=len(names)) for pairs in (some, every)
        )
        value, low, high = bootstrap(lambda times: (times @ part + 1e-9) / (times @ whole + 1e-9), len(names))
        return f"{value:.3f} ({low:.3f} to {high:.3f})"

    scores = {"precision": share(found & related, found), "recall": share(found & wanted, wanted)}
    return scores | {"wrong pairs": len(found - related)} | dict(_recall_by_edit(found, truth))


def _recall_by_edit(found: Pairs, truth: pd.DataFrame) -> Iterator[tuple[str, str]]:
    """The share of each kind of copy that is paired with its group's first photo."""
    first = truth.reset_index().groupby("group")["name"].first()
    for edit, copies in truth[~truth.index.isin(first)].groupby("edit"):
        paired = [tuple(sorted([name, first[group]])) in found for name, group in copies["group"].items()]
        yield edit, f"{np.mean(paired):.2f}"


def _digest(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def main(data: Path, work: Path, sets: list[str]) -> None:
    config = load_settings()
    for name in sets or SETS:
        folder = work / name
        folder.mkdir(parents=True, exist_ok=True)
        truth = {"near-dups": copy_near_dups, "held-out": plant_held_out}.get(name, plant_copies)(
            data / name, folder
        )
        found = {"tagmill": our_pairs(analyse(folder, work / f"{name}.parquet", config), config)}
        found |= {peer: peer_pairs(peer, folder) for peer in PEERS}
        print(f"\n{name}: {len(truth):,} photos")
        print_records([{"finder": finder} | score(pairs, truth) for finder, pairs in found.items()], "table")
        wrong = sorted(found["tagmill"] - pairs_within(truth["group"]))
        (work / f"{name}-wrong.json").write_text(json.dumps(wrong))  # to be looked at: sets have copies too


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute(), Path(sys.argv[2]).absolute(), sys.argv[3:])
