"""The commands of `serving`."""

from tagmill.cli.options import Commands


def declare(commands: Commands) -> None:
    pass
