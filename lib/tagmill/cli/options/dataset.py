"""The commands of `dataset`."""

from tagmill.cli.options import Commands


def declare(commands: Commands) -> None:
    pass
