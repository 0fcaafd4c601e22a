"""Downloads of the photos that are only URLs."""

from __future__ import annotations

import argparse
from typing import TYPE_CHECKING

from tagmill.lake.tables import POSTS
from tagmill.spec import Feature
from tagmill.spec.commands import SELECTING, Commands
from tagmill.spec.job import Job
from tagmill.spec.table import Input, Result, table

if TYPE_CHECKING:
    from tagmill.lake.store import Lake
    from tagmill.settings import Settings


DOWNLOADS = table(
    "downloads",
    "One row per URL of a photo that was asked for.",
    Result(step="tagmill.features.fetch.removal:delete_downloads"),
    url=("string", "The address, as `posts.image` has it."),
    status=("string", "`fetched`, or why not."),
    file=("string", "Where the photo is, relative to the lake; null unless it was fetched."),
    bytes=("bigint", "The file's size."),
    http_status=("int", "The code of the answer that gave the status; null if no whole answer came."),
)

CANDIDATES = table(
    "candidates",
    "One row per photo and class for which `dataset --per-class` had the photo fetched and looked at.",
    Input(post="post_id"),
    post_id=("string", "The post."),
    label=("string", "The class that its tags speak for; null where they speak for no class that is short."),
    wave=("int", "From 1, in the order in which they were chosen."),
)


FETCH = Job(
    "fetch",
    "download the photos that are only URLs",
    reads=(POSTS,),
    writes=(DOWNLOADS,),
    settings=(),
    effort=1,
    in_main_job=True,
    on_request=True,
    needed_if=f"{__name__}:is_needed",
    forced_if=f"{__name__}:has_work",
)


def is_needed(lake: Lake, config: Settings) -> bool:
    return config.fetch.requested or lake.exists(DOWNLOADS)


def is_requested(lake: Lake, config: Settings) -> bool:
    """`forget` runs this job to clear files, and downloads nothing whatever its settings say."""
    return config.fetch.requested and not lake.is_forgetting


def has_work(lake: Lake, config: Settings) -> bool:
    """A run that was killed leaves a journal to apply, and files that `forget` must find."""
    from tagmill.features.fetch.store import PhotoStore

    return config.fetch.requested or lake.is_forgetting or bool(PhotoStore(lake.root).journal_files())


def _add_commands(commands: Commands) -> None:
    fetch = commands.add_job(SELECTING, FETCH)
    fetch.set_defaults(**{"fetch.requested": True})
    fetch.add_argument(
        "--again",
        dest="fetch.again",
        action="store_const",
        const=True,
        help="also ask for the URLs that failed for good",
    )
    add_fetch_option(commands["run"])


def add_fetch_option(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--fetch", dest="fetch.requested", action="store_const", const=True, help=FETCH.summary
    )


FEATURE = Feature(_add_commands, jobs=(FETCH,))
