"""The commands of `outside`."""

from tagmill.cli.options import Commands


def declare(commands: Commands) -> None:
    pass
