"""The labeller's manifest, which names its build and holds the rules. Reading it loads no array."""

from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import msgspec

from tagmill.errors import InputError
from tagmill.features.labels.spec import LABELLER_FOLDER
from tagmill.lake.array_files import BUILD_NAME, NEWEST, POINTER, switch_to

FORMAT_VERSION = 1  # raise it when an array changes its meaning; a changed field is noticed without
_REFIT = "Run `tagmill run`, with no files and without --no-refit"


class NoLabeller(InputError):
    """The lake has none that this version can use, and a refit would store one."""


class Rule(msgspec.Struct, frozen=True):
    tag: str
    label: str
    kept: bool


class Manifest(msgspec.Struct, frozen=True):
    format: int
    build: str
    fitted_at: datetime
    posts: int  # in the lake at the fit
    single_share: float  # of the tags' uses, those of a tag that was used once
    recipe: str  # a digest of the settings, lists and classes
    image_model: str  # empty where photos are no evidence
    owner_shards: int
    rules: list[Rule]


def write_manifest(lake_root: Path, manifest: Manifest, pointer: str) -> None:
    """Builds that no manifest names any longer are deleted."""
    build = lake_root / LABELLER_FOLDER / manifest.build
    switch_to(build, manifest.format, msgspec.to_builtins(manifest), pointer)


def read_manifest(lake_root: Path, pointer: str = POINTER) -> Manifest:
    path = lake_root / LABELLER_FOLDER / pointer
    try:
        fields = msgspec.json.decode(path.read_bytes(), type=dict)
        if fields["format"] > FORMAT_VERSION:
            raise NoLabeller(f"{path} was stored by a later tagmill. Upgrade this one.")
        manifest = msgspec.convert(fields, Manifest)
    except (FileNotFoundError, NotADirectoryError):
        if (path.parent / NEWEST).exists():
            raise NoLabeller(f"The labeller of {lake_root} waits for `tagmill publish`.") from None
        advice = (
            f"{_REFIT}, to fit one" if (lake_root / "posts").exists() else "Run `tagmill run FILES` first"
        )
        raise NoLabeller(f"{lake_root} has no labeller. {advice}.") from None
    except (ValueError, KeyError, TypeError, msgspec.MsgspecError):
        raise unreadable(lake_root) from None
    if manifest.format != FORMAT_VERSION or not BUILD_NAME.fullmatch(manifest.build):
        raise unreadable(lake_root)
    return manifest


def read_manifests(lake_root: Path) -> Iterator[tuple[str, Manifest]]:
    """The newest and the published one, each with its pointer, as far as they can be read."""
    for pointer in (NEWEST, POINTER):
        try:
            manifest = read_manifest(lake_root, pointer)
        except NoLabeller:
            continue
        yield pointer, manifest


def unreadable(lake_root: Path) -> NoLabeller:
    folder = lake_root / LABELLER_FOLDER
    return NoLabeller(f"{folder} is damaged, or from another version of tagmill. Delete it. {_REFIT}.")
