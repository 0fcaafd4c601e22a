"""The command line, put together from the declarations in options/."""

import argparse

from tagmill.cli.options import (
    Commands,
    crowd,
    dataset,
    events,
    fetch,
    images,
    labelling,
    moments,
    outside,
    popularity,
    publishing,
    recommending,
    serving,
    training,
    upkeep,
)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="tagmill",
        usage="tagmill COMMAND [options]",
        description="Turn tagged photos into clean labels, in Delta tables.",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    commands = Commands(parser)
    for module in (
        labelling,
        images,
        fetch,
        dataset,
        training,
        recommending,
        outside,
        serving,
        events,
        moments,
        popularity,
        publishing,
        crowd,
        upkeep,
    ):
        module.declare(commands)
    parser.epilog = commands.overview()
    return parser
