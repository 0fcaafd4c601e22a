"""`tagmill recommender` and `tagmill evaluate recommender`."""

from argparse import Namespace

from tagmill.cli.running import run_and_sum_up
from tagmill.jobs import JOBS


def build(arguments: Namespace) -> None:
    run_and_sum_up(arguments, [JOBS["recommender"]])
