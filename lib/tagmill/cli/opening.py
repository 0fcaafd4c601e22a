"""From a command's options to its settings and its lake."""

import tomllib
from argparse import Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from tagmill.errors import InputError
from tagmill.jobs import Job
from tagmill.lake.records import published, read_record
from tagmill.lake.store import Lake
from tagmill.settings import Settings, load_settings

if TYPE_CHECKING:
    from tagmill.text.reading import TagReader

# No default may undo these: the next export would hold photos that must not be shared.
KEPT_UNTIL_CHANGED = ("dataset.licences",)


def open_lake(arguments: Namespace, asked_for: Sequence[Job] = ()) -> tuple[Lake, Settings]:
    """The jobs `asked_for` start from the defaults. Others keep the settings that they last ran with."""
    changes: dict[str, Any] = {key: _as_value(text) for key, text in arguments.set}
    given = vars(arguments)  # an option that stands for a setting has the setting's name
    changes |= {name: value for name, value in given.items() if "." in name and value not in (None, [])}
    if given.get("column"):
        changes["ingest.columns"] = dict(arguments.column)
    lake = Lake(arguments.lake, load_settings(arguments.config, changes).spark)
    last = read_record(lake, "settings")
    kept = {name: value for name, value in last.items() if not any(job.uses(name) for job in asked_for)}
    kept |= {name: last[name] for name in KEPT_UNTIL_CHANGED if name in last}
    return lake, load_settings(arguments.config, changes, kept)


def open_published(arguments: Namespace) -> Lake:
    """The lake as readers see it, or saw it `--as-of` a time. `--since` adds the tables of an earlier one."""
    lake, when, since = open_lake(arguments)[0], vars(arguments).get("as_of"), vars(arguments).get("since")
    if when is None and since is None:
        return published(lake)
    from tagmill.lake.history import LakeWithPast, as_of

    return as_of(lake, when) if since is None else LakeWithPast(as_of(lake, when), as_of(lake, since))


def open_reader(arguments: Namespace) -> "TagReader":
    """A reader that knows the user's word lists, and no corpus."""
    from tagmill.tags.lists import read_word_lists
    from tagmill.text.lexicon import load_lexicon
    from tagmill.text.reading import TagReader

    return TagReader(load_lexicon(), read_word_lists(open_lake(arguments)[1].words))


def _as_value(text: str) -> Any:
    """Lists and tables are written as in TOML. The settings convert plain text to their own types."""
    try:
        return tomllib.loads(f"value = {text}")["value"] if text.startswith(("[", "{")) else text
    except tomllib.TOMLDecodeError:
        raise InputError(f'--set: write {text} as in TOML, such as [2, 3] or {{a = "b"}}.') from None
