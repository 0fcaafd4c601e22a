"""The `[copies]` settings."""

from typing import Annotated

from msgspec import Meta, Struct

from tagmill.settings.kinds import Share


class CopySettings(Struct, frozen=True):
    neighbours: Annotated[int, Meta(ge=0, le=32)]
    hash_bits: Annotated[int, Meta(ge=0, le=24)]
    similarity: Share
    overlap: Share
    agreement: Share
    drawn_agreement: Share
