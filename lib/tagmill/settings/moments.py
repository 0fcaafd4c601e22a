"""The `[moments]` settings."""

from msgspec import Struct


class MomentSettings(Struct, frozen=True):
    seed: int
