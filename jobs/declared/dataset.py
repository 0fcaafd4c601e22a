"""The job that makes a training set."""

from tagmill.jobs.declared import Job
from tagmill.lake import inputs, results
from tagmill.lake.dataset import DATASET, DATASET_CLASSES, SPLITS
from tagmill.lake.images import IMAGES

DATASET_JOBS = (
    Job(
        "dataset",
        "choose clean photos of each class, and split them",
        reads=(inputs.POSTS, inputs.CLASSES, results.VOCABULARY, results.LABELS, IMAGES),
        writes=(SPLITS, DATASET, DATASET_CLASSES),
        settings=("dataset",),
        effort=5,
        on_request=True,
        first=("images",),
    ),
)
