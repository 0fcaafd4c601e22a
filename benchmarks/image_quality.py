"""Score what `tagmill images` finds in public photos: kinds, blur, faces, contexts and zero-shot labels."""

import argparse
import csv
import io
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw, ImageFont
from sklearn.metrics import average_precision_score, roc_auc_score

from benchmarks.measure import ROOT, TAGMILL, measure
from benchmarks.peers.transformers_loop import PlainSiglip
from tagmill.algorithms.bootstrap import mean_interval
from tagmill.lake.store import Lake
from tagmill.settings import load_settings
from tagmill.vision.siglip import load_siglip

PHOTO_SETS = ["nuswide", "flowers", "blur", "near-dups", "trips", "exif"]
BLURRED = 0.38  # the baseline's threshold
# A context, a class, and the NUS-WIDE concepts that imply it.
LABELLED_CONTEXTS = [
    ("scenery", "city", ["cityscape", "street", "town"]),
    ("scenery", "landscape", ["mountain", "valley", "beach"]),
    ("light", "night", ["nighttime"]),
    ("light", "day", ["rainbow", "garden", "sun"]),
]
CAPTIONS = [
    ("WHEN YOU FINALLY", "GET THE DAY OFF"),
    ("I HAD FUN ONCE", "NEVER AGAIN"),
    ("NOBODY ASKED", "BUT HERE I AM"),
    ("ME ON MONDAY", "BEFORE COFFEE"),
]
NOTICES = ["Photo unavailable", "This picture was removed", "Image coming soon", "404", "No preview", ""]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.image_quality", description=__doc__)
    parser.add_argument("data", type=Path, help=f"a folder with screenshots, {', '.join(PHOTO_SETS)}")
    parser.add_argument("--work", type=Path, default=ROOT / "benchmarks/work/image-quality")
    parser.add_argument("--plain", type=int, default=200, help="photos for float32 to embed (%(default)s)")
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    images = _analyse(data, arguments.work.absolute())
    for line in (*_kinds(images), *_blur(images, data), *_nuswide(images, data, arguments.plain)):
        print(line)


def _analyse(data: Path, work: Path) -> pd.DataFrame:
    """The `images` table, by each file's path within its data folder."""
    files = {
        file.relative_to(data).as_posix(): file
        for name in ("screenshots", *PHOTO_SETS)
        for file in sorted((data / name).rglob("*"))
        if file.suffix.lower() in (".jpg", ".jpeg", ".png", ".heif")
    }
    for name, picture in _generate([file for name, file in files.items() if name.startswith("nuswide")]):
        files[name] = work / name
        files[name].parent.mkdir(parents=True, exist_ok=True)
        picture.save(files[name], quality=85)
    csv.writer(posts := io.StringIO()).writerows(
        [("post_id", "image", "tags"), *((*f, "x") for f in files.items())]
    )
    (work / "posts.csv").write_text(posts.getvalue())
    measure([TAGMILL, "ingest", work / "posts.csv", "--outside-images", "--lake", work / "lake"])
    measure([TAGMILL, "images", "--lake", work / "lake", "--set", "copies.neighbours=0"])
    tables = Lake(work / "lake", load_settings().spark).connect()
    return tables.sql("SELECT * EXCLUDE (thumbnail) FROM images").df().set_index("post_id").sort_index()


def _generate(photos: list[Path]) -> Iterator[tuple[str, Image.Image]]:
    for number, file in enumerate(photos[:: len(photos) // 24][:24]):
        meme = Image.open(file).convert("RGB").resize((480, 400))
        for text, y in zip(CAPTIONS[number % len(CAPTIONS)], (40, 360), strict=True):
            font = ImageFont.load_default(42)
            ImageDraw.Draw(meme).text(
                (240, y), text, "white", font, "mm", stroke_width=3, stroke_fill="black"
            )
        yield f"generated-meme/{number}.jpg", meme
    for number, text in enumerate(NOTICES * 2):
        paper, ink = ("#eee", "#888") if number < len(NOTICES) else ("#222", "#ddd")
        notice = Image.new("RGB", (500, 374), paper)
        ImageDraw.Draw(notice).text((250, 187), text, ink, ImageFont.load_default(28), "mm")
        yield f"generated-placeholder/{number}.jpg", notice


def _share(hits: pd.Series) -> str:
    return "{} of {}, {:.1%} ({:.1%} to {:.1%})".format(hits.sum(), len(hits), *mean_interval(hits))


def _kinds(images: pd.DataFrame) -> Iterator[str]:
    sets = images.index.str.extract(r"^(screenshots/\w+|[^/]+)", expand=False)
    found = pd.crosstab(sets, images["kind"].to_numpy(), rownames=["set"], colnames=["kind"])
    yield f"{found.to_string()}\n"
    photos = images["kind"][sets.isin(PHOTO_SETS)] == "photo"
    others = images["kind"][sets.str.startswith("screenshots")] != "photo"
    yield f"Photos called photos: {_share(photos)}"
    yield f"Screenshots and graphics called something else: {_share(others)}"
    yield f"The mean of the two: {(photos.mean() + others.mean()) / 2:.1%}"


def _blur(images: pd.DataFrame, data: Path) -> Iterator[str]:
    labels = pd.read_csv(data / "blur/labels.csv").sort_values("image")
    labels = labels.join(images[["blur", "sharpness"]], on=("blur/" + labels["image"]).to_numpy())
    judged = labels[labels["label"].isin(["sharp", "blurred"])]
    blurred = judged["label"] == "blurred"
    yield f"Blur, right at {BLURRED}: {_share((judged['blur'] >= BLURRED) == blurred)}"
    yield f"Blur, area under the ROC curve: {roc_auc_score(blurred, judged['blur']):.3f}"
    for scene, steps in labels.drop(judged.index).groupby("scene"):
        for column in ("blur", "sharpness"):
            yield f"  {scene}, more and more defocused, {column}: " + " ".join(
                f"{x:.2f}" for x in steps[column]
            )


def _nuswide(images: pd.DataFrame, data: Path, sample: int) -> Iterator[str]:
    photos = images[images.index.str.startswith("nuswide/")]
    gold = pd.read_csv(data / "nuswide/gold.csv", dtype=str)
    shows = (
        pd.crosstab(gold["post_id"], gold["tag"]).reindex([Path(x).stem for x in photos.index], fill_value=0)
        > 0
    )
    with_faces = shows["person"][photos["faces"].to_numpy() > 0]
    yield f"Photos with a face that people labelled `person`: {_share(with_faces)}"
    for context, name, concepts in LABELLED_CONTEXTS:
        found = photos["contexts"].map(lambda classes, context=context: classes[context])
        hits = found[shows[concepts].any(axis=1).to_numpy()] == name
        yield f"Photos that people labelled {' or '.join(concepts)}, called {name}: {_share(hits)}"
    if not sample:
        return
    chosen = np.random.default_rng(0).permutation(len(photos))[:sample]
    photos, shows = photos.iloc[chosen], shows.iloc[chosen]
    shows = shows.loc[:, shows.sum() >= 3]
    name, texts = photos["model"].iloc[0], [f"a photo of {concept}" for concept in shows]
    plain = PlainSiglip(name)
    ours, theirs = np.stack(photos["embedding"]), plain.embed_photos(list(photos["image"]))
    yield f"Least cosine with float32, of {len(photos)} photos: {(ours * theirs).sum(axis=1).min():.4f}"
    for who, scores in {
        "tagmill": ours @ load_siglip(name).embed_texts(texts).T,
        "plain float32": theirs @ plain.embed_texts(texts).T,
    }.items():
        yield f"Mean AP over {len(texts)} concepts, {who}: {average_precision_score(shows, scores):.4f}"


if __name__ == "__main__":
    main()
