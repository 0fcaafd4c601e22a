"""The `[annotate]` settings."""

from msgspec import Struct


class AnnotateSettings(Struct, frozen=True):
    pass
