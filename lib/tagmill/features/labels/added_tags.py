"""The tags that people added on the tagging pages, joined to their posts' own."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags, list_values, pair_keys
from tagmill.features.labels.spec import ADDED_TAGS
from tagmill.features.tags.spec import POST_TAG_IDS
from tagmill.lake.store import Lake
from tagmill.spark.batches import Batches, map_with
from tagmill.text.reading import TagReader


def load_added(lake: Lake) -> pa.Table:
    """The tags that people added, which are few, and whether `post_tag_ids` lacks each one's post."""
    if not lake.rows(ADDED_TAGS):
        return ADDED_TAGS.arrow.empty_table()
    query = """
        SELECT DISTINCT post_id, tag, post_id NOT IN (SELECT post_id FROM post_tag_ids) AS is_untagged
        FROM added_tags SEMI JOIN posts USING (post_id) ORDER BY ALL
    """
    return lake.connect().sql(query).to_arrow_table()


def tagged_posts(lake: Lake, added: pa.Table, tags: pa.Array) -> tuple[Batches, pa.Schema]:
    """The posts with their own tags and the added ones, and the schema that they come in."""
    posts = lake.scan(POST_TAG_IDS, ["post_id", "subjects", "tag_ids", "owner_uses", "owner_posts"])
    if not len(added):
        return posts, without_tags(added["post_id"]).schema
    ids = pa.table({"post_id": added["post_id"], "tag_id": pc.index_in(added["tag"], tags)})
    others = without_tags(added.filter(added["is_untagged"])["post_id"].unique())
    posts = posts.union(lake.spark.sparkContext.parallelize([others], 1))
    return map_with(posts, add_tags, ids), add_tags(others, ids).schema


def extend_vocabulary(tags: pa.Table, added: pa.ChunkedArray, reader: TagReader) -> pa.Table:
    """`tags`, and after them the added ones that no owner has used. They count for nothing in any fit."""
    new = pc.unique(added.filter(pc.invert(pc.is_in(added, tags["tag"])))).sort() if len(added) else added
    if not len(new):
        return tags
    read, zeros = reader.read(new), np.zeros(len(new), np.int32)
    columns = dict.fromkeys(tags.column_names, zeros) | {"tag": new, "is_stop": zeros > 0}
    columns |= dict(zip(read.column_names, read.columns, strict=True))
    return pa.concat_tables([tags, pa.table(columns).cast(tags.schema)]).combine_chunks()


def without_tags(post_ids: pa.Array | pa.ChunkedArray) -> pa.Table:
    """Posts that `post_tag_ids` lacks, in the columns of it that labelling reads."""
    nothing = Bags.of_sizes(np.zeros(len(post_ids), int), np.empty(0)).to_arrow()
    return pa.table(
        {
            "post_id": post_ids,
            "subjects": nothing.cast(pa.list_(pa.string())),
            "tag_ids": nothing,
            "owner_uses": nothing,
            "owner_posts": np.ones(len(post_ids), np.int32),
        }
    )


def add_tags(posts: pa.Table, added: pa.Table, by_person: bool = True) -> pa.Table:
    """The posts with their `added` tags; `is_added` marks a person's. A tag that is there counts once."""
    added = added.append_column("row", pc.index_in(added["post_id"], posts["post_id"])).drop_null()
    own = Bags.from_arrow(posts["tag_ids"])
    own_keys = pair_keys(own.rows, own.ids)
    keys = pair_keys(added["row"].to_numpy(), added["tag_id"].to_numpy())
    every = np.append(own_keys, np.setdiff1d(keys, own_keys))
    order = np.argsort(every >> 32, kind="stable")
    tags = Bags.of_sizes(np.bincount(every >> 32, minlength=len(posts)), every[order].astype(np.int32))
    is_added = np.isin(every, keys)
    uses = np.ones(len(every), np.int32)  # an added tag is no habit of the owner's
    uses[: len(own_keys)] = np.where(is_added[: len(own_keys)], 1, list_values(posts["owner_uses"]))
    is_added &= by_person
    if "is_added" in posts.column_names:
        is_added[: len(own_keys)] |= list_values(posts["is_added"])
    columns = {"tag_ids": tags.ids, "owner_uses": uses[order], "is_added": is_added[order]}
    posts = posts.select([name for name in posts.column_names if name not in columns])
    for name, values in columns.items():
        posts = posts.append_column(name, tags.to_arrow(values))
    return posts
