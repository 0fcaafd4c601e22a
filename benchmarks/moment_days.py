"""Days with known scenes, put together from real photos. Their times and places are generated.

A scene is one class of a data set, photographed during a stop. Scenes differ much in size. Some follow each
other at one spot, and some are visited twice. Stray photos, taken on the way, are of no scene.
"""

import csv
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import gpxpy.gpx
import numpy as np
from PIL import Image, ImageFilter
from PIL.ExifTags import GPS, IFD, Base

from benchmarks.edits import SINGLE_EDITS

SAME_SPOT, VISITED_AGAIN, STRAY = 0.25, 0.2, 0.3  # the chance, for each stop
BLURRED, COPIED = 0.15, 0.15  # for each photo
DEGREES_A_KM = 1 / 111.2
# The days are in Berlin, in a summer. Each sort of day is a third of them.
START, HOME, UTC_OFFSET = datetime(2021, 6, 1), (52.52, 13.40), timedelta(hours=2)
SORTS = ("photos have places", "a track has them", "no places")


class Shot(NamedTuple):
    photo: Any
    scene: str  # empty for a stray
    minute: float
    km: np.ndarray  # east and north


def plan_day(classes: Mapping[str, Sequence[Any]], rng: np.random.Generator) -> list[Shot]:
    names = [str(name) for name in rng.permutation(sorted(classes))]
    unused = {name: iter(rng.permutation(classes[name])) for name in names}
    stops = [names.pop() for _ in range(rng.integers(4, 9))]
    stops += [scene for scene in stops[:-1] if rng.random() < VISITED_AGAIN]
    shots, spots, minute, km = [], {}, rng.uniform(7, 14) * 60, np.zeros(2)
    for scene in stops:
        same_spot = rng.random() < SAME_SPOT
        spot = spots.setdefault(scene, km if same_spot else km + rng.normal(0, rng.lognormal(-0.5, 1), 2))
        travel = rng.uniform(1, 6) if spot is km else rng.uniform(5, 70)
        if rng.random() < STRAY:
            shots.append(Shot(next(unused[names.pop()]), "", minute + travel / 2, (km + spot) / 2))
        minute, km = minute + travel, spot
        pace = rng.lognormal(0.5, 0.8)
        for _ in range(int(np.clip(rng.lognormal(1.4, 0.8), 2, 20))):
            minute += rng.exponential(pace)
            shots.append(Shot(next(unused[scene]), scene, minute, spot + rng.normal(0, 0.04, 2)))
    return shots


def plant(folder: Path, classes: Mapping[str, Sequence[Path]], days: int, seed: int) -> list[dict[str, Any]]:
    """Write photos and tracks, with blurred photos and copies among them. Returns the truth, also saved."""
    rng, truth = np.random.default_rng(seed), []
    for number in range(days):
        shots, midnight, sort = plan_day(classes, rng), START + timedelta(days=2 * number), SORTS[number % 3]
        (folder / f"day{number}").mkdir(parents=True)
        if sort == "a track has them":
            (folder / f"day{number}.gpx").write_text(_track(shots, midnight))
        for original, shot in enumerate(shots):
            for take, (picture, blurred) in enumerate(_takes(shot.photo, rng)):
                post = f"day{number}/{rng.integers(1 << 48):x}"
                taken_at = midnight + timedelta(minutes=shot.minute, seconds=2 * take)
                place = _degrees(shot.km) if sort == "photos have places" else None
                picture.save(folder / f"{post}.jpg", quality=90, exif=exif(taken_at, place))
                row = {"post_id": post, "subject": shot.scene or None, "blurred": blurred}
                truth.append(row | {"original": f"{number}-{original}", "sort": sort})
    with (folder.parent / "gold.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, truth[0])
        writer.writeheader()
        writer.writerows(truth)
    return truth


def exif(taken_at: datetime | None, place: tuple[float, float] | None = None) -> Image.Exif:
    tags = Image.Exif()
    if taken_at:
        tags[IFD.Exif] = {Base.DateTimeOriginal: f"{taken_at:%Y:%m:%d %H:%M:%S}"}
    if place:
        tags[IFD.GPSInfo] = {
            GPS.GPSLatitudeRef: "NS"[int(place[0] < 0)],
            GPS.GPSLatitude: (abs(place[0]), 0, 0),
            GPS.GPSLongitudeRef: "EW"[int(place[1] < 0)],
            GPS.GPSLongitude: (abs(place[1]), 0, 0),
        }
    return tags


def _takes(photo: Path, rng: np.random.Generator) -> Iterator[tuple[Image.Image, bool]]:
    """The photo, or it out of focus, or it with one or two edited copies."""
    picture, fate = Image.open(photo).convert("RGB"), rng.random()
    if fate < BLURRED:
        yield picture.filter(ImageFilter.GaussianBlur(rng.uniform(1.5, 4))), True
        return
    yield picture, False
    if fate > 1 - COPIED:
        for edit in rng.choice(len(SINGLE_EDITS), rng.integers(1, 3), replace=False):
            yield SINGLE_EDITS[edit](picture, rng), False


def _degrees(km: np.ndarray) -> tuple[float, float]:
    return HOME[0] + km[1] * DEGREES_A_KM, HOME[1] + km[0] * DEGREES_A_KM / np.cos(np.radians(HOME[0]))


def _track(shots: list[Shot], midnight: datetime) -> str:
    times, km = [shot.minute for shot in shots], np.array([shot.km for shot in shots])
    segment = gpxpy.gpx.GPXTrackSegment()
    for minute in np.arange(times[0] - 5, times[-1] + 5):
        place = _degrees(np.array([np.interp(minute, times, column) for column in km.T]))
        time = midnight + timedelta(minutes=minute) - UTC_OFFSET
        segment.points.append(gpxpy.gpx.GPXTrackPoint(*place, time=time))
    gpx = gpxpy.gpx.GPX()
    gpx.tracks.append(gpxpy.gpx.GPXTrack())
    gpx.tracks[0].segments.append(segment)
    return gpx.to_xml()
