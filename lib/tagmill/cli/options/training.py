"""The commands of `training`."""

from tagmill.cli.options import Commands


def declare(commands: Commands) -> None:
    pass
