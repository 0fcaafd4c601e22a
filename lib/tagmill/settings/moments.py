"""The `[moments]` settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from tagmill.settings.kinds import Count, Share

MomentMethod = Literal["default", "appearance", "time-place", "both"]


class MomentSettings(Struct, frozen=True):
    method: MomentMethod
    top: Annotated[int, Meta(ge=1, le=50)]
    max_blur: Share
    night_ends: Annotated[int, Meta(ge=0, le=12)]
    tracks: list[str]
    track_owner: str
    utc_offset: str
    page_days: Count
