"""The `[outside]` settings."""

from typing import Annotated

from msgspec import Meta, Struct

from tagmill.settings.kinds import Count, Positive


class OutsideSettings(Struct, frozen=True):
    model: Annotated[str, Meta(min_length=1)]
    messages: Annotated[int, Meta(ge=1, le=1_000_000)]
    entity_texts: Count
    suggestions: Positive
