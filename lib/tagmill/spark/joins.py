"""Keys to shuffle by, and joins between tables that both grow with the posts."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.spark.batches import Batches, Key, cogroup, hash_owners, hash_text


def by_text(column: str) -> Key:
    return lambda rows: hash_text(rows[column])


by_post = by_text("post_id")


def owner_keys(posts: pa.Table) -> np.ndarray:
    """As `post_tag_ids` has them: a post without an owner is its own."""
    return hash_owners(posts["user_id"], by_post(posts))


def left_join(left: Batches, right: Batches, schema: pa.Schema, parts: int) -> Batches:
    """`left` with the columns of `right`, which has this schema and at most one row a post."""
    nothing = schema.empty_table()
    return cogroup(left, right, by_post, parts).map(lambda pair: join_by_post(pair[0], pair[1] or nothing))


def semi_join(left: Batches, right: Batches, parts: int) -> Batches:
    """The rows of `left` whose post is in `right`."""
    return mark_posts(left, right, "is_in", parts).map(
        lambda rows: rows.filter(rows["is_in"]).drop_columns("is_in")
    )


def mark_posts(left: Batches, right: Batches, column: str, parts: int) -> Batches:
    """`left` with a `column` that says whether its post is in `right`."""

    def mark(rows: pa.Table, others: pa.Table | None) -> pa.Table:
        posts = others["post_id"].combine_chunks() if others else pa.array([], pa.string())
        return rows.append_column(column, pc.is_in(rows["post_id"], posts))

    return cogroup(left, right, by_post, parts).map(lambda pair: mark(*pair))


def join_by_post(left: pa.Table, right: pa.Table) -> pa.Table:
    """`left` with the other columns of each post's row in `right`; null where it has none."""
    found = right.drop_columns("post_id").take(pc.index_in(left["post_id"], right["post_id"]))
    return pa.table(left.columns + found.columns, left.column_names + found.column_names)
