"""The `[images]` settings."""

from typing import Literal

from msgspec import Struct

from tagmill.settings.kinds import Share


class ImageSettings(Struct, frozen=True):
    analyse: Literal["auto", "always", "never"]
    model: str
    watch_files: bool
    most_missing: Share
