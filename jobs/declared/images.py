"""The job that looks at photos."""

from tagmill.jobs.declared import Job
from tagmill.lake.downloads import DOWNLOADS
from tagmill.lake.images import DRAFTS, IMAGES
from tagmill.lake.inputs import POSTS

IMAGE_JOBS = (
    Job(
        "images",
        "measure, hash, embed and group the photos",
        reads=(POSTS, DOWNLOADS),
        writes=(IMAGES,),
        # Not `images.analyse`, or `run` would repeat what `images` has just done.
        settings=("images.model", "images.watch_files", "copies"),
        effort=1,
        files=(DRAFTS,),
        on_request=True,
        extras=("vision",),
        needed_if="tagmill.jobs.photo_files:is_needed",
        watches="tagmill.jobs.photo_files:watch",
    ),
)
