"""How clean a set of 30 photos a class is by complete gold labels, beside the raw tags and SigLIP alone.

python -m benchmarks.pixel_quality LAKE gold.csv [--untagged] [--refit] [--sheet sheet.png]

The tags are judged once, with every concept as a class. Each list of classes then gets its own pixel model
and fills its classes as `dataset` does, in memory, without the checks for blur and copies. `--refit` fits the
weights anew to every other concept by name, and measures with those: the second half is then held out.
"""

import argparse
import io
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from PIL import Image, ImageDraw, ImageOps
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.metrics import average_precision_score

from tagmill.algorithms.bags import Bags, list_sizes
from tagmill.cli.output import print_records
from tagmill.features.dataset.filters import is_included
from tagmill.features.dataset.quotas import fill_classes
from tagmill.features.dataset.splits import assign_splits
from tagmill.features.labels.added_tags import load_added
from tagmill.features.labels.classes import Naming
from tagmill.features.labels.pixels.evidence import PixelModel, TagEvidence
from tagmill.features.labels.pixels.photos import Photos, pack
from tagmill.features.labels.pixels.texts import Texts
from tagmill.features.labels.pixels.weights import FITTED, Weights
from tagmill.features.labels.spec import CLASSES
from tagmill.features.labels.verdicts import NO_ID, LabelRows
from tagmill.jobs.labels import fit
from tagmill.lake.store import Lake
from tagmill.readers.answers import read_right_labels
from tagmill.settings import load_settings
from tagmill.spark.joins import join_by_post
from tagmill.text.reading import TagReader
from tagmill.text.user_lists import WantedClass
from tagmill.vision.siglip import load_siglip

CONFIG = load_settings()
FEWEST_PHOTOS, PER_CLASS, LISTS, LIST_SIZE = 10, 30, 20, 12
EVERYDAY = "dog cat beach flowers sunset boats bridge horses tiger snow person mountain"
TILE = 64

Answer = tuple[np.ndarray, np.ndarray]  # photos × classes: the scores, and which labels are kept

_POSTS = """
    SELECT post_id, posts.user_id, tags, thumbnail, model, embedding, duplicate_group, kind,
        coalesce(subjects, []) AS subjects, coalesce(tag_ids, []) AS tag_ids,
        coalesce(owner_uses, []) AS owner_uses, coalesce(owner_posts, 1) AS owner_posts
    FROM posts JOIN images USING (post_id) LEFT JOIN post_tag_ids USING (post_id)
    WHERE embedding NOT NULL AND kind <> 'placeholder' ORDER BY post_id
"""


@dataclass(frozen=True)
class Corpus:
    """The arrays are photos × concepts. The concepts are those that enough tagged photos show."""

    concepts: list[str]
    model: str
    reader: TagReader
    photos: Photos
    thumbnails: np.ndarray
    by_tags: TagEvidence
    raw_tags: np.ndarray
    gold: np.ndarray

    @staticmethod
    def of(lake: Lake, gold: pa.Table) -> "Corpus":
        """Replaces the lake's classes."""
        posts = lake.connect().sql(_POSTS).to_arrow_table().combine_chunks()
        posts, tags = join_by_post(posts, pack(posts)), list_sizes(posts["tag_ids"])
        pairs = set(zip(gold["post_id"].to_pylist(), gold["label"].to_pylist(), strict=True))
        names = np.unique(gold["label"].to_pylist())
        shown = np.array([[(post, name) in pairs for name in names] for post in posts["post_id"].to_pylist()])
        raw = np.array([np.isin(names, own or []) for own in posts["tags"].to_pylist()])
        is_used = (shown[tags > 0].sum(axis=0) >= FEWEST_PHOTOS) & raw.any(axis=0)
        concepts = names[is_used].tolist()

        lake.replace(CLASSES, pa.Table.from_pylist([{"label": name} for name in concepts], CLASSES.arrow))
        labeller, _, naming, _ = fit(lake, CONFIG, load_added(lake))
        catalogue = labeller.catalogue
        target_of = np.maximum(np.arange(len(catalogue.names)) - catalogue.first_class, NO_ID)
        by_tags = TagEvidence.of(LabelRows.join(labeller.method.rows(posts, catalogue)), tags, target_of)
        photos = Photos.of(posts, len(posts["embedding"][0]))
        model, thumbnails = posts["model"][0].as_py(), posts["thumbnail"].to_numpy()
        return Corpus(
            concepts, model, naming.reader, photos, thumbnails, by_tags, raw[:, is_used], shown[:, is_used]
        )

    def tagged(self) -> "Corpus":
        rows = self.by_tags.tags > 0
        return replace(
            self,
            photos=Photos(*(each[rows] for each in self.photos)),
            by_tags=TagEvidence(*(each[rows] for each in self.by_tags)),
            **{name: getattr(self, name)[rows] for name in ("thumbnails", "raw_tags", "gold")},
        )

    def with_classes(self, places: np.ndarray) -> "Corpus":
        score, weight, tags = self.by_tags
        return replace(
            self,
            concepts=[self.concepts[place] for place in places],
            by_tags=TagEvidence(score[:, places], weight[:, places], tags),
            raw_tags=self.raw_tags[:, places],
            gold=self.gold[:, places],
        )

    def pixel_model(self, weights: Weights) -> PixelModel:
        classes = tuple(WantedClass(name, [], []) for name in self.concepts)
        texts = Texts.of(classes, Naming(self.reader, classes), load_siglip(self.model), CONFIG.pixels.prompt)
        known = self.tagged()
        return PixelModel.fit(texts, known.photos, known.by_tags, True, weights)


def by_tagmill(corpus: Corpus, weights: Weights) -> Answer:
    scores = corpus.pixel_model(weights).weigh(corpus.photos, corpus.by_tags).scores()
    is_stated, settings = corpus.by_tags.weight == 1, CONFIG.labels
    return scores, scores >= np.where(is_stated, settings.threshold, settings.inferred_threshold)


def by_siglip(corpus: Corpus) -> Answer:
    """Each class has its best photos, and no other label."""
    prompts = [CONFIG.pixels.prompt.format(name) for name in corpus.concepts]
    cosines = corpus.photos.vectors @ load_siglip(corpus.model).embed_texts(prompts).T
    return cosines, cosines >= np.sort(cosines, axis=0)[-PER_CLASS]


def fill(corpus: Corpus, answer: Answer) -> np.ndarray:
    """Photos × classes: the labels in the set."""
    (scores, is_kept), owners, settings = answer, corpus.photos.owners, CONFIG.dataset
    labels, nothing = (
        Bags.of_sizes(is_kept.sum(axis=1), is_kept.nonzero()[1]),
        pa.nulls(len(owners), "string"),
    )
    columns = {"labels": labels.to_arrow(), "scores": labels.to_arrow(scores[is_kept])}
    photos = pa.table(columns | {"key": owners, "unit": owners, "reason": nothing, "previous_split": nothing})
    shares = np.array([1 - settings.validation - settings.test, settings.validation, settings.test])
    return is_kept & is_included(fill_classes(assign_splits(photos, shares), PER_CLASS, shares))[:, None]


def draw_lists(corpus: Corpus, places: np.ndarray) -> list[Corpus]:
    rng = np.random.default_rng(0)
    return [corpus.with_classes(rng.choice(places, LIST_SIZE, replace=False)) for _ in range(LISTS)]


def refit(corpus: Corpus) -> Weights:
    """Logistic regression. Given the targets' levels, the log-odds are linear in the weights.

    Each concept has an intercept with a standard normal prior, or the weights would learn which are common.
    Every concept here has tags, so nothing tells `untagged`, the last weight, from `start`, and it stays.
    """
    model, gold, free = corpus.pixel_model(FITTED), corpus.gold[:, ::2], len(FITTED) - 1
    units = (replace(model, weights=Weights(*unit)) for unit in np.eye(len(FITTED)))
    features = np.dstack([unit.weigh(corpus.photos, corpus.by_tags).log_odds()[:, ::2] for unit in units])

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        weights, intercepts = np.append(values[:free], FITTED.untagged), values[free:]
        odds = features @ weights + intercepts
        errors = expit(odds) - gold
        gradient = np.append(np.einsum("pc,pcw->w", errors, features)[:free], errors.sum(axis=0) + intercepts)
        return (np.logaddexp(0, odds) - gold * odds).sum() + intercepts @ intercepts / 2, gradient

    best = minimize(loss, np.zeros(free + gold.shape[1]), jac=True, method="L-BFGS-B").x
    return Weights(*best[:free].round(2).tolist(), FITTED.untagged)


def measure(corpus: Corpus, method: Callable[[Corpus], Answer]) -> Iterator[dict[str, Any]]:
    """On all concepts, and on those that `refit` does not see."""
    scores, places = method(corpus)[0], np.arange(len(corpus.concepts))
    is_common = corpus.tagged().gold.sum(axis=0) >= PER_CLASS
    for name, part in {"all": places, "second half": places[1::2]}.items():
        precision, filled = [], []
        for each in draw_lists(corpus, part[is_common[part]]):
            labels = fill(each, method(each))
            precision.append(each.gold[labels].mean())
            filled.append(np.minimum((labels & each.gold).sum(axis=0), PER_CLASS).mean() / PER_CLASS)
        yield {
            "concepts": f"{name}: {len(part)}, {is_common[part].sum()} in lists",
            "mean AP": average_precision_score(corpus.gold[:, part], scores[:, part]),
            "precision": np.mean(precision),
            "places filled": np.mean(filled),
        }


def draw_sheet(corpus: Corpus, answer: Answer, path: Path) -> None:
    """A row for each class, the surest photo first. A red bar marks a label that the gold lacks."""
    labels = fill(corpus, answer)
    sheet = Image.new("RGB", (TILE * (1 + labels.sum(axis=0).max()), TILE * len(corpus.concepts)), "white")
    draw = ImageDraw.Draw(sheet)
    for row, name in enumerate(corpus.concepts):
        draw.text((2, row * TILE + TILE // 2), name, "black")
        order = np.argsort(-answer[0][:, row])
        for column, photo in enumerate(order[labels[order, row]], 1):
            x, y = column * TILE, row * TILE
            sheet.paste(ImageOps.fit(Image.open(io.BytesIO(corpus.thumbnails[photo])), (TILE, TILE)), (x, y))
            if not corpus.gold[photo, row]:
                draw.rectangle((x, y, x + TILE, y + 5), "red")
    sheet.save(path)


def report(corpus: Corpus, weights: Weights, sheet: Path | None) -> None:
    methods: dict[str, Callable[[Corpus], Answer]] = {
        "raw tags": lambda corpus: (corpus.raw_tags * 1.0, corpus.raw_tags),
        "SigLIP alone": by_siglip,
        "tagmill": lambda corpus: by_tagmill(corpus, weights),
    }
    rows = [{"method": name} | row for name, method in methods.items() for row in measure(corpus, method)]
    print_records(rows, "table")

    everyday = corpus.with_classes(np.flatnonzero(np.isin(corpus.concepts, EVERYDAY.split())))
    rows = [{"class": name} for name in everyday.concepts]
    for name, method in methods.items():
        labels = fill(everyday, method(everyday))
        for row, chosen, gold in zip(rows, labels.T, everyday.gold.T, strict=True):
            row[name] = f"{gold[chosen].sum()} of {chosen.sum()}"
    print_records(rows, "table")
    if sheet:
        draw_sheet(everyday, by_tagmill(everyday, weights), sheet)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("lake", type=Path)
    parser.add_argument("gold", type=Path)
    parser.add_argument("--untagged", action="store_true", help="choose among the photos without tags too")
    parser.add_argument("--refit", action="store_true")
    parser.add_argument("--sheet", type=Path, help="write a contact sheet of the everyday classes")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lake = Lake(shutil.copytree(arguments.lake, Path(scratch) / "lake"), CONFIG.spark)
        corpus = Corpus.of(lake, read_right_labels(arguments.gold))
    print(weights := refit(corpus.tagged()) if arguments.refit else FITTED)
    report(corpus if arguments.untagged else corpus.tagged(), weights, arguments.sheet)


if __name__ == "__main__":
    main()
