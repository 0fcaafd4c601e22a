"""The `[serve]` settings."""

from msgspec import Struct


class ServeSettings(Struct, frozen=True):
    pass
