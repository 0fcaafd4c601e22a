"""The `[dataset]` settings."""

from msgspec import Struct


class DatasetSettings(Struct, frozen=True):
    pass
