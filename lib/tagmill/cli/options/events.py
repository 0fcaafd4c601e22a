"""The commands of `events`."""

from tagmill.cli.options import Commands


def declare(commands: Commands) -> None:
    pass
