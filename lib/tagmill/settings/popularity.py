"""The `[popularity]` settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct


class PopularitySettings(Struct, frozen=True):
    method: Literal["default", "svm"]
    sample: Annotated[int, Meta(ge=2_000)]
    svm_sample: Annotated[int, Meta(ge=100, le=20_000)]
    late_tags: list[str]
    seed: Annotated[int, Meta(ge=0, lt=2**32)]
