"""The commands that look after a lake."""

from tagmill.cli.options import UPKEEP, Commands, count


def declare(commands: Commands) -> None:
    forget = commands.add(
        UPKEEP, "forget", "upkeep:forget", "remove owners or posts for good, history included"
    )
    forget.add_argument("--user", action="append", default=[], metavar="ID")
    forget.add_argument("--post", action="append", default=[], metavar="ID")
    vacuum = commands.add(UPKEEP, "vacuum", "upkeep:vacuum", "compact the tables and delete old versions")
    vacuum.add_argument("--days", type=count, default=7, help="days of history to keep (7)")
