"""The commands that look after a lake, and an installation."""

from pathlib import Path

from tagmill.cli.options import UPKEEP, Commands, count


def declare(commands: Commands) -> None:
    forget = commands.add(
        UPKEEP, "forget", "upkeep:forget", "remove owners or posts for good, history included"
    )
    forget.add_argument("--user", action="append", default=[], metavar="ID")
    forget.add_argument("--post", action="append", default=[], metavar="ID")
    vacuum = commands.add(UPKEEP, "vacuum", "upkeep:vacuum", "compact the tables and delete old versions")
    vacuum.add_argument("--days", type=count, default=7, help="days of history to keep (7)")
    commands.add(
        UPKEEP, "prepare", "installing:prepare", "fill the caches once, so that every run starts sooner"
    )
    jars = commands.add(
        UPKEEP, "jars", "installing:jars", "download every jar, for a machine that is offline"
    )
    jars.add_argument("folder", type=Path, metavar="DIR", help="there, set TAGMILL_JARS to its copy")
