"""The `[publish]` settings."""

from msgspec import Struct


class PublishSettings(Struct, frozen=True):
    pass
