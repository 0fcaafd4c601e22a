"""The job that shows the others' results."""

from tagmill.jobs.declared import Job
from tagmill.lake import dataset, events, images, inputs, popularity, results, training
from tagmill.lake.crowd import VOTERS

REPORT = Job(
    "report",
    "write report.html",
    reads=(
        inputs.POSTS,
        inputs.POST_SUBJECTS,
        inputs.REJECTED_ROWS,
        results.VOCABULARY,
        results.STOPHASHTAGS,
        results.TOPICS,
        results.POST_TOPICS,
        results.LABELS,
        VOTERS,
        images.IMAGES,
        dataset.DATASET,
        training.MODEL_VERSIONS,
        training.MODEL_EPOCHS,
        training.MODEL_CLASSES,
        training.MODEL_CONFUSION,
        events.EVENTS,
        events.EVENT_IMAGES,
        events.EVENT_TERMS,
        events.EVENT_POSTS,
        events.SUB_EVENTS,
        events.PAGE_IMAGES,
        popularity.POPULARITY_TARGETS,
        popularity.POPULARITY_FEATURES,
    ),
    writes=(),
    settings=(),
    effort=3,
    files=("report.html",),
)
