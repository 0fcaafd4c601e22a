"""The `[images]` settings."""

from typing import Literal

from msgspec import Struct


class ImageSettings(Struct, frozen=True):
    analyse: Literal["auto", "always", "never"]
    model: str
    watch_files: bool
