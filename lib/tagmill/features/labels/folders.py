"""Class folders: a folder whose name is a class is a tag of the photos in and below it.

The tag is given here and not at ingest, so that it follows the classes when they change.
"""

import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from tagmill.features.labels.added_tags import add_tags, without_tags
from tagmill.features.labels.classes import Naming
from tagmill.lake.store import Lake
from tagmill.lake.tables import POSTS
from tagmill.spark.batches import Batches, cogroup, count_tasks, map_with
from tagmill.spark.joins import by_post
from tagmill.text.hashtags import normalise

FOLDER_TAGS = pa.schema({"folder": pa.string(), "tag": pa.string()})

_FILE_NAME = "[^/]*$"
# Ingest makes a photo's folder its subject, and its path under the given folder its id.
_FOLDERS = f"""
    SELECT regexp_replace(image, '{_FILE_NAME}', '') AS folder, min(subject), min(post_id) FROM {{}}
    WHERE nfc_normalize(string_split(image, '/')[-2]) = subject GROUP BY folder ORDER BY folder
"""


def find_class_folders(db: DuckDBPyConnection, naming: Naming, posts: str = "posts") -> pa.Table:
    """The folders of photos that are a class's or lie below one, with the tag of the nearest such class."""
    found = db.sql(_FOLDERS.format(posts)).fetchall() if naming.classes else []
    upwards = {folder: [name, *reversed(post_id.split("/")[:-2])] for folder, name, post_id in found}
    labels = {name: naming.label_for(name) for name in set().union(*upwards.values())}
    classes, rows = {wanted.label for wanted in naming.classes}, []
    for folder, names in upwards.items():
        if label := next((labels[name] for name in names if labels[name] in classes), None):
            rows.append({"folder": folder, "tag": normalise(label)})
    return pa.Table.from_pylist(rows, FOLDER_TAGS)


def load_class_folders(lake: Lake, naming: Naming) -> pa.Table:
    """Those of all the lake's posts. The posts of a DataFrame came from no folder."""
    if not (naming.classes and lake.is_stored):
        return FOLDER_TAGS.empty_table()
    return find_class_folders(lake.connect(), naming)


def with_folder_tags(
    lake: Lake, tagged: Batches, schema: pa.Schema, naming: Naming, tags: pa.Array
) -> Batches:
    """The `tagged` posts, which have this schema, and the photos of class folders with their tags."""
    if not len(folders := load_class_folders(lake, naming)):
        return tagged
    parts = count_tasks(lake.rows(POSTS), lake.spark.sparkContext.defaultParallelism)
    ids = pa.table({"folder": folders["folder"], "tag_id": pc.index_in(folders["tag"], tags)})
    filed = map_with(lake.scan(POSTS, ["post_id", "image"]), tag_by_folder, ids)
    return cogroup(filed, tagged, by_post, parts).map(lambda pair: _add(pair[0].drop_null(), pair[1], schema))


def tag_by_folder(posts: pa.Table, folders: pa.Table) -> pa.Table:
    """Each post's `tag_id`, which is its folder's, or null."""
    row = pc.index_in(pc.replace_substring_regex(posts["image"], _FILE_NAME, ""), folders["folder"])
    return pa.table({"post_id": posts["post_id"], "tag_id": folders["tag_id"].take(row)})


def _add(filed: pa.Table, tagged: pa.Table | None, schema: pa.Schema) -> pa.Table:
    tagged = tagged or schema.empty_table()
    others = without_tags(filed["post_id"].filter(pc.invert(pc.is_in(filed["post_id"], tagged["post_id"]))))
    posts = pa.concat_tables([tagged, others], promote_options="default")
    return add_tags(posts, filed, by_person=False).select(schema.names)
