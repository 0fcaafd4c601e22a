"""The `[train]` settings."""

from msgspec import Struct


class TrainSettings(Struct, frozen=True):
    pass
