"""A run on generated posts, which needs no input."""

from tagmill.spec import Feature
from tagmill.spec.commands import LABELLING, Commands


def _add_commands(commands: Commands) -> None:
    demo = commands.add(
        LABELLING, "demo", f"{__package__}.commands:demo", "run the main job on a generated sample"
    )
    demo.set_defaults(lake="demo-lake")


FEATURE = Feature(_add_commands)
