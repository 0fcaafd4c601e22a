"""The command of the tagging pages."""

from tagmill.cli.options import SUGGESTING, Commands, count


def declare(commands: Commands) -> None:
    serve = commands.add(
        SUGGESTING, "serve", "serving:serve", "pages to tag, search and review, and a JSON API"
    )
    serve.add_argument("--host", dest="serve.host", metavar="ADDRESS", help="where to listen (127.0.0.1)")
    serve.add_argument("--port", dest="serve.port", type=count, metavar="N", help="0 takes a free one (8765)")
