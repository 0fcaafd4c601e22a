"""The commands of `recommending`."""

from tagmill.cli.options import Commands


def declare(commands: Commands) -> None:
    pass
