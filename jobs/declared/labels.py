"""The jobs that weigh the evidence."""

from tagmill.jobs.declared import Job
from tagmill.lake import inputs, results
from tagmill.lake.crowd import VOTE_SCORES
from tagmill.lake.images import IMAGES
from tagmill.lake.pixels import PIXEL_EVIDENCE
from tagmill.lake.serving import ADDED_TAGS

LABEL_JOBS = (
    Job(
        "labels",
        "keep or drop every tag, and infer missing labels",
        reads=(
            results.VOCABULARY,
            results.POST_TAG_IDS,
            results.STOPHASHTAGS,
            results.TAG_HITS,
            results.TOPICS,
            results.WORD_VECTORS,
            inputs.CLASSES,
            inputs.OVERRIDES,
            VOTE_SCORES,
            inputs.POSTS,
            ADDED_TAGS,
            IMAGES,
        ),
        writes=(results.LABELS, results.TAG_LABELS, PIXEL_EVIDENCE),
        settings=("labels", "words", "pixels"),
        effort=14,
    ),
)
