"""The command that looks at photos."""

from tagmill.cli.options import TRAINING, Commands
from tagmill.jobs import JOBS


def declare(commands: Commands) -> None:
    commands.add(TRAINING, "images", "images:images", JOBS["images"].summary).add_argument(
        "--no-model",
        dest="images.model",
        action="store_const",
        const="",
        help="only measure and hash: no embedding, kind, scene or faces",
    )
    commands["run"].add_argument(
        "--no-images",
        dest="images.analyse",
        action="store_const",
        const="never",
        help="do not look at photos",
    )
