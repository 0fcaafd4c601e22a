"""The job that predicts popularity."""

from tagmill.jobs.declared import Job
from tagmill.lake.images import IMAGES
from tagmill.lake.inputs import POSTS
from tagmill.lake.popularity import POPULARITY, POPULARITY_FEATURES, POPULARITY_TARGETS
from tagmill.lake.recommending import GIVEN_CONTEXTS
from tagmill.lake.results import VOCABULARY

POPULARITY_JOBS = (
    Job(
        "popularity",
        "predict which posts will be in the top fifth",
        reads=(POSTS, GIVEN_CONTEXTS, IMAGES, VOCABULARY),
        writes=(POPULARITY, POPULARITY_TARGETS, POPULARITY_FEATURES),
        settings=("popularity",),
        effort=20,
        files=("popularity-model",),
        on_request=True,
    ),
)
