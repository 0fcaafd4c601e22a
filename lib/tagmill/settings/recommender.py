"""The `[recommender]` settings."""

from typing import Annotated

from msgspec import Meta, Struct

from tagmill.settings.kinds import Count, Positive


class RecommenderSettings(Struct, frozen=True):
    min_owners: Positive
    tags: Positive
    neighbours: Annotated[int, Meta(ge=1, le=10_000)]
    class_neighbours: Annotated[int, Meta(ge=1, le=10_000)]
    class_min_posts: Positive
    similar_posts: Positive
    history: Positive
    queries: Count
