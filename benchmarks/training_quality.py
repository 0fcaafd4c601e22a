"""The quality of trained models on real photos. They are trained by the commands that a user would run.

python -m benchmarks.training_quality folders DIR LAKE [--wrong 0.2]   a folder for each class
python -m benchmarks.training_quality tagged DIR LAKE                  laid out as the public nuswide is

The scored photos never enter the lake: a random fifth of the folders', or the untagged ones. Other options
go to `tagmill train`. A figure is the mean over the seeds, and its interval is over the photos.
"""

import argparse
import csv
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from tagmill.algorithms.bootstrap import bootstrap
from tagmill.algorithms.label_metrics import Ranking, measure
from tagmill.cli import main as run_command
from tagmill.features.images.spec import DRAFTS, IMAGES
from tagmill.features.training import ridge
from tagmill.features.training.baselines import read_baselines, score_networks
from tagmill.features.training.evaluation import FROZEN, RAW, TAGMILL, ZERO_SHOT
from tagmill.features.training.model import Model, read_model, read_weights
from tagmill.features.training.registry import find_model
from tagmill.features.training.snapshot import as_matrix, read_shard
from tagmill.features.training.spec import CLASSIFIER, RAW_TAGS, WORK_FOLDER
from tagmill.features.training.weights import Weights
from tagmill.features.training.zero_shot import score_zero_shot
from tagmill.lake.store import Lake
from tagmill.settings import load_settings

PEOPLE = "a classifier of people's labels"
LEAST_PHOTOS = 10  # that show a concept, among the untagged ones, for it to be scored


def from_folders(
    folder: Path, work: Path, wrong: float, is_systematic: bool
) -> tuple[Path, Path, dict[str, list[str]]]:
    """The posts, their classes, and the scored photos' labels. `wrong` of the tags name another class."""
    rng = np.random.default_rng(0)
    files = [Path(file) for file in rng.permutation(sorted(map(str, folder.glob("*/*.jpg"))))]
    names = sorted({file.parent.name for file in files})
    held_out, rows = files[: len(files) // 5], []
    for post, file in enumerate(files[len(held_out) :]):
        other = rng.choice([name for name in names if name != file.parent.name])
        if is_systematic:
            other = names[(names.index(file.parent.name) + 1) % len(names)]
        rows.append([post, other if rng.random() < wrong else file.parent.name, file])
    (work / "classes.txt").write_text("\n".join(names))
    posts = _write(work / "posts.csv", ["post_id", "tags", "image"], rows)
    return posts, work / "classes.txt", {str(file): [file.parent.name] for file in held_out}


def from_tagged(folder: Path) -> tuple[Path, Path, dict[str, list[str]]]:
    gold = _gold(folder)
    untagged = {str(folder / row["image"]): gold[row["post_id"]] for row in _read(folder / "untagged.csv")}
    photos = Counter(tag for tags in untagged.values() for tag in tags)
    scored = {image: [tag for tag in tags if photos[tag] >= LEAST_PHOTOS] for image, tags in untagged.items()}
    return folder / "posts.csv", folder / "concepts.txt", scored


def fit_to_gold(lake: Lake, model: Model, gold: Mapping[str, list[str]]) -> Weights:
    """The ridge classifier on the same features and photos, taught people's labels."""

    def read(split: str) -> tuple[np.ndarray, np.ndarray]:
        files = sorted((lake.root / model.features).glob(f"{split}-*.parquet"))
        rows = [row for file in files for row in read_shard(file, ["post_id", "features"]).to_pylist()]
        truth = [[name in gold[row["post_id"]] for name in model.names] for row in rows]
        return as_matrix(row["features"] for row in rows).astype(np.float32), np.array(truth, np.float32)

    (features, truth), (held_out, held_truth) = read("train"), read("validation")
    centred = features - (mean := features.mean(0))
    moments = ridge.Moments(len(truth), mean, centred.sum(0), centred.T @ centred)
    sums = ridge.TargetSums(truth.sum(0), centred.T @ truth, held_truth, ridge.choose_floor(truth))
    return next(ridge.fit_classifiers(moments, [sums], held_out, model.is_single))


def networks_of(folders: Sequence[Path]) -> dict[tuple[str, int], Weights]:
    """By method and seed. Equal arrays become one, so that the layers which they share run once."""
    networks, known = {}, defaultdict(list)
    for seed, folder in enumerate(folders):
        weights = read_weights(folder, read_model(folder))
        baselines = read_baselines(folder, weights)
        methods = {TAGMILL: weights, FROZEN: baselines.get(CLASSIFIER, weights), RAW: baselines[RAW_TAGS]}
        for method, arrays in methods.items():
            for name, array in arrays.items():
                known[name].append(array)
                arrays[name] = next(other for other in known[name] if np.array_equal(other, array))
            networks[method, seed] = arrays
    return networks


def report(scores: Mapping[tuple[str, int], np.ndarray], truth: np.ndarray, is_single: bool) -> None:
    photos, shown = np.arange(len(truth)), np.flatnonzero(truth.any(0))
    rankings = {
        key: [Ranking.of(photos, matrix[:, at], truth[:, at], photos[truth[:, at]]) for at in shown]
        for key, matrix in scores.items()
    }

    def by_seed(method: str, times: np.ndarray) -> np.ndarray:
        keys = [key for key in scores if key[0] == method]
        if is_single:
            return np.array([times @ truth[photos, scores[key].argmax(1)] / times.sum() for key in keys])
        return np.array([measure(rankings[key], times)[0] for key in keys])

    methods = list(dict.fromkeys(method for method, _ in scores))

    def means(times: np.ndarray) -> np.ndarray:
        values = np.array([by_seed(method, times).mean() for method in methods])
        return np.stack([values, values[0] - values], 1)

    print(f"\n{'Accuracy' if is_single else 'Mean AP'} on {len(truth)} photos of {len(shown)} classes")
    for method, (own, gain) in zip(methods, bootstrap(means, len(truth)), strict=True):
        seeds = " ".join(f"{value:.3f}" for value in by_seed(method, np.ones(len(truth), int)))
        line = "{:<32}{:.3f} ({:.3f} to {:.3f})   tagmill's gain {:+.3f} ({:+.3f} to {:+.3f})   by seed: {}"
        print(line.format(method, *own, *gain, seeds))


def _gold(folder: Path) -> dict[str, list[str]]:
    gold = defaultdict(list)
    for row in _read(folder / "gold.csv"):
        gold[row["post_id"]].append(row["tag"])
    return gold


def _read(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def _write(path: Path, names: Sequence[str], rows: Iterable[Sequence[object]]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([names, *rows])
    return path


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("layout", choices=["folders", "tagged"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("lake", type=Path)
    parser.add_argument("--wrong", type=float, default=0, help="the share of the tags to make wrong")
    parser.add_argument("--systematic", action="store_true", help="a wrong tag names the next class in order")
    parser.add_argument("--seeds", type=int, default=3, help="how many models to train")
    parser.add_argument("--no-zero-shot", action="store_true", help="leave that baseline out")
    parser.add_argument(
        "--analysed", type=Path, metavar="LAKE", help="one with embeddings or features to reuse"
    )
    arguments, for_train = parser.parse_known_args(argv)
    folder, work = arguments.folder.absolute(), Path(f"{arguments.lake}-input")
    work.mkdir(parents=True, exist_ok=True)
    is_folders = arguments.layout == "folders"
    posts, classes, scored = (
        from_folders(folder, work, arguments.wrong, arguments.systematic)
        if is_folders
        else from_tagged(folder)
    )

    def tagmill(*words: object) -> None:
        if status := run_command([*map(str, words), "--lake", str(arguments.lake)]):
            raise SystemExit(status)

    tagmill("ingest", posts, "--outside-images")
    config, snapshots = load_settings(), f"{WORK_FOLDER}/snapshots"
    lake, analysed = (
        Lake(root, config.spark) for root in (arguments.lake, arguments.analysed or arguments.lake)
    )
    if arguments.analysed and not lake.exists(IMAGES):  # the jobs take these for a killed run's
        (lake.root / DRAFTS).mkdir(exist_ok=True)
        for file in analysed.files(IMAGES):
            shutil.copy(file, lake.root / DRAFTS)
        if (analysed.root / snapshots).exists():
            shutil.copytree(analysed.root / snapshots, lake.root / snapshots, dirs_exist_ok=True)
    folders = []
    for seed in range(arguments.seeds):
        tagmill("train", "--classes", classes, "--set", f"train.seed={seed}", *for_train)
        folders.append(find_model(lake, 0))

    model, networks, images = read_model(folders[-1]), networks_of(folders), list(scored)
    if not is_folders:
        networks[PEOPLE, 0] = networks[FROZEN, 0] | fit_to_gold(lake, model, _gold(folder))
    named = {str(key): weights for key, weights in networks.items()}
    scores = dict(
        zip(networks, score_networks(model, named, networks[FROZEN, 0], images)[0].values(), strict=True)
    )
    if not arguments.no_zero_shot:
        scores[ZERO_SHOT, 0] = score_zero_shot(
            analysed.connect(), images, model.names, config.images.model, config.pixels.prompt
        )
    truth = np.array([[name in labels for name in model.names] for labels in scored.values()])
    report(scores, truth, is_folders)


if __name__ == "__main__":
    main()
