"""How a post leaves the stored labeller."""

from dataclasses import replace

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.algorithms.bags import Bags
from tagmill.algorithms.string_index import StringIndex
from tagmill.features.labels.labeller import ByEvidence
from tagmill.features.labels.pixels.scores import PixelLabeller
from tagmill.features.labels.spec import LABELLER_FOLDER
from tagmill.features.labels.stored.build import Build, read_build
from tagmill.features.labels.stored.manifest import NoLabeller, read_manifests, write_manifest
from tagmill.features.labels.stored.owners import OwnerUses, owner_tag_keys
from tagmill.features.labels.topic_baseline import ByTopics
from tagmill.lake.array_files import new_build, write_part
from tagmill.lake.leases import short_lock
from tagmill.pipeline.removal import Removal
from tagmill.spark.batches import hash_text

_LAST_ADDED_TAGS = """
    SELECT tag FROM added_tags SEMI JOIN removed USING (post_id)
    EXCEPT SELECT tag FROM added_tags ANTI JOIN removed USING (post_id)
    EXCEPT SELECT tag FROM vocabulary
"""
_OWNERS_TAGS = "SELECT DISTINCT user_id, unnest(tags) AS tag FROM leaving WHERE user_id NOT NULL"


def withdraw_posts(removal: Removal) -> None:
    """The stored labeller loses the tags that no other post has, the owner's habits in them, and the photo.

    Its vectors and weights are sums over many posts, and stay until the next fit.
    """
    if removal.is_final:  # `forget` fits it again
        return
    root, rewritten = removal.lake.root, dict[str, str]()
    with short_lock(removal.lake, "published"):
        for pointer, manifest in read_manifests(root):
            try:
                name = rewritten.get(manifest.build) or _write_without(removal, pointer)
            except NoLabeller:  # a damaged build answers nothing
                continue
            rewritten[manifest.build] = name
            write_manifest(root, msgspec.structs.replace(manifest, build=name), pointer)


def _write_without(removal: Removal, pointer: str) -> str:
    """Returns the name of the new build."""
    _, build, shards = read_build(removal.lake.root, pointer)
    folder = new_build(removal.lake.root / LABELLER_FOLDER)
    used = removal.db.sql(_OWNERS_TAGS).to_arrow_table()
    tag_ids = Bags.of_sizes(np.ones(len(used), int), build.tag_index.find(used["tag"].cast(pa.string())))
    keys = owner_tag_keys(used["user_id"].cast(pa.string()), tag_ids)
    for number, shard in enumerate(shards):
        stays = ~np.isin(shard.keys, keys)
        write_part(folder, OwnerUses(shard.keys[stays], shard.uses[stays]), number)
    build = _without_tags(build, pa.concat_arrays([removal.last_tags, removal.select(_LAST_ADDED_TAGS)]))
    if isinstance(build.labeller, PixelLabeller):  # a known photo is the one that its group is named after
        build = replace(build, labeller=build.labeller.without_photos(hash_text(removal.posts)))
    build.write(folder)
    return folder.name


def _without_tags(build: Build, tags: pa.Array) -> Build:
    """A tag's text is erased, and so is that of a label that nothing leads to any longer. No id changes."""
    labeller, catalogue = build.labeller, build.labeller.catalogue
    stays = ~np.asarray(pc.is_in(catalogue.tags, tags)) & np.asarray(pc.not_equal(catalogue.tags, ""))
    is_named = catalogue.is_class(np.arange(len(catalogue.names)))
    is_named[catalogue.of_tag.ids[stays[catalogue.of_tag.rows]]] = is_named[catalogue.implies.ids] = True
    method = labeller.method
    if isinstance(method, ByEvidence):
        is_named[method.suggester.labels] = True
    elif isinstance(method, ByTopics):
        is_word = np.zeros(len(method.topics.words) + 1, bool)
        is_word[method.word_of[is_named]] = True
        method = replace(
            method, topics=replace(method.topics, words=_erased(method.topics.words, is_word[:-1]))
        )
    if isinstance(labeller, PixelLabeller):
        is_named[labeller.targets] = True
    catalogue = replace(
        catalogue, tags=_erased(catalogue.tags, stays), names=_erased(catalogue.names, is_named)
    )
    return replace(
        build,
        labeller=replace(labeller, catalogue=catalogue, method=method),
        tag_index=StringIndex.of(catalogue.tags),
        lemma_index=StringIndex.of(catalogue.names, catalogue.first_class),
        corpus_words=replace(
            build.corpus_words, new_words=build.corpus_words.new_words - {*tags.to_pylist()}
        ),
    )


def _erased(strings: pa.Array, stays: np.ndarray) -> pa.Array:
    return pc.if_else(stays, strings, "")
