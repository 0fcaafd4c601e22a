"""Each post's chance of being in its site's top fifth."""

from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from tagmill.features.images.spec import IMAGES
from tagmill.features.recommender.spec import GIVEN_CONTEXTS
from tagmill.features.tags.spec import VOCABULARY
from tagmill.lake.tables import POSTS
from tagmill.spec import Feature, Section
from tagmill.spec.commands import USES, Commands, count
from tagmill.spec.job import Job
from tagmill.spec.table import Result, table

_SITE = ("string", "The posts' `source`; null for those without one.")
_TARGET = ("string", "`views`, `comments` or `likes`.")

POPULARITY = table(
    "popularity",
    "One row per post and count by which its site's posts are ranked.",
    Result(post="post_id"),
    post_id=("string", "The post."),
    target=_TARGET,
    probability=("double", "That it is in its site's top fifth, by a model that never saw its owner."),
    is_new=("boolean", "Whether it has no counts yet. Then those of its owner's earlier posts are used."),
)

POPULARITY_TARGETS = table(
    "popularity_targets",
    "One row per site and count that is predicted.",
    Result(),
    site=_SITE,
    target=_TARGET,
    least=("bigint", "The count from which a post is popular."),
    posts=("bigint", "The site's posts that have this count."),
    popular=("bigint", "Those that are popular: as near to a fifth as ties allow."),
)

POPULARITY_FEATURES = table(
    "popularity_features",
    "One row per site, count and set of features, scored on folds that keep owners apart.",
    Result(),
    site=_SITE,
    target=_TARGET,
    kind=("string", "`method` for a whole model, `group` for a group together, `feature` for one alone."),
    name=("string", "The method, group or feature."),
    balanced_accuracy=("double", "The mean of the shares of popular and of other posts called right."),
    low=("double", "The low end of its 95% interval, by a bootstrap of the owners."),
    high=("double", "The high end."),
    auc=("double", "The area under the ROC curve."),
    calibration_error=("double", "For a method, the mean gap between its probabilities and what happened."),
)


PopularityMethod = Literal["default", "svm", "svm-text", "svm-tags"]


class PopularitySettings(Struct, frozen=True):
    method: PopularityMethod
    sample: Annotated[int, Meta(ge=2_000)]
    svm_sample: Annotated[int, Meta(ge=100, le=20_000)]
    late_tags: list[str]
    seed: Annotated[int, Meta(ge=0, lt=2**32)]


TARGETS = ("views", "comments", "likes")


JOB = Job(
    "popularity",
    "predict which posts will be in the top fifth",
    reads=(POSTS, GIVEN_CONTEXTS, IMAGES, VOCABULARY),
    writes=(POPULARITY, POPULARITY_TARGETS, POPULARITY_FEATURES),
    settings=("popularity",),
    effort=20,
    files=("popularity-model",),
    on_request=True,
)


def _add_commands(commands: Commands) -> None:
    add = commands.add_job(USES, JOB, f"{__package__}.commands:predict").add_argument
    add("ingest.files", nargs="*", metavar="FILE", help="posts to ingest first, with counts or without")
    add(
        "--method",
        dest="popularity.method",
        choices=get_args(PopularityMethod),
        help="boosting; McParlane's SVM on contexts, or on three tags; or an SVM on contexts and all tags",
    )

    summary = "predicted popularity, beside McParlane's SVM"
    add = commands.add_evaluation(JOB.name, f"{__package__}.commands:evaluate", summary).add_argument
    add("--target", choices=TARGETS, help="only this count; by default, all that the posts have")
    add("--seed", dest="popularity.seed", type=count, metavar="N", help="gives other folds")


FEATURE = Feature(
    _add_commands,
    jobs=(JOB,),
    settings={"popularity": PopularitySettings},
    report=Section(__package__, "popularity", "Popularity", reads=(POPULARITY_TARGETS, POPULARITY_FEATURES)),
)
