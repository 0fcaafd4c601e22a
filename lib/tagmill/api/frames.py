"""A DataFrame of posts into a lake, cleaned and merged as `ingest` would."""

import pyarrow as pa
from msgspec.structs import replace

from tagmill.features.ingest.plan import FileSplit, Task
from tagmill.features.ingest.spec import REJECTED_ROWS, IngestSettings
from tagmill.features.ingest.staged_input import clean_frame, clean_tasks, rejected_table
from tagmill.features.ingest.upsert import subject_pairs
from tagmill.features.ingest.upsert.merge import merge
from tagmill.features.ingest.upsert.privacy import without_private
from tagmill.features.ingest.versions import number_copies
from tagmill.lake.store import Lake
from tagmill.lake.tables import POST_SUBJECTS, POSTS
from tagmill.readers.frames import Frame, FrameBatch
from tagmill.spark.batches import cached, count_tasks, hash_text, repartition


def store_posts(lake: Lake, frame: Frame | FrameBatch, settings: IngestSettings) -> None:
    anywhere = replace(settings, outside_images=True)  # no photo is opened, and there is no input folder
    if isinstance(frame, Frame):
        batches = clean_frame(frame, anywhere)
    else:
        task = Task(0, FileSplit(frame, frame), frame.table.nbytes, ())
        batches = lake.spark.sparkContext.parallelize(list(clean_tasks([task], anywhere)))
    with cached(batches) as cleaned:
        rejected = cleaned.map(lambda batch: batch.rejected).filter(bool)
        lake.replace(REJECTED_ROWS, rejected.map(rejected_table))
        versions = cleaned.map(lambda batch: pa.concat_tables([batch.posts, batch.marks]))
        parts = count_tasks(versions.map(len).sum(), cleaned.context.defaultParallelism)
        with cached(
            repartition(versions, lambda rows: hash_text(rows["post_id"]), parts).map(_merge)
        ) as merged:
            lake.replace(POSTS, merged.keys())
            lake.replace(POST_SUBJECTS, merged.values())


def _merge(versions: pa.Table) -> tuple[pa.Table, pa.Table]:
    """One row for each post, and the subjects that each was found under."""
    versions = without_private(number_copies(versions))
    return merge(versions).posts, subject_pairs(versions)
