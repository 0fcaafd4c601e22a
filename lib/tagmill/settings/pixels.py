"""The `[pixels]` settings."""

from msgspec import Struct


class PixelSettings(Struct, frozen=True):
    pass
