"""How far a camera's clock was ahead of UTC. A track is in UTC, and most cameras do not say their zone."""

import re
from typing import NamedTuple

import numpy as np

from tagmill.contexts.places import find_places, to_local_time
from tagmill.errors import InputError
from tagmill.features.moments.coordinates import in_degrees, km_apart
from tagmill.features.moments.tracks import Track

OFFSETS = np.arange(-12 * 60, 14 * 60 + 1, 15)  # in minutes
ON_THE_TRACK_KM, ELSEWHERE_KM = 0.15, 2
FEWEST_TO_FIT = 3  # photos; fewer fall within some hour of any track
MOST_TRIED = 200  # photos

GIVEN, STATED, MATCHED = "given by --utc-offset", "stated by the camera", "matched by the photos' own places"
LOCAL, ONLY_FIT = "local time, which alone fits the track", "the only hour that fits the track"
ASSUMED, UNKNOWN = "assumed to be local time", "unknown"


class Clock(NamedTuple):
    offset: int | None  # in minutes
    how: str | None


def parse_offset(text: str) -> int | None:
    """Minutes, from such texts as +2, -05:30 and UTC+0100. The empty one gives None."""
    if not text:
        return None
    if not (match := re.fullmatch(r"(?:UTC|GMT)?([+-]?)(0?\d|1[0-4])(?::?([0-5]\d))?", text)):
        raise InputError(
            f"{text!r} is no offset from UTC. Give hours and minutes, as in --utc-offset=-05:00."
        )
    minutes = int(match[2]) * 60 + int(match[3] or 0)
    return -minutes if match[1] == "-" else minutes


def format_offset(minutes: int) -> str:
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


def find_clock(track: Track, seconds: np.ndarray, directions: np.ndarray) -> Clock:
    """From one camera's times on a day, and the places of those of its photos that have one."""
    placed = np.flatnonzero(~np.isnan(directions[:, 0]))
    placed, seconds_tried = (rows[:: -(-len(rows) // MOST_TRIED) or 1] for rows in (placed, seconds))
    distances = km_apart(_tried(track, seconds[placed]), directions[placed])
    near = (distances < ON_THE_TRACK_KM).sum(axis=1)
    covered = (~np.isnan(_tried(track, seconds_tried)[..., 0])).sum(axis=1)
    if not covered.any():
        return Clock(None, None)
    local = _local_offset(track, float(np.median(seconds)))
    likely = (OFFSETS % 60 == 0) | (local == OFFSETS)  # a clock that is not local is mostly whole hours off
    if near.any():
        best = near == near.max()
        fitting = OFFSETS[best & likely if (best & likely).any() else best]
        if len(fitting) == 1:
            return Clock(int(fitting[0]), MATCHED)
        return Clock(local, ASSUMED) if local in fitting else Clock(None, UNKNOWN)
    if (distances[local == OFFSETS] > ELSEWHERE_KM).any():
        return Clock(None, UNKNOWN)
    fitting = OFFSETS[likely & (covered == covered[likely].max()) & (covered > 0)]
    if local in fitting:
        return Clock(local, LOCAL if len(fitting) == 1 else ASSUMED)
    if len(fitting) == 1 and covered[likely].max() == len(seconds_tried) >= FEWEST_TO_FIT:
        return Clock(int(fitting[0]), ONLY_FIT)
    return Clock(None, UNKNOWN)


def _tried(track: Track, seconds: np.ndarray) -> np.ndarray:
    """The track's place for each offset and time."""
    return track.at((seconds - 60 * OFFSETS[:, None]).ravel()).reshape(len(OFFSETS), len(seconds), 3)


def _local_offset(track: Track, clock: float) -> int:
    """That of the zone that the track was in at about that time, with summer time."""
    point = int(abs(track.seconds - clock).argmin())
    utc = track.seconds[[point]].astype("datetime64[s]").astype("datetime64[us]")
    zones = find_places(*in_degrees(track.directions[[point]])).zones
    return int((to_local_time(utc, zones) - utc)[0] // np.timedelta64(1, "m"))
