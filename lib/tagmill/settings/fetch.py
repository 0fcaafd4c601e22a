"""The `[fetch]` settings."""

from msgspec import Struct


class FetchSettings(Struct, frozen=True):
    pass
