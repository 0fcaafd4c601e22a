"""The commands of `moments`."""

from tagmill.cli.options import Commands


def declare(commands: Commands) -> None:
    pass
