"""From posts to their rows of `labels`, by a stored labeller."""

from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import list_sizes, list_values
from tagmill.errors import InputError
from tagmill.features.labels import weights as w
from tagmill.features.labels.labeller import ByEvidence, Labeller, label_posts
from tagmill.features.labels.pixels.photos import pack
from tagmill.features.labels.pixels.scores import PixelLabeller
from tagmill.features.labels.spec import LABELS, REASONS, Label
from tagmill.features.labels.stored.encoder import Encoder
from tagmill.features.labels.stored.posts import Posts
from tagmill.spark.joins import join_by_post

FEW_STRINGS = 32  # so many are fetched sooner one by one
_REASONS = np.array(REASONS, object)


def encode_posts(encoder: Encoder, posts: Posts) -> pa.Table:
    """The columns that `label_posts` reads, but for the posts' ids and photos."""
    columns = encoder.encode(posts.tags, posts.spellings, posts.user_ids)
    if not isinstance(encoder.labeller.method, ByEvidence):
        subjects = pa.array(posts.subjects, pa.string()).fill_null("")
        columns["subjects"] = pa.ListArray.from_arrays(np.arange(len(subjects) + 1), subjects)
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def with_evidence(posts: pa.Table) -> pa.Table:
    """The posts that have a tag or a photo. As in the job, the others get no label."""
    has_any = list_sizes(posts["tag_ids"]) > 0
    if "vector" in posts.column_names:
        has_any |= posts["vector"].is_valid().to_numpy()
    return posts if has_any.all() else posts.filter(has_any)


def list_labels(encoder: Encoder, posts: Posts, with_unsure: bool) -> list[list[Label]]:
    """Each post's labels. Making a table of them would take one post longer than labelling it does."""
    encoded, labeller = encode_posts(encoder, posts), encoder.labeller
    if _is_revised(labeller, posts, encoded):
        post, table = _label_encoded(labeller, posts, encoded, with_unsure)
        columns = [table[name].to_numpy().tolist() for name in Label.__struct_fields__]
    else:
        rows = labeller.by_tags(encoded)
        is_kept, has_tags = w.is_kept(rows.reason), list_sizes(encoded["tag_ids"]) > 0
        shown = (has_tags[rows.post] & (is_kept | (rows.tag >= 0) | with_unsure)).nonzero()[0]
        post, catalogue = rows.post[shown], labeller.catalogue
        columns = [_strings(catalogue.tags, rows.tag[shown]), _strings(catalogue.names, rows.label[shown])]
        columns += [
            each.tolist() for each in (rows.score[shown], is_kept[shown], _REASONS[rows.reason[shown]])
        ]
    labels, ends = list(map(Label, *columns)), post.searchsorted(np.arange(len(encoded) + 1)).tolist()
    return [labels[start:end] for start, end in pairwise(ends)]


def _is_revised(labeller: Labeller, posts: Posts, encoded: pa.Table) -> bool:
    """Whether `label_posts` would do more to these posts than `by_tags`."""
    if posts.embeddings is not None or labeller.recalibration or len(labeller.catalogue.parents.ids):
        return True
    ruled = {tag for tag, _ in labeller.corrections.rules}
    return bool(
        ruled and not ruled.isdisjoint(_strings(labeller.catalogue.tags, list_values(encoded["tag_ids"])))
    )


def _strings(strings: pa.Array, ids: np.ndarray) -> list[str | None]:
    """None for -1."""
    if len(ids) <= FEW_STRINGS:
        return [strings[one].as_py() if one >= 0 else None for one in ids.tolist()]
    return strings.take(pa.array(ids, mask=ids < 0)).to_numpy(zero_copy_only=False).tolist()


def label_rows(encoder: Encoder, posts: Posts, with_unsure: bool) -> tuple[np.ndarray, pa.Table]:
    """The place of each row's post, and the rows. There may be POSTS_A_BATCH posts."""
    encoded = encode_posts(encoder, posts)
    return _label_encoded(encoder.labeller, posts, encoded, with_unsure)


def _label_encoded(
    labeller: Labeller, posts: Posts, encoded: pa.Table, with_unsure: bool
) -> tuple[np.ndarray, pa.Table]:
    encoded = encoded.append_column("post_id", pa.array(np.arange(len(encoded))).cast(pa.string()))
    if isinstance(labeller, PixelLabeller):
        encoded = _with_photos(encoded, posts, labeller.dimensions)
    if (rows := next(label_posts(with_evidence(encoded), labeller), None)) is None:
        return np.empty(0, np.int64), LABELS.arrow.empty_table()
    if not with_unsure:
        rows = rows.filter(pc.or_(rows["kept"], rows["tag"].is_valid()))
    post = rows["post_id"].cast(pa.int64()).to_numpy()
    if (post[1:] < post[:-1]).any():  # parents and rules add their rows at the end
        order = post.argsort(kind="stable")
        return post[order], rows.take(order)
    return post, rows


def _with_photos(encoded: pa.Table, posts: Posts, dimensions: int) -> pa.Table:
    """A post's place is no id, so no copies and no owner are made from it."""
    none = pa.nulls(len(encoded), pa.string())
    embeddings = pa.nulls(len(none), pa.list_(pa.float32())) if posts.embeddings is None else posts.embeddings
    given = embeddings.drop_null()
    if (list_sizes(given) != dimensions).any() or not (np.abs(list_values(given)) <= 1).all():
        raise InputError(f"An embedding must have {dimensions} numbers and a length of 1, as in `images`.")
    images = {"post_id": encoded["post_id"], "embedding": embeddings, "duplicate_group": none.fill_null("")}
    encoded = encoded.append_column("user_id", posts.user_ids.fill_null(""))
    return join_by_post(encoded, pack(pa.table(images | {"kind": none})))
