"""A clean, fair training set."""

from pathlib import Path
from typing import Annotated, Literal, get_args

from msgspec import Meta, Struct

from tagmill.features.fetch.spec import add_fetch_option
from tagmill.features.images.spec import IMAGES
from tagmill.features.labels.spec import CLASSES, LABELS, add_classes_option
from tagmill.features.tags.spec import VOCABULARY
from tagmill.lake.tables import POSTS
from tagmill.locations import locate
from tagmill.spec import Feature, Section
from tagmill.spec.commands import SELECTING, Commands, count, positive
from tagmill.spec.job import Job
from tagmill.spec.settings import Count, Positive, Share
from tagmill.spec.table import Input, Result, table

SPLIT_NAMES = ("train", "validation", "test")

# The values of `dataset.reason`, in the order of the checks. A photo gets the first that holds.
NOT_FETCHED, UNREADABLE, SMALL, BLURRED = "not fetched", "unreadable", "too small", "blurred"
NOT_LOOKED_AT = "not looked at"
LICENCE, WRONG_TAG, NO_CLASS = "licence", "label dropped", "no class"
LINKS, COPY, OWNER_CAP, ENOUGH = "would link two splits", "copy", "owner's cap", "class is full"
OTHER_CLASS = "shows another class"  # why a photo does not count for one of its `dropped_labels`

GLOSSES = {
    NOT_FETCHED: "The photo is only a URL, which was not needed or not fetched.",
    NOT_LOOKED_AT: "Its classes were full before its turn, or its tags speak for none.",
    UNREADABLE: "The file is missing or is no picture.",
    "screenshot": "A screenshot, not a photo.",
    "graphic": "A drawing or a graphic, not a photo.",
    "meme": "A meme, not a photo.",
    "placeholder": "A site's stand-in for a photo that is gone.",
    SMALL: "Its shorter side is below dataset.min_side.",
    BLURRED: "Its blur is above dataset.max_blur.",
    LICENCE: "Its licence is unknown, or does not allow the use that was asked for.",
    WRONG_TAG: "It is not taken to show any class that it is tagged with.",
    OTHER_CLASS: "It is tagged with this class, but is taken to show only others.",
    NO_CLASS: "It shows none of the classes.",
    LINKS: "Its owner and a copy of it, or its owner's earlier photos, are in different splits.",
    COPY: "A near-copy of it was preferred.",
    OWNER_CAP: "Its owner has enough better photos.",
    ENOUGH: "Its classes have enough photos.",
}

DATASET = table(
    "dataset",
    "One row per photo, in the training set or left out of it.",
    Result(post="post_id", references=("copy_of",), has_photos=True),
    post_id=("string", "The post."),
    split=("string", "`train`, `validation` or `test`; null if the photo is left out."),
    reason=("string", "Why it is left out."),
    labels=("array<string>", "The classes that it shows, the surest first."),
    scores=("array<float>", "How sure each of those labels is, from 0 to 1."),
    image=("string", "The path or URI of the photo."),
    dropped_labels=("array<string>", "The classes that it was tagged with and is not taken to show."),
    copy_of=("string", "For a photo left out as a copy, the post that was preferred."),
)

DATASET_CLASSES = table(
    "dataset_classes",
    "One row per class of the training set.",
    Result(),
    label=("string", "The class."),
    photos=("bigint", "Photos in the set that show it."),
    train=("bigint", "Those in the training split."),
    validation=("bigint", "Those in the validation split."),
    test=("bigint", "Those in the test split."),
    shortfall=("bigint", "How many fewer than `--per-class` asked for."),
    left_out=("bigint", "Photos that show it or were tagged with it, and do not count for it."),
    reasons=("string", "Why, with counts, the commonest reason first."),
    is_middle=("boolean", "Whether it is in the middle third of the classes by photos."),
)

SPLITS = table(
    "splits",
    "One row per photo that is or ever was in the training set, so that it never changes split.",
    Input(post="post_id", restore_key=("post_id",)),
    post_id=("string", "The post."),
    split=("string", "`train`, `validation` or `test`."),
)


Licences = Literal["any", "shareable", "commercial", "open", "public-domain"]


class DatasetSettings(Struct, frozen=True):
    per_class: Count
    balance: Annotated[float, Meta(ge=0)]
    per_owner: Count | Literal["auto"]
    licences: Licences
    kinds: Annotated[list[Literal["photo", "screenshot", "graphic", "meme"]], Meta(min_length=1)]
    min_side: Count
    max_blur: Share
    min_score: Share
    validation: Share
    test: Share
    owners_together: bool | Literal["auto"]
    fair_tags: Positive
    fair_photos: Positive

    def __post_init__(self) -> None:
        if self.validation + self.test >= 1:
            raise ValueError("`validation` and `test` leave no share for training")
        if 0 < self.balance < 1:
            raise ValueError("`balance` must be 0, or 1 or more")


JOB = Job(
    "dataset",
    "choose clean photos of each class, and split them",
    reads=(POSTS, CLASSES, VOCABULARY, LABELS, IMAGES),
    writes=(SPLITS, DATASET, DATASET_CLASSES),
    settings=("dataset",),
    effort=5,
    on_request=True,
    first=("images",),
    prepare=f"{__package__}.waves:look_in_waves",
)


def _add_commands(commands: Commands) -> None:
    summary = "choose clean photos of each class, split them and export them"
    dataset = commands.add(SELECTING, "dataset", f"{__package__}.commands:dataset", summary)
    add_classes_option(dataset)
    add_fetch_option(dataset)
    add = dataset.add_argument
    add("--per-class", dest="dataset.per_class", type=positive, metavar="N", help="photos of each class")
    add(
        "--per-owner",
        dest="dataset.per_owner",
        type=count,
        metavar="N",
        help="at most (20, or no cap with under 5 owners); 0 for no cap",
    )
    add(
        "--balance",
        dest="dataset.balance",
        type=float,
        metavar="TIMES",
        help="cut a class to this many times the median one (5); 0 cuts none",
    )
    add("--min-score", dest="dataset.min_score", type=float, metavar="P", help="use only labels this sure")
    add(
        "--licences",
        "--licenses",
        dest="dataset.licences",
        choices=get_args(Licences),
        help="use only photos that are known to be licensed so",
    )
    add("--new-splits", action="store_true", help="forget which split each photo has had")
    add("--export", type=locate, metavar="DIR", help="write the set into a new or empty folder")
    add("--export-as", choices=["folder", "parquet", "webdataset"], help="the export's layout (folder)")

    colour = commands.add_evaluation(
        "colour", f"{__package__}.commands:colour", "whether like colours go with like tags"
    )
    colour.add_argument(
        "--gold", type=Path, metavar="FILE", help="post_id and label; default: the kept labels"
    )


FEATURE = Feature(
    _add_commands,
    jobs=(JOB,),
    settings={"dataset": DatasetSettings},
    report=Section(__package__, "gallery", "Training set", reads=(DATASET, IMAGES)),
)
