"""Which posts `labels` covers, and which have come or changed since."""

from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.string_index import hash_strings
from tagmill.features.labels.spec import LABELLED_POSTS, LABELS
from tagmill.features.labels.stored.manifest import Manifest, NoLabeller, read_manifest
from tagmill.lake.array_files import NEWEST
from tagmill.lake.cache import read_cache, write_cache
from tagmill.lake.parquet import read_batches
from tagmill.lake.store import Lake, select_schema
from tagmill.lake.tables import POSTS
from tagmill.spark.threads import ROWS_A_PARTITION

DIGESTED = ["post_id", "user_id", "tags", "image"]
POST_COLUMNS = [*DIGESTED, "typed_tags", "subject"]
_SEEN_FILES = "labelled-files"  # the data files of `posts` in which every post is labelled

_CHANGED = """
    SELECT place, stored.post_id NOT NULL AS has_labels
    FROM candidates LEFT JOIN _labelled_posts stored USING (post_id)
    WHERE stored.digest IS DISTINCT FROM candidates.digest ORDER BY place
"""


def digest_posts(posts: pa.Table) -> pa.Table:
    """The rows of `_labelled_posts`, as a fit leaves them. Counts, dates and captions change no label."""
    tags = pc.binary_join(posts["tags"].cast(pa.list_(pa.string())), "\n")
    photo = pc.replace_substring_regex(posts["image"], "^.*/", "")  # its folder moves with the lake
    text = pc.binary_join_element_wise(
        posts["post_id"], posts["user_id"], tags, photo, "\0", null_handling="replace"
    )
    none = pa.nulls(len(posts), pa.int32())
    return pa.table([posts["post_id"], hash_strings(text), none, none], LABELLED_POSTS.names)


def begin_fit(lake: Lake) -> None:
    """Until `finish_fit`, no post counts as labelled, so a fit that is killed leaves no false record."""
    if lake.rows(LABELLED_POSTS):
        lake.replace(LABELLED_POSTS, LABELLED_POSTS.arrow.empty_table())


def finish_fit(lake: Lake) -> None:
    lake.replace(LABELLED_POSTS, lake.scan(POSTS, DIGESTED).map(digest_posts))
    mark_files_seen(lake)


def require_finished_fit(lake: Lake) -> Manifest:
    manifest = read_manifest(lake.root, NEWEST)
    if not lake.exists(LABELS) or not lake.rows(LABELLED_POSTS):
        raise NoLabeller(
            f"No fit of {lake.root} has finished on any posts. Run `tagmill run` without --no-refit."
        )
    return manifest


def find_changed(lake: Lake) -> Iterator[pa.Table]:
    """The new and changed posts, with `has_labels`, in parts of bounded size. Only new files are read."""
    seen, schema = set(read_cache(lake, _SEEN_FILES).get("files", ())), select_schema(POSTS, POST_COLUMNS)
    db, waiting = lake.connect(), list[pa.Table]()
    for file in (file for file in lake.files(POSTS) if _name(file) not in seen):
        for posts in read_batches(file, schema, ROWS_A_PARTITION):
            candidates = digest_posts(posts).append_column("place", [range(len(posts))])
            changed = db.register("candidates", candidates).sql(_CHANGED).to_arrow_table()
            waiting.append(posts.take(changed["place"]).append_column("has_labels", changed["has_labels"]))
            if sum(map(len, waiting)) >= ROWS_A_PARTITION:
                yield pa.concat_tables(waiting).combine_chunks()
                waiting = []
    if sum(map(len, waiting)):
        yield pa.concat_tables(waiting).combine_chunks()


def mark_files_seen(lake: Lake) -> None:
    write_cache(lake, _SEEN_FILES, {"files": list(map(_name, lake.files(POSTS)))})


def _name(file: str) -> str:
    return file.rpartition("/")[2]
