"""Open the index that is stored in LAKE/recommender."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from tagmill.algorithms.trees import Ranker
from tagmill.errors import InputError
from tagmill.lake.array_files import BUILD_NAME, NEWEST, POINTER, read_part
from tagmill.recommend.index import Counts, Examples, Histories, Index, Matrices, Names, Photos

FORMAT_VERSION = 1  # of the files, and of the signals that the ranker was trained on
FOLDER = "recommender"


def read_manifest(lake_root: Path, pointer: str = POINTER) -> dict[str, Any]:
    """The current build's name, and all that is stored of it besides its arrays."""
    path = lake_root / FOLDER / pointer
    try:
        manifest = json.loads(path.read_bytes())
        version, _ = int(manifest["format"]), BUILD_NAME.fullmatch(manifest["build"])[0]  # type: ignore[index]
    except (FileNotFoundError, NotADirectoryError):
        waits = (lake_root / FOLDER / NEWEST).exists()
        advice = "One waits for `tagmill publish`" if waits else "Build it with `tagmill recommender`"
        raise InputError(f"{lake_root} has no recommender. {advice}.") from None
    except (ValueError, KeyError, TypeError):
        raise _damaged(path) from None
    if version != FORMAT_VERSION:
        advice = "Upgrade tagmill" if version > FORMAT_VERSION else "Run `tagmill recommender` again"
        raise InputError(
            f"{path} has format version {version}, and this tagmill reads {FORMAT_VERSION}. {advice}."
        )
    return manifest


def read_build(lake_root: Path, pointer: str = POINTER) -> tuple[dict[str, Any], Index, Ranker]:
    manifest = read_manifest(lake_root, pointer)
    build = lake_root / FOLDER / manifest["build"]
    try:
        index = Index(
            read_part(build, Names),
            [(context, name) for context, name in manifest["classes"]],
            read_part(build, Counts),
            [read_part(build, Matrices, block) for block in range(manifest["blocks"])],
            read_part(build, Examples),
            read_part(build, Photos),
            [read_part(build, Histories, shard) for shard in manifest["shards"]],
        )
        # An index that was stored without the list has its tags read now.
        sensitive = manifest["sensitive"] if "sensitive" in manifest else _find_sensitive(index)
        index = replace(index, sensitive=sensitive)
        return manifest, _apply_withholding(index, manifest), read_part(build, Ranker)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        if read_manifest(lake_root, pointer)["build"] != manifest["build"]:  # replaced while being opened
            return read_build(lake_root, pointer)
        raise _damaged(lake_root / FOLDER / pointer) from None


def _find_sensitive(index: Index) -> list[int]:
    from tagmill.recommend.sensitive import find_sensitive  # slow to import

    return find_sensitive(index.names, index.counts)


def _apply_withholding(index: Index, manifest: dict[str, Any]) -> Index:
    if "lost_owners" not in manifest:
        return index
    counts, (tags, lost) = index.counts, np.array(manifest["lost_owners"], int).reshape(-1, 2).T
    enough = counts.owners[counts.is_shared].min(initial=np.iinfo(np.int32).max)
    tags, is_shared = tags[counts.owners[tags] - lost < enough], counts.is_shared.copy()
    is_shared[tags] = False
    return replace(
        index,
        counts=counts._replace(is_shared=is_shared),
        withheld_tags=set(tags.tolist()),
        withheld_owners=set(manifest["withheld_owners"]),
    )


def _damaged(pointer: Path) -> InputError:
    return InputError(f"The recommender is damaged. Delete {pointer.parent} and run `tagmill recommender`.")
