"""`tagmill.run`: the command of that name, on files or on a frame."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tagmill.api.snapshot import Snapshot, open_lake
from tagmill.cli.arguments import build_parser
from tagmill.cli.jobs import run as run_command
from tagmill.errors import InputError, input_error_in
from tagmill.locations import locate
from tagmill.readers.files import absolute
from tagmill.readers.frames import NAME
from tagmill.settings import InputFrame


def run(
    posts: Any = None,
    lake: str | Path = "lake",
    settings: Mapping[str, Any] | None = None,
    *,
    config: str | Path | None = None,
    classes: str | Path | None = None,
    photos: str | Path | None = None,
    refit: bool = True,
) -> Snapshot:
    """Run the main job, print its summary, and return the lake as it has published it.

    `posts` is a path, a list of paths, or a pandas, Arrow, Polars or Spark frame. A frame's image paths
    start from the folder `photos`, by default the working one, and must lie in it.
    `settings` are as for --set; `config` and `classes` are files, as for those options.
    """
    paths = {"lake": lake, "config": config, "classes": classes}
    options = [f"--{name}={path}" for name, path in paths.items() if path is not None]
    arguments = build_parser().parse_args(["run", *options, *([] if refit else ["--no-refit"])])
    arguments.set_values = settings or {}
    given = [posts] if isinstance(posts, str | os.PathLike) else [] if posts is None else posts
    if isinstance(given, list | tuple) and all(isinstance(path, str | os.PathLike) for path in given):
        if photos is not None:
            raise InputError("`photos` is for a frame. A file's image paths start from its own folder.")
        vars(arguments)["ingest.files"] = list(map(str, given))
    else:
        arguments.frame = InputFrame(posts, absolute(locate(photos or ".")) / NAME)
    try:
        run_command(arguments)
    except Exception as error:
        if mistake := input_error_in(error):
            raise mistake from None
        raise
    return open_lake(lake)
