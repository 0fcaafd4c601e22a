"""The job that builds the recommender."""

from tagmill.jobs.declared import Job
from tagmill.lake import inputs, results
from tagmill.lake.images import IMAGES
from tagmill.lake.recommending import CONTEXT_WEIGHTS, GIVEN_CONTEXTS, SIGNIFICANT_TAGS
from tagmill.lake.serving import ADDED_TAGS

RECOMMENDING_JOBS = (
    Job(
        "recommender",
        "build the index that tags are suggested from",
        reads=(inputs.POSTS, ADDED_TAGS, GIVEN_CONTEXTS, IMAGES, results.VOCABULARY, results.STOPHASHTAGS),
        writes=(SIGNIFICANT_TAGS, CONTEXT_WEIGHTS),
        settings=("recommender",),
        effort=40,
        files=("recommender", "recommender/current.json"),  # a killed first build leaves only the folder
        on_request=True,
    ),
)
