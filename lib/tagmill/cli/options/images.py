"""The commands of `images`."""

from tagmill.cli.options import Commands


def declare(commands: Commands) -> None:
    pass
