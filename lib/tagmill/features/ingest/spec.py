"""Posts from users' files."""

import argparse
from typing import Literal

from msgspec import Struct

from tagmill.lake.tables import FORGOTTEN, POST_SUBJECTS, POSTS
from tagmill.spec import Feature
from tagmill.spec.commands import STAGES, Commands, pair
from tagmill.spec.job import Job
from tagmill.spec.table import Input, table

REJECTED_ROWS = table(
    "rejected_rows",
    "One row per input row that could not be read.",
    Input(
        step="tagmill.features.ingest.removal:delete_mentions",
        find_ids="tagmill.features.ingest.removal:find_rejected",
    ),
    file=("string", "The input file."),
    row=("bigint", "Its line or place in the file, from 1; 0 for a whole file, -1 in a Delta table."),
    reason=("string", "Why it could not be read."),
    text=("string", "The row as it stood."),
)

REJECTED_IDS = table(
    "_rejected_ids",
    "One row per rejected row whose post or owner could be told from its cells.",
    Input(post="post_id", owner="user_id"),
    text_hash=("bigint", "A hash of the row's `text` in `rejected_rows`."),
    post_id=("string", "What stood in the place of the post's id."),
    user_id=("string", "What stood in the place of the owner's id."),
)

PRIVACY_MARKS = table(
    "_privacy_marks",
    "One row per post or owner that an input marked private, or a list took down. The id itself is not kept.",
    # A mark outlasts its post, as a row of `forgotten` does.
    Input(find_ids="tagmill.features.ingest.removal:find_marked"),
    id_hash=("bigint", "A hash of the post's id, or the owner's."),
    source=("string", "The site. A mark without one holds for every site."),
    updated_at=("timestamp", "The post's `updated_at` when it was marked. Null holds against every version."),
    takedown=("boolean", "Whether the mark came from a takedown list."),
    hashes_source=("boolean", "Whether the site is part of the hash, as in format version 1."),
    of_owner=("boolean", "Whether the mark is an owner's, and so holds for all of that owner's posts."),
)

POST_ORIGINS = table(
    "_post_origins",
    "One row per post, for the input file that gave its newest version.",
    Input(post="post_id"),
    post_id=("string", "The post."),
    file_hash=("bigint", "A hash of the file's path; 0 if it is not known."),
    file_time=("double", "When the file was last modified, in Unix seconds."),
)

KEPT_IDS = table(
    "_kept_ids",
    "One row per post whose id format version 1 made from its content and its counts. It keeps that id.",
    Input(),  # a forgotten post is recognised by it, and it names no owner
    content_hash=("bigint", "A hash of the post's content, without its counts."),
    copy=("int", "Its number among the posts with that content, from 1."),
    kept_digest=("binary", "The digest in the id that it keeps."),
    kept_copy=("int", "The copy number in that id."),
)


class IngestSettings(Struct, frozen=True):
    files: list[str]
    columns: dict[str, str]
    source: str
    id_prefix: str
    tag_separator: str
    date_order: Literal["", "dmy", "mdy"]
    private: bool
    public: bool
    outside_images: bool
    same_site: bool


JOB = Job(
    "ingest",
    "read files into posts",
    reads=(FORGOTTEN, KEPT_IDS),
    writes=(
        POSTS,
        POST_SUBJECTS,
        REJECTED_ROWS,
        REJECTED_IDS,
        PRIVACY_MARKS,
        POST_ORIGINS,
    ),
    settings=("ingest",),
    effort=22,
    in_main_job=True,
    takes_files=True,
    forced_if=f"{__package__}.plan:has_frame",
    gate=f"{__package__}.quality:check_last_ingest",
)


def _add_ingest_options(command: argparse.ArgumentParser, files: str) -> None:
    add = command.add_argument
    add("ingest.files", nargs=files, metavar="FILE", help="files, folders or archives of posts")
    add("--column", type=pair, action="append", metavar="NAME=THEIRS", help="map a column, as tags=kw")
    add("--source", dest="ingest.source", metavar="SITE", help="the site that the posts come from")
    add(
        "--id-prefix", dest="ingest.id_prefix", metavar="TEXT", help="put this before every post and owner id"
    )
    add(
        "--tag-separator",
        dest="ingest.tag_separator",
        metavar="SIGN",
        help="the sign between tags, or the word space",
    )
    add("--date-order", dest="ingest.date_order", choices=["dmy", "mdy"], help="how to read 03/04/2020")
    add(
        "--private",
        dest="ingest.private",
        action=argparse.BooleanOptionalAction,
        help="include posts that are marked private",
    )
    add(
        "--public",
        dest="ingest.public",
        action="store_const",
        const=True,
        help="take an export as public if its privacy cannot be read",
    )
    add(
        "--outside-images",
        dest="ingest.outside_images",
        action=argparse.BooleanOptionalAction,
        help="accept image paths outside the input's folder",
    )
    add(
        "--same-site",
        dest="ingest.same_site",
        action="store_const",
        const=True,
        help="take posts that share only their ids with the lake's as edits",
    )


def _add_commands(commands: Commands) -> None:
    _add_ingest_options(commands["run"], "*")
    command = commands.add_job(STAGES, JOB, "tagmill.features.ingest.commands:ingest")
    _add_ingest_options(command, "+")
    command.add_argument("--dry-run", action="store_true", help="show the first posts, and write nothing")


FEATURE = Feature(
    _add_commands,
    jobs=(JOB,),
    settings={"ingest": IngestSettings},
    paths=("ingest.files",),
    one_off=("ingest.files", "ingest.public"),
    migration="tagmill.features.ingest.migration:migrate",
)
