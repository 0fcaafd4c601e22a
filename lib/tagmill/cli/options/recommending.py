"""The commands that build the recommender, ask it and score it."""

from pathlib import Path

from tagmill.cli.options import SUGGESTING, Commands, count, pair, positive
from tagmill.jobs import RECOMMENDING_JOBS
from tagmill.recommend import METHODS


def declare(commands: Commands) -> None:
    (job,) = RECOMMENDING_JOBS
    add = commands.add(SUGGESTING, job.name, "recommending:build", job.summary).add_argument
    add("--contexts", type=Path, metavar="FILE", help="a table of gender, account, contacts or country")
    add("--column", dest="named", type=pair, action="append", metavar="NAME=THEIRS", help="as gender=sexo")

    suggest = commands.add(SUGGESTING, "suggest", "suggesting:suggest", "suggest tags to go with some tags")
    add = suggest.add_argument
    add("tags", nargs="*", metavar="TAG", help="the post's tags so far")
    add("--user", metavar="ID", help="the owner, whose own history then counts")
    add("-k", type=positive, default=10, metavar="N", help="tags to suggest (10)")
    add("--prefix", default="", metavar="TEXT", help="a half-typed tag, which each must begin with")
    add("--context", type=pair, action="append", default=[], metavar="NAME=CLASS", help="as season=winter")
    add("--descriptive", action="store_true", help="leave out bait, cameras and apps")
    add("--diverse", action="store_true", help="re-rank for variety")
    add("--method", choices=METHODS, default="default", help="the learned ranker, or a published method")
    add("--queries", metavar="FILE", help="answer a JSON object a line; - is standard input")

    summary = "every way of suggesting tags, on held-out posts"
    add = commands.add_evaluation(job.name, "recommending:evaluate", summary).add_argument
    add("--protocol", choices=["owners", "time"], default="owners", help="hold out owners, or last posts")
    add("--given", type=count, default=3, metavar="N", help="tags given of each test post (3)")
    add("--pick", choices=["random", "most", "least", "median"], default="random", help="by popularity")
    add("--draws", type=positive, default=1, metavar="N", help="random picks of each post's tags (1)")
    add("-n", dest="count", type=positive, default=1_000, metavar="N", help="test posts, at most (1000)")
    add("--seed", type=count, default=0, metavar="N", help="gives another split")
    add("--measure", action="append", metavar="NAME", help="show only this one, such as P@5")
    add("--aspects", nargs="+", type=Path, metavar="FILE", help="a crowd's groupings of posts' tags")
    add("--export", type=Path, metavar="DIR", help="make a fair test collection, and score on that")
    add("--any-licence", action="store_true", help="export also posts whose licence does not allow sharing")
