"""The `[outside]` settings."""

from msgspec import Struct


class OutsideSettings(Struct, frozen=True):
    pass
