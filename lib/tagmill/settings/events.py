"""The `[events]` settings."""

from msgspec import Struct


class EventSettings(Struct, frozen=True):
    pass
