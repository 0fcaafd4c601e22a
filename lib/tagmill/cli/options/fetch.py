"""The commands that download photos."""

from tagmill.cli.options import TRAINING, Commands
from tagmill.jobs.declared.fetch import FETCH


def declare(commands: Commands) -> None:
    fetch = commands.add(TRAINING, FETCH.name, "running:stage", FETCH.summary)
    fetch.set_defaults(**{"fetch.requested": True})
    fetch.add_argument(
        "--again",
        dest="fetch.again",
        action="store_const",
        const=True,
        help="also ask for the URLs that failed for good",
    )
    for name in ("run", "images"):
        commands[name].add_argument(
            "--fetch", dest="fetch.requested", action="store_const", const=True, help=FETCH.summary
        )
