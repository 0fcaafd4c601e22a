"""What is known of each photo from its pixels."""

from typing import Any, Literal

from msgspec import Struct

from tagmill.features.fetch.spec import CANDIDATES, DOWNLOADS, add_fetch_option
from tagmill.lake.tables import POSTS
from tagmill.locations import WEB_URL
from tagmill.spec import Feature
from tagmill.spec.commands import SELECTING, Commands
from tagmill.spec.job import Job
from tagmill.spec.settings import Count, Share
from tagmill.spec.table import Result, table

IMAGES = table(
    "images",
    "One row per post that has a photo.",
    Result(post="post_id", step="tagmill.features.images.removal:rename_groups", has_photos=True),
    post_id=("string", "The post."),
    image=("string", "The path or URI that the photo was read from."),
    stamp=("string", "The file's size and time of change. While they stay the same, it is not read again."),
    content=("string", "A digest of the file's bytes. Results are reused by it."),
    width=("int", "In pixels, upright."),
    height=("int", "In pixels, upright."),
    taken_at=("timestamp_ntz", "From EXIF, by the camera's clock."),
    utc_offset=("int", "From EXIF: the minutes by which the camera's clock was ahead of UTC."),
    latitude=("double", "From EXIF, in degrees north."),
    longitude=("double", "From EXIF, in degrees east."),
    camera=("string", "From EXIF: its maker and model."),
    flash=("boolean", "From EXIF: whether it fired."),
    phash=("bigint", "The 64-bit perceptual hash."),
    mirrored_phash=("bigint", "The same, of the photo's mirror image."),
    blur=("float", "The Haar-wavelet blur extent of Tong et al., from 0 (sharp) to 1."),
    sharpness=("float", "Higher for the more detailed of two copies."),
    flatness=("float", "The share of the pixels that equal their neighbours: high in drawings and screens."),
    mean_colour=("array<int>", "Red, green and blue, from 0 to 255."),
    histogram=("array<float>", "The share of the pixels in each of 4 x 4 x 4 colour bins."),
    faces=("int", "How many faces were found."),
    kind=("string", "`photo`, `screenshot`, `graphic`, `meme` or `placeholder`."),
    contexts=("map<string,string>", "The photo's class in each context that the file shows."),
    embedding=("array<float>", "The image-text model's vector, of length 1."),
    model=("string", "The model that gave the embedding."),
    analysis=("string", "The version of the analysis, and its model. Results are reused within one."),
    thumbnail=("binary", "An upright JPEG without metadata, at most 192 pixels on a side."),
    duplicate_group=("string", "The post whose photo stands for this one and its near-copies."),
    error=("string", "Why the photo could not be read; null if it could."),
)

DRAFTS = "_tagmill/image-drafts"  # the lake's folder for the results of a run that has not ended

# Values of `images.error` for a photo that nothing is wrong with. The second is followed by the cause.
NOT_ANALYSED, NOT_FETCHED = "it has not been analysed; run `tagmill images`", "the URL was not fetched"
NOT_ASKED = "run with --fetch"
# The posts whose photos are yet to be looked at, and are not chosen for that. A failed URL is not among them.
WAITING = f"""
    SELECT post_id, user_id, licence, image,
           file IS NOT NULL OR NOT regexp_matches(image, '{WEB_URL}') AS is_file
    FROM posts LEFT JOIN downloads ON image = url
    ANTI JOIN candidates USING (post_id)
    ANTI JOIN (
        SELECT post_id FROM images
        WHERE error IS NULL OR NOT (error = '{NOT_ANALYSED}' OR starts_with(error, '{NOT_FETCHED}'))
    ) USING (post_id)
    WHERE image IS NOT NULL AND (url IS NULL OR file IS NOT NULL)
"""


class ImageSettings(Struct, frozen=True):
    analyse: Literal["auto", "always", "candidates", "never"]
    most_unasked: Count
    model: str
    face_model: str
    watch_files: bool
    most_missing: Share


def models(config: Any) -> dict[str, bool]:
    return {config.images.model: True}


JOB = Job(
    "images",
    "measure, hash, embed and group the photos",
    reads=(POSTS, DOWNLOADS, CANDIDATES),
    writes=(IMAGES,),
    # Not `images.analyse`, or `run` would repeat what `images` has just done.
    settings=("images.model", "images.face_model", "images.watch_files", "copies"),
    effort=1,
    in_main_job=True,
    files=(DRAFTS,),
    on_request=True,
    extras=("vision",),
    models=f"{__name__}:models",
    needed_if="tagmill.features.images.skip_checks:is_needed",
    watches="tagmill.features.images.skip_checks:watch",
    notice="tagmill.features.images.waiting:describe_waiting",
)


def _add_commands(commands: Commands) -> None:
    commands.add_job(SELECTING, JOB, f"{__package__}.commands:images").add_argument(
        "--no-model",
        dest="images.model",
        action="store_const",
        const="",
        help="only measure and hash: no embedding, kind, scene or faces",
    )
    add_fetch_option(commands["images"])
    commands["run"].add_argument(
        "--no-images",
        dest="images.analyse",
        action="store_const",
        const="never",
        help="do not look at photos",
    )


FEATURE = Feature(
    _add_commands,
    jobs=(JOB,),
    settings={"images": ImageSettings},
    one_off=("images.analyse", "images.most_missing"),
)
