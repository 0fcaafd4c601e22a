"""The `[recommender]` settings."""

from msgspec import Struct


class RecommenderSettings(Struct, frozen=True):
    pass
