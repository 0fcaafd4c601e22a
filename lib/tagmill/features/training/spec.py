"""A ResNet trained on the training set, and what it says of photos."""

import argparse
from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from tagmill.features.dataset.spec import DATASET
from tagmill.features.images.spec import IMAGES
from tagmill.features.labels.spec import AUDIT_SAMPLE, CLASSES, LABELS, add_classes_option
from tagmill.locations import locate
from tagmill.spec import Feature, Section
from tagmill.spec.commands import TRAINING, Commands, positive
from tagmill.spec.job import Job
from tagmill.spec.settings import Count, Positive, Share
from tagmill.spec.table import Result, table

WORK_FOLDER = "_tagmill/training"  # snapshots, features and checkpoints: all of it can be made again
CLASSIFIER, FINE_TUNING, RAW_TAGS = "classifier", "fine-tuning", "raw tags"  # the values of `stage`
TEACHER = "teacher"  # a value of `model_photos.split`
_VERSION = ("int", "The model's version.")

MODEL_VERSIONS = table(
    "model_versions",
    "One row per trained model. Its files are under `LAKE/models`.",
    Result(step="tagmill.features.training.registry:remove_posts"),
    version=_VERSION,
    trained_at=("timestamp", "When its training ended, in UTC."),
    network=("string", "The ResNet, and the weights that it started from."),
    task=("string", "`single` or `multiple`: how many classes a photo can have."),
    classes=("int", "How many classes it knows."),
    tuned_blocks=("int", "How many residual blocks were fine-tuned; 0 if only the classifier was trained."),
    ranks=("int", "How many processes trained it."),
    dataset_version=("bigint", "The Delta version of `dataset` that it was trained on."),
    training_photos=("bigint", "How many photos it learned from."),
    scored_on=("string", "`test`; or `validation` or `train`, where there were no better photos."),
    scored_photos=("bigint", "How many photos the scores here and in the other model tables are from."),
    accuracy=("double", "The share of those whose best class is among their labels."),
    mean_ap=("double", "The mean of the classes' average precision."),
    stale=("boolean", "Whether it learned from a photo that has since been forgotten."),
    teacher_photos=("bigint", "How many more it learned from, which have scores from SigLIP but no label."),
    audited_labels=("bigint", "How many audit verdicts are about its classes, on photos that it never saw."),
    audited_agreement=("double", "The share of those that it agrees with; null without any."),
)

MODEL_EPOCHS = table(
    "model_epochs",
    "One row per model, stage of its training and pass over the photos: the learning curves.",
    Result(),
    version=_VERSION,
    stage=("string", "`classifier`, `fine-tuning`, or `raw tags` for the baseline's classifier."),
    epoch=("int", "The pass, from 1."),
    photos=("bigint", "How many training photos all the ranks saw in it."),
    steps=("int", "How many steps each rank took."),
    rate=("double", "The learning rate of its last step."),
    training_loss=("double", "The mean over the training photos, as they went by."),
    validation_loss=("double", "The mean over the validation photos; null without any."),
    validation_accuracy=("double", "The share of them whose best class is among their labels."),
    kept=("boolean", "Whether the stage's result is the weights after this pass. None may be."),
    seconds=("double", "How long it took."),
)

MODEL_CLASSES = table(
    "model_classes",
    "One row per model and class, scored against the labels in `dataset`.",
    Result(),
    version=_VERSION,
    label=("string", "The class."),
    threshold=("double", "The least score at which it is kept; 0 where the best class is."),
    training_photos=("bigint", "Training photos that have it."),
    photos=("bigint", "Scored photos that have it."),
    precision=("double", "The share of the photos given it that have it; null if none was given it."),
    recall=("double", "The share of the photos that have it that were given it."),
    average_precision=("double", "Of the photos ranked by its score."),
)

MODEL_CONFUSION = table(
    "model_confusion",
    "One row per model and cell of its confusion matrix that has photos.",
    Result(references=("examples",)),
    version=_VERSION,
    label=("string", "The photo's label: `predicted` if it has that one, or else its surest."),
    predicted=("string", "The model's best class."),
    photos=("bigint", "How many scored photos."),
    examples=("array<string>", "The post_id of a few."),
)

MODEL_PHOTOS = table(
    "model_photos",
    "One row per model and photo that it was trained, validated or tested on.",
    Result(post="post_id"),
    version=_VERSION,
    post_id=("string", "The post."),
    split=("string", "`train`, `validation` or `test`; `teacher` for a training photo that has no label."),
)

PREDICTIONS = table(
    "predictions",
    "One row per photo and label: those that the model gives it, and the runners-up.",
    Result(post="post_id", has_photos=True),
    post_id=("string", "The post."),
    image=("string", "The path or URI of the photo."),
    label=("string", "The class."),
    score=("float", "The model's probability."),
    kept=("boolean", "Whether the model gives the photo this label."),
    rank=("int", "Its place among the photo's rows, from 1."),
    version=_VERSION,
    content=("string", "The photo's digest, as in `images`. Rows are reused by it."),
)


Rate = Annotated[float, Meta(gt=0, le=1)]


class TrainSettings(Struct, frozen=True):
    depth: Literal[18, 34, 50, 101, 152]
    hub: str
    weights: str
    side: Annotated[int, Meta(ge=32, le=1024)]
    task: Literal["auto", "single", "multiple"]
    absent_weight: Share
    teacher_photos: Annotated[int, Meta(ge=0, le=100_000)]
    ranks: Count
    precision: Literal["auto", "float32", "bfloat16", "float16"]
    batch: Annotated[int, Meta(ge=1, le=4096)]
    head_epochs: Positive
    head_rate: Rate
    blocks: Count | Literal["auto", "all"]
    minutes: Annotated[float, Meta(ge=0)] | Literal["auto"]
    epochs: Positive
    rate: Rate
    patience: Positive
    seed: Count


class AnnotateSettings(Struct, frozen=True):
    version: Count
    top: Positive
    allow_stale: bool


TRAINING_JOBS = (
    Job(
        "train",
        "fine-tune a ResNet on the training set",
        reads=(DATASET, LABELS, CLASSES, AUDIT_SAMPLE),
        writes=(
            MODEL_PHOTOS,
            MODEL_EPOCHS,
            MODEL_CLASSES,
            MODEL_CONFUSION,
            MODEL_VERSIONS,
        ),
        settings=("train",),
        effort=100,
        files=("models",),
        rerun_by_forget=False,
        extras=("train",),
        models=f"{__name__}:models",
        on_request=True,
        first=("images", "dataset"),
    ),
    Job(
        "annotate",
        "tag the lake's photos with the model",
        reads=(IMAGES, MODEL_VERSIONS),
        writes=(PREDICTIONS,),
        settings=("annotate.version", "annotate.top"),
        effort=80,
        rerun_by_forget=False,
        extras=("train",),
        on_request=True,
        first=("images",),
    ),
)


def models(config: Any) -> dict[str, bool]:
    return {config.train.weights or config.train.hub.replace("{depth}", str(config.train.depth)): False}


def _add_commands(commands: Commands) -> None:
    add = commands.add(
        TRAINING, "train", f"{__package__}.commands:train", "fine-tune a ResNet on the training set"
    ).add_argument
    add_classes_option(commands["train"])
    add("--depth", dest="train.depth", type=int, choices=[18, 34, 50, 101, 152], help="the ResNet's (50)")
    add("--weights", dest="train.weights", metavar="DIR", help="start from these, not the model hub's")
    add("--blocks", dest="train.blocks", metavar="N|all", help="how many of the last blocks to fine-tune")
    add(
        "--minutes",
        dest="train.minutes",
        metavar="N",
        help="the most to fine-tune for (5 on a CPU); 0 is no limit",
    )
    add("--ranks", dest="train.ranks", type=positive, metavar="N", help="Horovod's processes")
    add("--export", type=locate, metavar="DIR", help="write the model there, for ONNX Runtime")
    add("--version", type=positive, metavar="N", help="export this one; train nothing")
    add_stale_option(commands["train"], "export")

    annotate = commands.add(
        TRAINING, "annotate", f"{__package__}.commands:annotate", "tag photos with the trained model"
    )
    _add_model_options(
        annotate, "files or folders to tag; without any, the lake's photos, into `predictions`"
    )
    annotate.add_argument(
        "--top", dest="annotate.top", type=positive, metavar="N", help="least rows a photo (5)"
    )

    summary = "the model, beside zero-shot SigLIP, one trained on the raw tags, and nearest neighbours"
    evaluation = commands.add_evaluation("annotation", f"{__package__}.evaluate_command:evaluate", summary)
    _add_model_options(evaluation, "photos outside the lake, named by post_id or in a folder for each class")
    evaluation.add_argument(
        "--gold", type=Path, metavar="FILE", help="post_id and label; else the test split's"
    )
    evaluation.add_argument("--by-class", action="store_true", help="add rows for each class")

    demo = commands.add(
        TRAINING, "demo-photos", f"{__package__}.commands:demo", "train and try a model on generated photos"
    )
    add_classes_option(demo)
    demo.set_defaults(lake="demo-photos-lake")


def add_stale_option(command: argparse.ArgumentParser, verb: str) -> None:
    summary = f"{verb} a model even if it learned from a forgotten photo"
    command.add_argument(
        "--allow-stale", dest="annotate.allow_stale", action="store_const", const=True, help=summary
    )


def _add_model_options(command: argparse.ArgumentParser, photos: str) -> None:
    command.add_argument("photos", nargs="*", metavar="PHOTOS", help=photos)
    add = command.add_mutually_exclusive_group().add_argument
    add(
        "--version", dest="annotate.version", type=positive, metavar="N", help="the lake's model (the newest)"
    )
    add("--model", type=locate, metavar="DIR", help="for PHOTOS: a model's folder, which needs no lake")


FEATURE = Feature(
    _add_commands,
    jobs=TRAINING_JOBS,
    settings={"train": TrainSettings, "annotate": AnnotateSettings},
    paths=("train.weights",),
    one_off=("train.ranks", "train.precision", "annotate.version", "annotate.allow_stale"),
    report=Section(
        __package__,
        "training",
        "Model",
        reads=(MODEL_VERSIONS, MODEL_EPOCHS, MODEL_CLASSES, MODEL_CONFUSION, IMAGES),
    ),
)
