"""Gives some posts new rows in `labels`, by the stored labeller, and leaves all other rows as they are."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from duckdb import DuckDBPyConnection

from tagmill.algorithms.bags import Bags
from tagmill.features.labels.added_tags import add_tags
from tagmill.features.labels.corrections import Corrections
from tagmill.features.labels.folders import find_class_folders, tag_by_folder
from tagmill.features.labels.labeller import label_posts
from tagmill.features.labels.pixels.photos import IMAGE_COLUMNS, pack
from tagmill.features.labels.pixels.scores import PixelLabeller, only_evidence
from tagmill.features.labels.spec import LABELLED_POSTS, LABELS, PIXEL_EVIDENCE, TAG_LABELS
from tagmill.features.labels.stored.changed_posts import digest_posts
from tagmill.features.labels.stored.encoder import Encoder
from tagmill.features.labels.stored.posts import Post, Posts
from tagmill.features.labels.stored.rows import encode_posts, with_evidence
from tagmill.features.labels.votes import ABOVE_VOTES, overrule
from tagmill.lake.store import Lake, select_schema
from tagmill.pipeline.removal.files import files_with, is_among, read_files
from tagmill.spark.joins import join_by_post
from tagmill.spark.threads import Threads, parallelize
from tagmill.spec.table import Table

_OF_POSTS = "SELECT {} FROM {} SEMI JOIN changed USING (post_id)"
_NEW_READINGS = "SELECT DISTINCT ON (tag, label) * FROM unseen ANTI JOIN tag_labels USING (tag, label)"


def relabel(lake: Lake, encoder: Encoder, posts: pa.Table) -> None:
    """`posts` are a part of `find_changed`. If this is killed, the next call finds them again."""
    db = lake.connect().register("changed", posts.select(["post_id"]))
    ids = posts["post_id"].combine_chunks()
    labelled = ids.filter(posts["has_labels"].combine_chunks())
    encoded = encode_posts(encoder, _as_typed(posts)).append_column("post_id", ids)
    tag_ids = Bags.from_arrow(encoded["tag_ids"])
    unseen = np.bincount(tag_ids.rows[tag_ids.ids >= encoder.fitted_tags], minlength=len(posts))
    rows = _label(db, encoder, encoded.append_column("user_id", posts["user_id"]), len(labelled) > 0)

    done = pa.table([ids, digest_posts(posts)["digest"], tag_ids.sizes, unseen], LABELLED_POSTS.names)
    # Until their labels are whole, the posts have no digest.
    unfinished = _swap_posts(
        lake, LABELLED_POSTS, labelled, [done.set_column(1, "digest", pa.nulls(len(done)))]
    )
    if encoder.unseen_count:
        new = db.register("unseen", encoder.tabulate_unseen()).sql(_NEW_READINGS).to_arrow_table()
        lake.append(TAG_LABELS, new)
    if isinstance(encoder.labeller, PixelLabeller):
        _swap_posts(
            lake, PIXEL_EVIDENCE, labelled, [only_evidence(each, PIXEL_EVIDENCE.arrow) for each in rows]
        )
    _swap_posts(lake, LABELS, labelled, rows)
    _swap_files(lake, LABELLED_POSTS, unfinished, ids, [done])


def _as_typed(posts: pa.Table) -> Posts:
    """With the capitals that ingest kept."""

    def as_post(row: dict) -> Post:
        typed = {spelling.lower(): spelling for spelling in row["typed_tags"] or ()}
        return Post([typed.get(tag, tag) for tag in row["tags"] or ()], None, row["user_id"], row["subject"])

    return Posts.of([*map(as_post, posts.select(["tags", "typed_tags", "user_id", "subject"]).to_pylist())])


def _label(db: DuckDBPyConnection, encoder: Encoder, posts: pa.Table, may_have_votes: bool) -> list[pa.Table]:
    """With the posts' added tags, photos, corrections and the crowd's verdicts that they had."""

    def select(table: str, columns: str = "*") -> pa.Table:
        return db.sql(_OF_POSTS.format(columns, table)).to_arrow_table()

    if encoder.labeller.catalogue.has_classes:
        folders = find_class_folders(db, encoder.naming, f"({_OF_POSTS.format('*', 'posts')})")
        if tags := folders["tag"].to_pylist():
            folders = folders.append_column("tag_id", [encoder.find(tags, tags)])
            filed = tag_by_folder(select("posts", "post_id, image"), folders)
            posts = add_tags(posts, filed, by_person=False)
    if len(added := select("added_tags", "DISTINCT post_id, tag")):
        tag_ids = encoder.find(tags := added["tag"].to_pylist(), tags)
        posts = add_tags(posts, pa.table({"post_id": added["post_id"], "tag_id": tag_ids}))
    labeller = encoder.labeller
    if isinstance(labeller, PixelLabeller):
        images = select("images", ", ".join([*IMAGE_COLUMNS, "model"]))
        posts = join_by_post(posts, pack(images.filter(pc.field("model") == encoder.manifest.image_model)))
    if len(overrides := select("overrides")):
        corrections = Corrections.of(overrides, encoder.rules, encoder.naming, labeller.catalogue)
        labeller = replace(labeller, corrections=corrections)

    rows, schema = list(label_posts(with_evidence(posts), labeller)), select_schema(LABELS, None)
    if may_have_votes and len(voted := select("(FROM labels WHERE origin = 'crowd')").cast(schema)):
        voted = labeller.corrections.apply(voted)
        rows = [*overrule(rows, voted, ABOVE_VOTES), voted]
    return [*rows, labeller.corrections.rows(schema)]


def _swap_posts(lake: Lake, table: Table, old: pa.Array, rows: list[pa.Table]) -> list[str]:
    """In one commit, delete the `old` posts' rows and add these. Returns the files that were written."""
    before = set(lake.files(table))
    files = files_with(lake, table, ["post_id"], partial(is_among, {"post_id": old})) if len(old) else []
    _swap_files(lake, table, files, old, rows)
    return [file for file in lake.files(table) if file not in before]


def _swap_files(lake: Lake, table: Table, files: list[str], old: pa.Array, rows: list[pa.Table]) -> None:
    parts = read_files(lake, table, files)
    others = parts.map(lambda part: part.filter(pc.invert(pc.is_in(part["post_id"], old))))
    new = parallelize(rows, None if isinstance(others, Threads) else lake.spark, rows=1)
    lake.swap(table, files, others.union(new))
