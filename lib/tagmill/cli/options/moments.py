"""The commands that find each day's key photos, and score them."""

from pathlib import Path

from tagmill.cli.options import USES, Commands, positive
from tagmill.jobs import JOBS


def declare(commands: Commands) -> None:
    add = commands.add(USES, "moments", "moments:moments", JOBS["moments"].summary).add_argument
    add(
        "ingest.files", nargs="*", metavar="FOLDER", help="photos to take in first, and GPX tracks among them"
    )
    add("--top", dest="moments.top", type=positive, metavar="N", help="key photos of each day (5)")
    add(
        "--method",
        dest="moments.method",
        choices=["default", "appearance", "time-place", "both"],
        help="the default, or the published ranking of clusters by appearance, time and place, or both",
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
    commands.add_evaluation("moments", "moments:evaluate", "key photos, against known scenes").add_argument(
        "--gold",
        type=Path,
        required=True,
        metavar="FILE",
        help="a table of post_id and scene, or of post_id and relevant",
    )
