"""The `[events]` settings."""

from typing import Annotated

from msgspec import Meta, Struct

from tagmill.settings.kinds import Count, Positive, Share


class EventSettings(Struct, frozen=True):
    names: list[str]
    most: Positive
    most_posts: Positive
    top: Annotated[int, Meta(ge=1, le=100)]
    similarity: Share
    entity_texts: Count
    all_entity_texts: Count
    min_side: Count
    pages: str
    most_pages: Count
