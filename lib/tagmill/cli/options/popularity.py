"""The `popularity` commands."""

from tagmill.cli.options import Commands


def declare(commands: Commands) -> None:
    pass
