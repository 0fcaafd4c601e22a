"""The `[pixels]` settings."""

from typing import Annotated

from msgspec import Meta, Struct


class PixelSettings(Struct, frozen=True):
    use: bool
    labels: Annotated[int, Meta(ge=1, le=2_000)]
    prompt: Annotated[str, Meta(pattern=r"\{\}")]
    known_photos: Annotated[int, Meta(ge=100, le=100_000)]
