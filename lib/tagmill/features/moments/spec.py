"""The key photos of each owner's day."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from tagmill.features.images.spec import IMAGES
from tagmill.lake.tables import POSTS
from tagmill.spec import Feature
from tagmill.spec.commands import USES, Commands, positive
from tagmill.spec.job import Job
from tagmill.spec.settings import Count, Share
from tagmill.spec.table import Input, Result, table

MOMENTS = table(
    "moments",
    "One row per owner's day and photo, kept or dropped.",
    Result(post="post_id", owner="user_id", step="tagmill.features.moments.removal:delete_page"),
    user_id=("string", "The owner."),
    day=("date", "By the camera's clock; an evening can run past midnight. Null for photos without a date."),
    post_id=("string", "The post."),
    rank=("int", "From 1, the day's best key photo; null if the photo was dropped."),
    reason=("string", "Why it was dropped: `unreadable`, `not a photo`, `blurred` or `repeated`."),
    folder=("string", "Where there is no owner, the folder that holds the day's photos together."),
    cluster=("int", "The day's cluster that the photo is in, from 1, the largest; null if it was dropped."),
    taken_at=("timestamp_ntz", "By the camera's clock; null where at most the day is known."),
    latitude=("double", "Degrees north."),
    longitude=("double", "Degrees east."),
    placed_by=("string", "`photo` or `track`; null where the place is not known."),
    utc_offset=("int", "The minutes by which the camera's clock was ahead of UTC, where that was found."),
    clock=("string", "Near a track, how the offset was found, or that it is `unknown`."),
)

TRACKS = table(
    "tracks",
    "One row per point of the GPX tracks that were given, within two days of a photo of their owner's.",
    Input(
        owner="user_id",
        restore_key=("user_id", "folder", "recorded_at"),
        step="tagmill.features.moments.removal:hide_tracks",
    ),
    user_id=("string", "Whose photos the point places; null for those without an owner."),
    folder=("string", "Where there is no owner, the point places photos in this folder and below it."),
    recorded_at=("timestamp", "When the owner was there, in UTC."),
    latitude=("double", "Degrees north."),
    longitude=("double", "Degrees east."),
)

PAGE = "moments.html"

MomentMethod = Literal["default", "appearance", "time-place", "both"]


class MomentSettings(Struct, frozen=True):
    method: MomentMethod
    top: Annotated[int, Meta(ge=1, le=50)]
    max_blur: Share
    night_ends: Annotated[int, Meta(ge=0, le=12)]
    tracks: list[str]
    track_owner: str
    utc_offset: str
    page_days: Count


# Not the tracks or their owner: `runs` records these settings, and must not name an owner.
_SETTINGS = ("method", "top", "max_blur", "night_ends", "utc_offset", "page_days")

JOB = Job(
    "moments",
    "rank the key photos of each owner's day",
    reads=(POSTS, IMAGES),
    writes=(MOMENTS, TRACKS),
    settings=tuple(f"moments.{name}" for name in _SETTINGS),
    effort=1,
    files=(PAGE,),
    on_request=True,
    first=("images",),
    watches="tagmill.features.moments.tracks:track_versions",
)


def _add_commands(commands: Commands) -> None:
    add = commands.add_job(USES, JOB, f"{__package__}.commands:moments").add_argument
    add(
        "ingest.files", nargs="*", metavar="FOLDER", help="photos to take in first, and GPX tracks among them"
    )
    add("--top", dest="moments.top", type=positive, metavar="N", help="key photos of each day (5)")
    add(
        "--method",
        dest="moments.method",
        choices=get_args(MomentMethod),
        help="the default, or the baseline ranking of clusters by appearance, time and place, or both",
    )
    add("--track", dest="moments.tracks", action="append", metavar="GPX", help="a track, or a folder of them")
    add("--track-owner", dest="moments.track_owner", metavar="ID", help="whose photos the tracks place")
    add(
        "--utc-offset",
        dest="moments.utc_offset",
        metavar="OFFSET",
        help="the camera's time zone, as in --utc-offset=-05:00; by default found for each day",
    )
    add(
        "--id-prefix", dest="ingest.id_prefix", metavar="TEXT", help="put this before every post and owner id"
    )

    summary = "key photos, against known scenes"
    evaluation = commands.add_evaluation("moments", f"{__package__}.commands:evaluate", summary)
    add = evaluation.add_mutually_exclusive_group(required=True).add_argument
    columns = "a table of post_id and scene, or of post_id and relevant"
    add("--gold", type=Path, metavar="FILE", help=columns)
    rankings = "print every method's key photos of the largest days, for `tagmill tasks ratings`"
    add("--rankings", type=positive, metavar="DAYS", help=rankings)


FEATURE = Feature(
    _add_commands,
    jobs=(JOB,),
    settings={"moments": MomentSettings},
    paths=("moments.tracks",),
    one_off=("moments.tracks", "moments.track_owner"),
)
