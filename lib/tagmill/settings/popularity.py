"""The `[popularity]` settings."""

from msgspec import Struct


class PopularitySettings(Struct, frozen=True):
    seed: int
