"""The commands that train a model and tag photos with it."""

import argparse
from pathlib import Path

from tagmill.cli.options import TRAINING, Commands, positive
from tagmill.locations import locate


def declare(commands: Commands) -> None:
    add = commands.add(
        TRAINING, "train", "training:train", "fine-tune a ResNet on the training set"
    ).add_argument
    add("--classes", type=Path, metavar="FILE", help="the labels wanted, a line each")
    add("--depth", dest="train.depth", type=int, choices=[18, 34, 50, 101, 152], help="the ResNet's (50)")
    add("--weights", dest="train.weights", metavar="DIR", help="start from these, not the model hub's")
    add("--blocks", dest="train.blocks", metavar="N|all", help="how many of the last blocks to fine-tune")
    add("--ranks", dest="train.ranks", type=positive, metavar="N", help="Horovod's processes")

    annotate = commands.add(TRAINING, "annotate", "training:annotate", "tag photos with the trained model")
    _add_model_options(
        annotate, "files or folders to tag; without any, the lake's photos, into `predictions`"
    )
    annotate.add_argument(
        "--top", dest="annotate.top", type=positive, metavar="N", help="least rows a photo (5)"
    )

    summary = "the model, beside one trained on the raw tags and the published baseline"
    evaluation = commands.add_evaluation("annotation", "annotation:evaluate", summary)
    _add_model_options(evaluation, "photos outside the lake, named by post_id or in a folder for each class")
    evaluation.add_argument(
        "--gold", type=Path, metavar="FILE", help="post_id and label; else the test split's"
    )

    demo = commands.add(TRAINING, "demo-photos", "training:demo", "from generated photos to predictions")
    demo.set_defaults(lake="demo-photos-lake")


def _add_model_options(command: argparse.ArgumentParser, photos: str) -> None:
    command.add_argument("photos", nargs="*", metavar="PHOTOS", help=photos)
    add = command.add_mutually_exclusive_group().add_argument
    add(
        "--version", dest="annotate.version", type=positive, metavar="N", help="the lake's model (the newest)"
    )
    add("--model", type=locate, metavar="DIR", help="for PHOTOS: a model's folder, which needs no lake")
