"""The `[images]` settings."""

from msgspec import Struct


class ImageSettings(Struct, frozen=True):
    pass
