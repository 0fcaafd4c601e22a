"""The `[copies]` settings."""

from msgspec import Struct


class CopySettings(Struct, frozen=True):
    pass
