"""The jobs that train a model and tag photos with it."""

from tagmill.jobs.declared import Job
from tagmill.lake import training
from tagmill.lake.dataset import DATASET
from tagmill.lake.images import IMAGES
from tagmill.lake.results import LABELS

TRAINING_JOBS = (
    Job(
        "train",
        "fine-tune a ResNet on the training set",
        reads=(DATASET, LABELS),
        writes=(
            training.MODEL_PHOTOS,
            training.MODEL_EPOCHS,
            training.MODEL_CLASSES,
            training.MODEL_CONFUSION,
            training.MODEL_VERSIONS,
        ),
        settings=("train",),
        effort=100,
        files=("models",),
        extras=("train",),
        on_request=True,
        first=("images", "dataset"),
    ),
    Job(
        "annotate",
        "tag the lake's photos with the model",
        reads=(IMAGES, training.MODEL_VERSIONS),
        writes=(training.PREDICTIONS,),
        settings=("annotate",),
        effort=80,
        extras=("train",),
        on_request=True,
        first=("images",),
    ),
)
