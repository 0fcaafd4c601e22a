"""How the settings are loaded. Defaults and reasons are in conf/tagmill.toml."""

import difflib
import tomllib
from collections.abc import Mapping
from importlib.resources import files
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from tagmill.errors import InputError
from tagmill.locations import is_local, locate
from tagmill.settings.annotate import AnnotateSettings
from tagmill.settings.copies import CopySettings
from tagmill.settings.crowd import CrowdSettings, VoteSettings
from tagmill.settings.dataset import DatasetSettings
from tagmill.settings.events import EventSettings
from tagmill.settings.fetch import FetchSettings
from tagmill.settings.images import ImageSettings
from tagmill.settings.main_job import (
    CooccurrenceSettings,
    HitsSettings,
    IngestSettings,
    LabelSettings,
    SparkSettings,
    StophashtagSettings,
    TopicSettings,
    WordSettings,
)
from tagmill.settings.moments import MomentSettings
from tagmill.settings.outside import OutsideSettings
from tagmill.settings.pixels import PixelSettings
from tagmill.settings.popularity import PopularitySettings
from tagmill.settings.publish import PublishSettings
from tagmill.settings.recommender import RecommenderSettings
from tagmill.settings.serve import ServeSettings
from tagmill.settings.train import TrainSettings

# Settings that name a file or folder. A job runs again when what is in one changes.
PATH_SETTINGS = (
    "words.stop",
    "words.keep",
    "words.compounds",
    "words.synonyms",
    "topics.reference",
    "ingest.files",
    "votes.files",
    "events.pages",
    "moments.tracks",
    "train.weights",
)


class Settings(Struct, frozen=True):
    spark: SparkSettings
    ingest: IngestSettings
    words: WordSettings
    cooccurrence: CooccurrenceSettings
    stophashtags: StophashtagSettings
    hits: HitsSettings
    topics: TopicSettings
    labels: LabelSettings
    votes: VoteSettings
    crowd: CrowdSettings
    images: ImageSettings
    fetch: FetchSettings
    copies: CopySettings
    pixels: PixelSettings
    dataset: DatasetSettings
    train: TrainSettings
    annotate: AnnotateSettings
    recommender: RecommenderSettings
    serve: ServeSettings
    outside: OutsideSettings
    events: EventSettings
    moments: MomentSettings
    popularity: PopularitySettings
    publish: PublishSettings


def load_settings(
    config: Path | None = None,
    changes: Mapping[str, Any] | None = None,
    kept: Mapping[str, Any] | None = None,
) -> Settings:
    """The defaults, then `kept`, then the file `config`, then `changes`. Keys are `section.key`."""
    values = _flatten(tomllib.loads((files("tagmill") / "conf/tagmill.toml").read_text("utf-8")))
    values |= {name: value for name, value in (kept or {}).items() if name in values}
    if config is not None:
        _apply(values, _read_config(config), config.parent, f"{config}: ")
    _apply(values, changes or {}, Path(), "")
    sections: dict[str, dict[str, Any]] = {}
    for name, value in values.items():
        section, key = name.split(".")
        sections.setdefault(section, {})[key] = value
    try:
        return msgspec.convert(sections, Settings, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"Bad setting: {str(error).replace('$.', '')}.") from None


def _read_config(config: Path) -> dict[str, Any]:
    try:
        return _flatten(tomllib.loads(config.read_text("utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"{config}: cannot read the settings: {error}.") from None


def _flatten(sections: dict[str, Any]) -> dict[str, Any]:
    flat = {name: value for name, value in sections.items() if not isinstance(value, dict)}
    for section in sections.keys() - flat.keys():
        flat |= {f"{section}.{key}": value for key, value in sections[section].items()}
    return flat


def _apply(values: dict[str, Any], changes: Mapping[str, Any], folder: Path, where: str) -> None:
    for name, value in changes.items():
        if name not in values:
            nearest = difflib.get_close_matches(name, values, n=1, cutoff=0)[0]
            raise InputError(f"{where}Unknown setting {name}. Did you mean {nearest}?")
        values[name] = _resolve(value, folder) if name in PATH_SETTINGS else value


def _resolve(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_resolve(item, folder) for item in value]
    if not value or not isinstance(value, str):
        return value
    return str((folder / locate(value)).absolute() if is_local(locate(value)) else locate(value))
