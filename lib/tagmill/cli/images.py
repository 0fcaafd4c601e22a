"""The command that looks at photos."""

from argparse import Namespace

from tagmill.cli.running import run_and_sum_up
from tagmill.jobs import JOBS
from tagmill.vision.siglip import require_vision


def images(arguments: Namespace) -> None:
    require_vision()
    vars(arguments)["images.analyse"] = "always"
    fetching = [JOBS["fetch"]] if vars(arguments).get("fetch.requested") else []
    run_and_sum_up(arguments, [*fetching, JOBS["images"]])
