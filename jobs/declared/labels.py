"""The jobs that weigh the evidence."""

from tagmill.jobs.declared import Job
from tagmill.lake import inputs, results
from tagmill.lake.crowd import VOTE_SCORES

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
        ),
        writes=(results.LABELS, results.TAG_LABELS),
        settings=("labels", "words"),
        effort=14,
    ),
)
