"""How a post leaves the recommender's index."""

import json
from collections import Counter

from tagmill.errors import InputError
from tagmill.lake.array_files import NEWEST, POINTER
from tagmill.lake.leases import short_lock
from tagmill.locations import write_whole
from tagmill.pipeline.removal import Removal
from tagmill.recommend.index import digest
from tagmill.recommend.index_files import FOLDER, read_build

_TAGGED = """
    SELECT user_id, list_concat([], tags, (SELECT list(tag) FROM added_tags WHERE post_id = leaving.post_id))
    FROM leaving
"""


def withhold_posts(removal: Removal) -> None:
    """Until it is built again, the index suggests nothing that could reveal the posts.

    Their owners' histories stop counting, and so do their tags, except those that enough others use.
    """
    if removal.is_final:  # `forget` builds it again
        return
    with short_lock(removal.lake, "published"):
        for pointer in (NEWEST, POINTER):
            _withhold(removal, pointer)


def _withhold(removal: Removal, pointer: str) -> None:
    try:
        manifest, index, _ = read_build(removal.lake.root, pointer)
    except InputError:  # an index that is missing or damaged reveals nothing
        return
    owners, losses = set(index.withheld_owners), Counter[int](dict(manifest.get("lost_owners", [])))
    for owner, tags in removal.db.sql(_TAGGED).fetchall():
        owners.update([] if owner is None else [digest(owner)])
        losses.update(tag for tag in map(index.find, set(tags)) if tag is not None)
    manifest |= {"withheld_owners": sorted(owners), "lost_owners": sorted(losses.items())}
    write_whole(removal.lake.root / FOLDER / pointer, json.dumps(manifest).encode())
