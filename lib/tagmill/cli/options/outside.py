"""The command that suggests tags from text outside the photos."""

from pathlib import Path

from tagmill.cli.options import SUGGESTING, Commands, positive


def declare(commands: Commands) -> None:
    summary = "suggest tags for a new event, from its messages and its article"
    add = commands.add(SUGGESTING, "event-tags", "outside:event_tags", summary).add_argument
    add("event", metavar="EVENT", help="its hashtag or subject")
    add("--messages", type=Path, metavar="FILE", help="a line each, or a table; else the lake's posts on it")
    add("--article", type=Path, metavar="FILE", help="plain text, or a saved web page")
    add("--method", default="default", metavar="NAME", help="a published one, such as tfidf, or all")
    add("-k", type=positive, default=10, metavar="N", help="tags to print (10)")
    add("--remove", action="store_true", help="delete the event's texts and suggestions")
