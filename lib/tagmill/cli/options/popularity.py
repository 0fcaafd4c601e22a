"""The commands that predict popularity, and score the predictions."""

from tagmill.cli.options import USES, Commands, count
from tagmill.jobs import POPULARITY_JOBS
from tagmill.popularity import TARGETS


def declare(commands: Commands) -> None:
    (job,) = POPULARITY_JOBS
    add = commands.add(USES, job.name, "popularity:predict", job.summary).add_argument
    add("ingest.files", nargs="*", metavar="FILE", help="posts to ingest first, with counts or without")
    add(
        "--method",
        dest="popularity.method",
        choices=["default", "svm"],
        help="boosting, or the published SVM",
    )

    summary = "predicted popularity, beside the published SVM"
    add = commands.add_evaluation(job.name, "popularity:evaluate", summary).add_argument
    add("--target", choices=TARGETS, help="only this count; by default, all that the posts have")
    add("--seed", dest="popularity.seed", type=count, metavar="N", help="gives other folds")
