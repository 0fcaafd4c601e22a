"""From a command's options to its settings and its lake."""

import sys
import tomllib
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from tagmill.errors import InputError
from tagmill.lake.publications import published
from tagmill.lake.store import Lake
from tagmill.lake.stored_settings import read_remembered
from tagmill.settings import Settings, build_settings, given_values, setting_values
from tagmill.settings.remembered import describe_lost, settings_to_read, settings_to_run
from tagmill.settings.texts import TEXT_SETTINGS

if TYPE_CHECKING:
    from tagmill.text.reading import TagReader


def find_lake(arguments: Namespace) -> Lake:
    return Lake(arguments.lake, build_settings(_given(arguments)).spark)


def open_lake(arguments: Namespace, reread: bool = False) -> tuple[Lake, Settings]:
    """The lake, and its settings under the command's own. The lake remembers none of the command's."""
    lake = find_lake(arguments)
    config = settings_to_read(read_remembered(lake), _given(arguments), reread)
    values = setting_values(config)
    for name in TEXT_SETTINGS:
        if values[name] and name not in config.texts:
            print(f"Going on without a list. {describe_lost(name, values[name])}", file=sys.stderr)
    return lake, config


def open_to_run(arguments: Namespace) -> tuple[Lake, Settings]:
    """For a command that names jobs. Once they succeed, the lake remembers its settings."""
    lake = find_lake(arguments)
    config = settings_to_run(read_remembered(lake), _given(arguments), replacing=bool(arguments.config))
    return lake, replace(config, frame=vars(arguments).get("frame"))


def open_published(arguments: Namespace) -> Lake:
    """The lake as readers see it, or saw it `--as-of` a time. `--since` adds the tables of an earlier one."""
    lake, when, since = find_lake(arguments), vars(arguments).get("as_of"), vars(arguments).get("since")
    if when is None and since is None:
        return published(lake)
    from tagmill.lake.history import LakeWithPast, as_of

    return as_of(lake, when) if since is None else LakeWithPast(as_of(lake, when), as_of(lake, since))


def open_reader(arguments: Namespace) -> "TagReader":
    """A reader that knows the user's word lists, and no corpus."""
    from tagmill.text.lexicon import load_lexicon
    from tagmill.text.reading import TagReader
    from tagmill.text.user_lists import read_word_lists

    return TagReader(load_lexicon(), read_word_lists(open_lake(arguments, reread=True)[1]))


def _given(arguments: Namespace) -> dict[str, Any]:
    changes: dict[str, Any] = {key: _as_value(text) for key, text in arguments.set}
    options = vars(arguments)
    changes |= options.get("set_values", {})  # from `tagmill.run`, whose values need no parsing
    # An option that stands for a setting has the setting's name. It is None or [] where it was not given.
    changes |= {name: value for name, value in options.items() if "." in name and value not in (None, [])}
    if options.get("column"):
        changes["ingest.columns"] = dict(arguments.column)
    return given_values(arguments.config, changes)


def _as_value(text: str) -> Any:
    """Lists, tables and quoted text are as in TOML. The settings convert plain text to their own types."""
    is_quoted = len(text) > 1 and text[0] + text[-1] in ('""', "''")
    try:
        return tomllib.loads(f"value = {text}")["value"] if is_quoted or text.startswith(("[", "{")) else text
    except tomllib.TOMLDecodeError:
        raise InputError(f'--set: write {text} as in TOML, such as [2, 3] or {{a = "b"}}.') from None
