"""How the settings are loaded. Defaults and reasons are in conf/tagmill.toml."""

import difflib
import tomllib
from collections.abc import Container, Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import msgspec
from msgspec import Struct
from msgspec.structs import asdict, replace

from tagmill.errors import InputError
from tagmill.locations import is_local, locate
from tagmill.settings.texts import TEXT_SETTINGS, Texts, require_texts
from tagmill.spec.registry import FEATURES, SECTIONS

# Settings that name a file or folder. A job runs again when what is in one changes.
PATH_SETTINGS = (*TEXT_SETTINGS, *(name for feature in FEATURES for name in feature.paths))

# Sections and settings that hold for one command. A lake remembers all the others.
NOT_REMEMBERED = ("spark", "fetch", "publish", *(name for feature in FEATURES for name in feature.one_off))


class Key(NamedTuple):
    name: str
    input: str | None = None  # for an option of ingest, the digest of the path that it was given for


class Stored(NamedTuple):
    value: Any
    texts: Texts | None = None


class InputFrame(NamedTuple):
    """Posts that a program gives in place of files."""

    rows: Any
    path: Path  # stands for its file: messages name it, and image paths start from its folder


class Settings(Struct, frozen=True, kw_only=True):
    """Each section is an attribute, of the type that its feature declares."""

    # Not sections: the contents of the files that TEXT_SETTINGS name,
    texts: dict[str, Texts] = {}
    # and what the lake is to remember once the jobs have succeeded. None resets a setting.
    to_remember: dict[Key, Stored | None] = {}
    frame: InputFrame | None = None

    @property
    def has_input(self) -> bool:
        return bool(self.ingest.files) or self.frame is not None

    if TYPE_CHECKING:

        def __getattr__(self, section: str) -> Any: ...


AllSettings = msgspec.defstruct(
    "AllSettings", list(SECTIONS.items()), bases=(Settings,), module=__name__, kw_only=True, frozen=True
)


def load_settings(config: Path | None = None, changes: Mapping[str, Any] | None = None) -> Settings:
    """The defaults, then the file `config`, then `changes`. Keys are `section.key`."""
    settings = build_settings(given_values(config, changes))
    values = setting_values(settings)
    texts = {name: require_texts(name, values[name]) for name in TEXT_SETTINGS if values[name]}
    return replace(settings, texts=texts)


def given_values(config: Path | None, changes: Mapping[str, Any] | None) -> dict[str, Any]:
    """The settings that the file and the changes name, with paths made absolute."""
    from_file = _checked(_read_config(config), config.parent, f"{config}: ") if config else {}
    return from_file | _checked(changes or {}, Path(), "")


def build_settings(values: Mapping[str, Any]) -> Settings:
    """The defaults with these values in their place. No file that they name is read."""
    sections: dict[str, dict[str, Any]] = {}
    for name, value in {**default_values(), **values}.items():
        section, key = name.split(".")
        sections.setdefault(section, {})[key] = value
    try:
        return cast(Settings, msgspec.convert(sections, AllSettings, strict=False))
    except msgspec.ValidationError as error:
        raise InputError(f"Bad setting: {str(error).replace('$.', '')}.") from None


def setting_values(settings: Settings) -> dict[str, Any]:
    """Every setting by its name, as a JSON value."""
    sections = {name: part for name, part in asdict(settings).items() if isinstance(part, Struct)}
    return _flatten(msgspec.to_builtins(sections))


@cache
def default_values() -> Mapping[str, Any]:
    return _flatten(tomllib.loads((files("tagmill") / "conf/tagmill.toml").read_text("utf-8")))


def is_among(name: str, names: Container[str]) -> bool:
    """Whether `names` holds the setting, or its section."""
    return name in names or name.partition(".")[0] in names


def unknown_setting(name: str) -> str:
    nearest = difflib.get_close_matches(name, default_values(), n=1, cutoff=0)[0]
    return f"Unknown setting {name}. Did you mean {nearest}?"


def _read_config(config: Path) -> dict[str, Any]:
    try:
        return _flatten(tomllib.loads(config.read_text("utf-8-sig")))
    except (OSError, ValueError) as error:
        raise InputError(f"{config}: cannot read the settings: {error}.") from None


def _flatten(sections: dict[str, Any]) -> dict[str, Any]:
    flat = {name: value for name, value in sections.items() if not isinstance(value, dict)}
    for section in [name for name in sections if name not in flat]:
        flat |= {f"{section}.{key}": value for key, value in sections[section].items()}
    return flat


def _checked(changes: Mapping[str, Any], folder: Path, where: str) -> dict[str, Any]:
    for name in changes:
        if name not in default_values():
            raise InputError(where + unknown_setting(name))
    return {
        name: _resolve(value, folder) if name in PATH_SETTINGS else value for name, value in changes.items()
    }


def _resolve(value: Any, folder: Path) -> Any:
    if isinstance(value, list):
        return [_resolve(item, folder) for item in value]
    if not value or not isinstance(value, str):
        return value
    return str((folder / locate(value)).absolute() if is_local(locate(value)) else locate(value))
