"""The pages, the JSON API and search."""

from typing import Annotated

from msgspec import Meta, Struct

from tagmill.features.training.spec import add_stale_option
from tagmill.locations import locate
from tagmill.spec import Feature
from tagmill.spec.commands import SUGGESTING, USES, Commands, count, positive
from tagmill.spec.settings import Count


class ServeSettings(Struct, frozen=True):
    host: Annotated[str, Meta(min_length=1)]
    port: Annotated[int, Meta(ge=0, le=65_535)]
    token: Annotated[str, Meta(pattern=r"\A[!-~]*\Z")]  # it must fit into a header
    names: list[str]
    workers: Count


def _add_commands(commands: Commands) -> None:
    serve = commands.add(
        SUGGESTING,
        "serve",
        f"{__package__}.commands:serve",
        "pages to tag, search and review, and a JSON API",
    )
    serve.add_argument("--host", dest="serve.host", metavar="ADDRESS", help="where to listen (127.0.0.1)")
    serve.add_argument("--port", dest="serve.port", type=count, metavar="N", help="0 takes a free one (8765)")
    add_stale_option(serve, "serve")

    search = commands.add(
        USES, "search", f"{__package__}.commands:search", "find posts by words or by a photo", quick=True
    )
    search.set_defaults(takes_minus_words=True)
    search.add_argument("words", nargs="*", metavar="WORD", help="-WORD leaves out the posts that have it")
    by_photo = search.add_mutually_exclusive_group().add_argument
    by_photo("--like", metavar="ID", help="copies of this post's photo, then similar ones")
    by_photo("--photo", type=locate, metavar="FILE", help="the same, for a photo in a file")
    search.add_argument("-k", type=positive, default=20, metavar="N", help="posts to show (20)")
    search.add_argument(
        "--method",
        choices=["default", "tags", "photos", "topics"],
        default="default",
        help="tags or photos: that alone; topics: the baseline score R",
    )


FEATURE = Feature(_add_commands, settings={"serve": ServeSettings}, one_off=("serve",))
