"""Events put together from real photos, with generated messages and pages and with planted faults.

An event's photos are one class of a data set. Its other images are not relevant: stray photos, one account's
repeated photo, screenshots, a meme, and spam that is posted under many events.
"""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

PHOTOS, COPIED, STRAYS, PAGES = 12, 3, 5, 3  # of each event
LEAST_SIDE = 260  # so that an edited copy is still large enough
PLACES = [
    "Boston",
    "Manila",
    "New York",
    "Queensland",
    "Santa Maria",
    "Alberta",
    "Glasgow",
    "Lisbon",
    "Nairobi",
]
STORIES = [
    "Crowds gather in {place} to see the {thing} show",
    "Judges from {place} award first prize for a {thing}",
    "Heavy rain delays the {thing} parade across {place}",
    "The mayor of {place} opens the new {thing} hall",
]
ASIDES = ["today", "wow", "just now", "amazing", "so good", "live", "again", "tonight"]

Row = dict[str, Any]


@dataclass
class Planting:
    folder: Path
    rng: np.random.Generator
    posts: list[Row] = field(default_factory=list)
    truth: list[Row] = field(default_factory=list)  # post_id or a page image's address, relevant, original

    def post(self, event: str, text: str, image: str = "", original: str = "", owner: str = "") -> None:
        """`original` names the photo that a relevant image was made from."""
        post_id = f"{self.rng.integers(1 << 48):x}"
        text = f"{text} {self.rng.choice(ASIDES)} #{event}"
        self.posts.append(
            {"post_id": post_id, "user_id": owner or post_id, "subject": event, "text": text, "image": image}
        )
        if image:
            self.truth.append({"post_id": post_id, "relevant": bool(original), "original": original})

    def save(self, picture: Image.Image, place: str = "photos", quality: int = 90) -> str:
        name = f"{place}/{self.rng.integers(1 << 48):x}.jpg"
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture.convert("RGB").save(self.folder / name, quality=quality)
        return name


def plant(folder: Path, classes: list[Path], others: Path, screenshots: Path, seed: int) -> Planting:
    """Write posts.csv, gold.csv, photos/ and pages/. In every other event, nobody reposts a photo."""
    planting = Planting(folder, rng := np.random.default_rng(seed))
    strays, screens = _pictures(others, rng), _pictures(screenshots, rng)
    spam = [planting.save(next(strays)) for _ in range(4)]
    for number, source in enumerate(classes):
        event, photos, is_quiet = source.name.replace("_", ""), _pictures(source, rng), number % 2
        places = rng.choice(PLACES, len(STORIES), replace=False)
        stories = [
            story.format(place=place, thing=source.name) for story, place in zip(STORIES, places, strict=True)
        ]
        own = [next(photos) for _ in range(PHOTOS + PAGES)]
        for rank, photo in enumerate(own[:PHOTOS]):
            story, original = stories[rank % len(stories)], f"{event}-{rank}"
            versions = [photo, *(_edited(photo, rng) for _ in range(2 * (rank < COPIED)))]
            for file in map(planting.save, versions):
                for _ in range(1 if is_quiet else max(1, 8 // (rank + 1))):
                    planting.post(event, story, file, original)

        def repeat(text: str, file: str, times: int, owner: str = "", event: str = event) -> None:
            for _ in range(times):
                planting.post(event, text, file, owner=owner)

        for _ in range(STRAYS):
            repeat(
                str(rng.choice(stories)), planting.save(next(strays)), 1 if is_quiet else rng.integers(1, 3)
            )
        repeat("Look at my picture", planting.save(next(strays)), 12, owner=f"{event}-bore")
        for picture in (next(screens), next(screens), _meme(next(strays))):
            repeat(str(rng.choice(stories)), planting.save(picture), 15)
        for place, file in enumerate(spam):  # two are under every event, and two under half of them
            repeat("Win a trip to Paris", file, 20 * (place < 2 or number // 2 % 2 == place % 2))
        for page in range(PAGES):
            shown = {
                f"{event}-{PHOTOS + page}": own[PHOTOS + page],
                f"{event}-{page}": _edited(own[page], rng),
            }
            address = _write_page(planting, shown, next(strays))
            for _ in range(6 - 2 * page):
                planting.post(event, f"{stories[page]} {address}")
    for name, rows in (("posts", planting.posts), ("gold", planting.truth)):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
    return planting


def _pictures(folder: Path, rng: np.random.Generator) -> Iterator[Image.Image]:
    files = sorted(folder.rglob("*.jpg"))
    pictures = (Image.open(io.BytesIO(files[place].read_bytes())) for place in rng.permutation(len(files)))
    # Data sets hold thumbnails, which would all be turned away as small.
    return (_enlarged(picture.convert("RGB"), LEAST_SIDE) for picture in pictures)


def _enlarged(picture: Image.Image, side: int) -> Image.Image:
    return ImageOps.scale(picture, max(1, side / min(picture.size)))


def _edited(photo: Image.Image, rng: np.random.Generator) -> Image.Image:
    match rng.integers(4):
        case 0:
            return ImageOps.mirror(photo)
        case 1:
            return ImageOps.crop(photo, min(photo.size) // 10)
        case 2:
            return ImageOps.scale(photo, 0.8)
    return ImageOps.expand(ImageOps.autocontrast(photo, 3), 12, "white")


def _meme(photo: Image.Image) -> Image.Image:
    pen, font = ImageDraw.Draw(photo), ImageFont.load_default(photo.width // 10)
    for text, height in (("WHEN YOU SEE", 0.1), ("THE TICKET PRICE", 0.9)):
        middle = (photo.width / 2, photo.height * height)
        pen.text(middle, text, "white", font, anchor="mm", stroke_width=3, stroke_fill="black")
    return photo


def _write_page(planting: Planting, shown: dict[str, Image.Image], stray: Image.Image) -> str:
    """As wget saves it: two photos, among a logo, an advert, an icon and another story's photo."""
    site = planting.folder / "pages/news.example"
    pictures = [*shown.items(), ("", stray.resize((300, 250))), ("", stray.resize((90, 90))), ("", stray)]
    sources = [Path(planting.save(picture, "pages/news.example")).name for _, picture in pictures]
    for source, (original, _) in zip(sources, pictures, strict=True):
        address = f"https://news.example/{source}"
        planting.truth.append({"post_id": address, "relevant": bool(original), "original": original})
    if not (site / "logo.jpg").exists():
        stray.save(site / "logo.jpg")
    name, images = (
        Path(sources[0]).stem,
        "".join(f'<img src="/{source}">' for source in ["logo.jpg", *sources[1:]]),
    )
    cover = f'<meta property="og:image" content="https://news.example/{sources[0]}">'
    (site / f"{name}.html").write_text(f"<!doctype html><head>{cover}</head><body>{images}</body>")
    return f"https://news.example/{name}"
