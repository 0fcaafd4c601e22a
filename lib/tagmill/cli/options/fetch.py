"""The commands of `fetch`."""

from tagmill.cli.options import Commands


def declare(commands: Commands) -> None:
    pass
