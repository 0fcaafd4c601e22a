"""`tagmill moments` and `tagmill evaluate moments`."""

import sys
from argparse import Namespace

from msgspec.structs import replace

from tagmill.cli.opening import open_lake, open_published
from tagmill.cli.printing import print_records, printable
from tagmill.cli.running import jobs_for, require_photos, run_in
from tagmill.errors import InputError
from tagmill.jobs import JOBS
from tagmill.lake.images import IMAGES
from tagmill.lake.inputs import POSTS
from tagmill.lake.moments import PAGE
from tagmill.lake.store import Lake
from tagmill.settings import Settings


def moments(arguments: Namespace) -> None:
    from tagmill.jobs.moments import track_owners
    from tagmill.vision.siglip import require_vision

    lake, config = open_lake(arguments, [JOBS["ingest"], JOBS["moments"]])
    if not config.ingest.files and not lake.exists(POSTS):
        raise InputError(f"There are no posts in {lake.root}. Give photos, as in `tagmill moments FOLDER`.")
    if config.ingest.files or not lake.exists(IMAGES):
        require_vision()
    # All that can be refused is, before the photos are analysed.
    config = replace(config, moments=replace(config.moments, tracks=_usable_tracks(lake, config)))
    if config.ingest.files:
        run_in(lake, config, [JOBS["ingest"]], arguments)
    require_photos(lake)
    track_owners(lake, config.moments)
    run_in(lake, config, jobs_for(arguments, "moments"), arguments)
    if arguments.format == "table":
        print(f"Page: {lake.root / PAGE}")


def evaluate(arguments: Namespace) -> None:
    from tagmill.evaluation.moments import evaluate_moments
    from tagmill.sources.crowd.answers import read_table

    gold = read_table([arguments.gold], ["post_id"], ["subject", "relevant"])
    rows = evaluate_moments(open_published(arguments).connect(), gold, open_lake(arguments)[1].moments)
    print_records(rows, arguments.format)


def _usable_tracks(lake: Lake, config: Settings) -> list[str]:
    """The files of the named tracks or, if there are none, of those that lie among the photos."""
    from tagmill.moments.tracks import find_tracks, read_track

    usable = []
    for path in config.moments.tracks:
        if not (files := find_tracks([path], lake.root)):
            raise InputError(f"{path}: is no .gpx file, and holds none.")
        usable += [str(file) for file in files if read_track(file)]
    for file in [] if usable else find_tracks(config.ingest.files, lake.root):
        try:
            read_track(file)
            usable.append(str(file))
        except InputError as error:
            print(printable(f"Passed over {error}"), file=sys.stderr)
    return usable
