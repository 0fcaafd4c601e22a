"""The `[publish]` settings."""

from typing import Annotated

from msgspec import Meta, Struct

from tagmill.settings.kinds import Count, Share


class PublishSettings(Struct, frozen=True):
    min_posts: Count
    max_rejected: Share
    catalog: Annotated[str, Meta(pattern=r"\A\w*\Z")]
