"""The `[annotate]` settings."""

from msgspec import Struct

from tagmill.settings.kinds import Count, Positive


class AnnotateSettings(Struct, frozen=True):
    version: Count
    top: Positive
