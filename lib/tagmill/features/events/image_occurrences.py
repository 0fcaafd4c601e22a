"""Where images occur: a row for each event, post and image, the post's own or a linked page's."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.single_pass import single_pass_groups
from tagmill.features.events.joins import join_batches
from tagmill.features.events.links import find_links
from tagmill.features.events.pages import BANNERS
from tagmill.features.events.spec import PAGE_IMAGES
from tagmill.features.images.spec import IMAGES
from tagmill.lake.store import Lake
from tagmill.settings import Settings
from tagmill.spark.batches import Batches, cogroup, repartition
from tagmill.spark.joins import by_text

OCCURRENCES = pa.schema(
    {
        "event": pa.string(),
        "post_id": pa.string(),
        "owner": pa.int64(),
        "page": pa.string(),
        "image": pa.string(),
        "duplicate_group": pa.string(),
        "usable": pa.bool_(),  # a photo, of a size to show
        "is_photo": pa.bool_(),
        "sharpness": pa.float32(),
    }
)
_POSTED = ["event", "post_id", "owner"]
_COMPARED = ["content", "width", "height", "phash", "mirrored_phash", "sharpness", "kind"]
_COMPARED += ["embedding", "thumbnail"]


@dataclass(frozen=True)
class Photos:
    """The posts' own images and those of the linked pages."""

    lake: Lake
    config: Settings

    def occurrences(self, posts: Batches, parts: int) -> Batches:
        """OCCURRENCES, after `add_group_counts`. `posts` has a row for each post and event."""
        found = self._in_posts(posts, parts) if self.lake.rows(IMAGES) else posts.context.emptyRDD()
        if self.lake.rows(PAGE_IMAGES):
            found = found.union(self._on_pages(posts, parts))
        if self._by_hash or self.lake.rows(PAGE_IMAGES):
            names = _hash_groups(found) if self._by_hash else self._joint_groups()
            found = cogroup(found, names, by_text("duplicate_group"), parts).map(_rename_groups)
        return repartition(found, by_text("duplicate_group"), parts).map(add_group_counts)

    def embeddings(self) -> Batches:
        """Each image's `key`, as `key_of` gives it, and its `embedding`."""

        def keyed(rows: pa.Table) -> pa.Table:
            keys = pc.binary_join_element_wise(rows["page"], rows["image"], " ")
            return pa.table({"key": keys, "embedding": rows["embedding"]})

        own = self.lake.scan(IMAGES, ["post_id", "embedding"])
        own = own.map(lambda rows: rows.rename_columns(["key", "embedding"]))
        return own.union(self._accepted(["page", "image", "embedding"]).map(keyed))

    @property
    def _by_hash(self) -> bool:
        return self.config.events.grouping == "hash"

    def _in_posts(self, posts: Batches, parts: int) -> Batches:
        readable = self._readable(["post_id", "width", "height", "kind", "sharpness", "phash"])
        if self._by_hash:
            readable = readable.map(
                lambda rows: rows.drop_columns("duplicate_group").append_column(
                    "duplicate_group", _hashes(rows)
                )
            )
        shown = join_batches(posts.map(lambda rows: rows.select(_POSTED)), readable, "post_id", parts)
        return shown.map(partial(_own, self.config.events.min_side))

    def _on_pages(self, posts: Batches, parts: int) -> Batches:
        links = posts.map(partial(find_links, columns=_POSTED))
        shown = join_batches(
            links, self._accepted(["page", "image", "content", "phash", "kind", "sharpness"]), "page", parts
        )
        group = _hashes if self._by_hash else _files
        return shown.map(lambda rows: _occurrences(rows.append_column("duplicate_group", group(rows)), True))

    def _joint_groups(self) -> Batches:
        """Each `duplicate_group`'s `new` name, once the pages' images are grouped with the posts' too."""
        from tagmill.vision.copies.groups import group_copies

        linked = self._accepted(_COMPARED).map(lambda rows: rows.add_column(0, "post_id", _files(rows)))
        # With every copy, since a page's edit of a photo can be far from the group's best and near another.
        own = self._readable(["post_id", *_COMPARED]).map(lambda rows: rows.drop_columns("duplicate_group"))
        count = self.lake.rows(IMAGES) + self.lake.rows(PAGE_IMAGES)
        groups = group_copies(linked.union(own), count, self.config.copies)
        return groups.map(
            lambda rows: pa.table({"duplicate_group": rows["post_id"], "new": rows["duplicate_group"]})
        )

    def _readable(self, columns: list[str]) -> Batches:
        images = self.lake.scan(IMAGES, [*columns, "duplicate_group"])
        return images.map(lambda rows: rows.filter(rows["duplicate_group"].is_valid()))

    def _accepted(self, columns: list[str]) -> Batches:
        """The pages' accepted images. One model's embeddings cannot be compared with another's."""
        model = self.config.images.model

        def accepted(rows: pa.Table) -> pa.Table:
            rows = rows.filter(rows["reason"].is_null())
            if "embedding" in columns:
                embeddings = pc.if_else(pc.equal(rows["model"], model), rows["embedding"], None)
                rows = rows.drop_columns("embedding").append_column("embedding", embeddings)
            return rows.select(columns)

        return self.lake.scan(PAGE_IMAGES, [*columns, "reason", "model"]).map(accepted)


def key_of(image: dict[str, str]) -> str:
    return f"{image['page']} {image['image']}" if image["page"] else image["post_id"]


def add_group_counts(occurrences: pa.Table) -> pa.Table:
    """Add each image's `events`, its `all_posts` in them, and whether most of its copies are `photos`."""
    groups = occurrences.group_by("duplicate_group", use_threads=False).aggregate(
        [("event", "count_distinct"), ("post_id", "count_distinct"), ("is_photo", "mean")]
    )
    groups = groups.take(pc.index_in(occurrences["duplicate_group"], groups["duplicate_group"]))
    return (
        occurrences.append_column("events", groups["event_count_distinct"])
        .append_column("all_posts", groups["post_id_count_distinct"])
        .append_column("photos", pc.greater_equal(groups["is_photo_mean"], 0.5))
    )


def _files(page_images: pa.Table) -> pa.ChunkedArray:
    """The first `duplicate_group` of a page's image, before near-copies are sought: its content's hash."""
    return pc.binary_join_element_wise("page", page_images["content"], ":")


def _hashes(images: pa.Table) -> pa.ChunkedArray:
    """The first `duplicate_group` of an image that is grouped by its perceptual hash."""
    return images["phash"].cast(pa.string())


def _hash_groups(occurrences: Batches) -> Batches:
    """Each hash's `new` name. One task takes the hashes of all events, in order of their first post's id."""

    def first_posts(rows: pa.Table) -> pa.Table:
        firsts = rows.group_by("duplicate_group", use_threads=False).aggregate([("post_id", "min")])
        return pa.table({"duplicate_group": firsts["duplicate_group"], "post_id": firsts["post_id_min"]})

    def group(rows: pa.Table) -> pa.Table:
        rows = first_posts(rows).sort_by([("post_id", "ascending"), ("duplicate_group", "ascending")])
        hashes = rows["duplicate_group"]
        firsts = single_pass_groups(hashes.cast(pa.int64()).to_numpy())
        return pa.table({"duplicate_group": hashes, "new": hashes.take(firsts)})

    return repartition(occurrences.map(first_posts), by_text("duplicate_group"), 1).map(group)


def _rename_groups(pair: tuple[pa.Table, pa.Table | None]) -> pa.Table:
    rows, names = pair
    if names is None:
        return rows
    new = names["new"].take(pc.index_in(rows["duplicate_group"], names["duplicate_group"]))
    place = OCCURRENCES.get_field_index("duplicate_group")
    return rows.set_column(place, "duplicate_group", pc.coalesce(new, rows["duplicate_group"]))


def _own(min_side: int, rows: pa.Table) -> pa.Table:
    # Sites and data sets shrink photos to a box, so here it is the longer side that must be long enough.
    width, height = (rows[side].to_numpy().astype(np.int64) for side in ("width", "height"))
    is_advert = np.isin(width << 32 | height, [wide << 32 | high for wide, high in BANNERS])
    for name in ("page", "image"):
        rows = rows.append_column(name, pa.nulls(len(rows), pa.string()))
    return _occurrences(rows, (np.maximum(width, height) >= min_side) & ~is_advert)


def _occurrences(rows: pa.Table, fits: np.ndarray | bool) -> pa.Table:
    kinds = rows["kind"].fill_null("photo")  # without a model, none has a kind
    is_photo = pc.equal(kinds, "photo").to_numpy()
    rows = rows.append_column("is_photo", [is_photo]).append_column("usable", [is_photo & fits])
    return rows.select(OCCURRENCES.names).cast(OCCURRENCES)
