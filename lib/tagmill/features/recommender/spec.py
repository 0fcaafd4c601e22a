"""The index that tags are suggested from."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct

from tagmill.features.images.spec import IMAGES
from tagmill.features.labels.spec import ADDED_TAGS
from tagmill.features.tags.spec import STOPHASHTAGS, VOCABULARY
from tagmill.lake.tables import POSTS
from tagmill.recommend import EVENT_METHODS, METHODS
from tagmill.spec import Feature
from tagmill.spec.commands import SUGGESTING, Commands, count, pair, positive
from tagmill.spec.job import Job
from tagmill.spec.settings import Count, Positive
from tagmill.spec.table import Input, Result, table

GIVEN_CONTEXTS = table(
    "given_contexts",
    "One row per post and context whose class a person gave. It beats the class that is computed.",
    Input(post="post_id", restore_key=("post_id", "context")),
    post_id=("string", "The post."),
    context=("string", "The context, such as season or account."),
    **{"class": ("string", "The post's class in it.")},
)

SIGNIFICANT_TAGS = table(
    "significant_tags",
    "One row per class of a context and tag that marks it most.",
    Result(tags=("tag",), step="tagmill.features.recommender.removal:withhold_posts"),
    context=("string", "The context."),
    **{"class": ("string", "The class.")},
    rank=("int", "From 1, by significance; ties go by tag."),
    tag=("string", "The tag."),
    posts=("bigint", "Posts of the class that carry it."),
    significance=("double", "The tag's share of the class's posts, minus its share of all posts."),
)

CONTEXT_WEIGHTS = table(
    "context_weights",
    "One row per context in which the posts have two classes or more.",
    Result(),
    context=("string", "The context."),
    classes=("int", "How many of its classes have a matrix."),
    posts=("bigint", "Posts that are in one of them."),
    gain=("double", "Its relative gain in P@5 over TF-IDF on validation posts; 0.1 is a tenth more."),
    weight=("double", "Its weight in WLC. The column sums to 1, or to 0 where no context gains."),
)


class RecommenderSettings(Struct, frozen=True):
    min_owners: Positive
    tags: Positive
    neighbours: Annotated[int, Meta(ge=1, le=10_000)]
    class_neighbours: Annotated[int, Meta(ge=1, le=10_000)]
    class_min_posts: Positive
    similar_posts: Positive
    history: Positive
    queries: Count


JOB = Job(
    "recommender",
    "build the index that tags are suggested from",
    reads=(POSTS, ADDED_TAGS, GIVEN_CONTEXTS, IMAGES, VOCABULARY, STOPHASHTAGS),
    writes=(SIGNIFICANT_TAGS, CONTEXT_WEIGHTS),
    settings=("recommender",),
    effort=40,
    files=("recommender", "recommender/newest.json"),  # a killed first build leaves only the folder
    builds="recommender",
    on_request=True,
)


def _add_commands(commands: Commands) -> None:
    add = commands.add_job(SUGGESTING, JOB, f"{__package__}.commands:build").add_argument
    add("--contexts", type=Path, metavar="FILE", help="a table of gender, account, contacts or country")
    add("--column", dest="named", type=pair, action="append", metavar="NAME=THEIRS", help="as gender=sexo")

    suggest = commands.add(
        SUGGESTING, "suggest", f"{__package__}.suggest:suggest", "suggest tags to go with some tags"
    )
    add = suggest.add_argument
    add("tags", nargs="*", metavar="TAG", help="the post's tags so far")
    add("--user", metavar="ID", help="the owner, whose own history then counts")
    add("-k", type=positive, default=10, metavar="N", help="tags to suggest (10)")
    add("--prefix", default="", metavar="TEXT", help="a half-typed tag, which each must begin with")
    add("--context", type=pair, action="append", default=[], metavar="NAME=CLASS", help="as season=winter")
    add("--descriptive", action="store_true", help="leave out bait, cameras and apps")
    add("--diverse", action="store_true", help="re-rank for variety")
    add("--event", metavar="EVENT", help="suggest from the text that `event-tags` has read on it")
    methods = list(dict.fromkeys(METHODS + EVENT_METHODS))
    add("--method", choices=methods, default="default", metavar="NAME", help="a baseline, such as tfidf")
    add("--queries", metavar="FILE", help="answer a JSON object a line; - is standard input")

    summary = "every way of suggesting tags, on held-out posts"
    add = commands.add_evaluation(JOB.name, f"{__package__}.commands:evaluate", summary).add_argument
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


FEATURE = Feature(_add_commands, jobs=(JOB,), settings={"recommender": RecommenderSettings})
