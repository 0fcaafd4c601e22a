"""`tagmill moments` and `tagmill evaluate moments`."""

import sys
from argparse import Namespace

from msgspec.structs import replace

from tagmill.cli.context import open_lake, open_published, open_to_run
from tagmill.cli.jobs import jobs_for, require_photos, run_in, run_watched
from tagmill.cli.output import print_records, printable
from tagmill.cli.summary import print_summary
from tagmill.errors import InputError
from tagmill.features.images.spec import IMAGES
from tagmill.features.moments.clocks import parse_offset
from tagmill.features.moments.spec import PAGE
from tagmill.features.moments.tracks import find_tracks, read_track, track_owners
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.settings import Settings
from tagmill.spec.registry import JOBS
from tagmill.vision.siglip import require_vision


def moments(arguments: Namespace) -> None:
    lake, config = open_to_run(arguments)
    parse_offset(config.moments.utc_offset)
    if not config.ingest.files and not lake.exists(POSTS):
        raise InputError(f"There are no posts in {lake.root}. Give photos, as in `tagmill moments FOLDER`.")
    if config.ingest.files or not lake.exists(IMAGES):
        require_vision()
    # Bad tracks are refused before the slow analysis of the photos.
    config = replace(config, moments=replace(config.moments, tracks=_usable_tracks(lake, config)))
    if config.ingest.files:
        unfinished = replace(config, to_remember={})  # the command can still be refused
        [taken] = run_watched(lake, unfinished, [JOBS["ingest"]], arguments.publishing)
        if taken.details and "ignored_files" in taken.details:  # tracks are not posts, but they are used
            taken.details["ignored_files"] -= len(find_tracks(config.ingest.files, lake.root))
        if taken.details or arguments.format != "table":
            print_summary(lake, [taken], arguments.format)
    require_photos(lake)
    _check_track_owner(lake, config)
    run_in(lake, config, jobs_for(arguments, "moments"), arguments)
    if arguments.format == "table":
        print(f"Page: {lake.root / PAGE}")


def evaluate(arguments: Namespace) -> None:
    from tagmill.features.moments.evaluation import evaluate_moments, list_rankings
    from tagmill.readers.answers import read_table

    db, settings = open_published(arguments).connect(), open_lake(arguments)[1].moments
    if arguments.rankings:
        rows = list_rankings(db, arguments.rankings, settings)
    else:
        gold = read_table([arguments.gold], ["post_id"], ["subject", "relevant"])
        rows = evaluate_moments(db, gold, settings)
    print_records(rows, arguments.format)


def _check_track_owner(lake: Lake, config: Settings) -> None:
    named, own = config.moments.track_owner, "FROM posts WHERE image NOT NULL AND user_id = ? LIMIT 1"
    if named and not lake.connect().execute(own, [named]).fetchall():
        raise InputError(f"--track-owner: no photo in {lake.root} belongs to {named!r}.")
    track_owners(lake, config.moments)


def _usable_tracks(lake: Lake, config: Settings) -> list[str]:
    """The files of the named tracks or, if there are none, of those that lie among the photos."""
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
