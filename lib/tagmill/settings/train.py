"""The `[train]` settings."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from tagmill.settings.kinds import Count, Positive, Share

Rate = Annotated[float, Meta(gt=0, le=1)]


class TrainSettings(Struct, frozen=True):
    depth: Literal[18, 34, 50, 101, 152]
    hub: str
    weights: str
    side: Annotated[int, Meta(ge=32, le=1024)]
    task: Literal["auto", "single", "multiple"]
    absent_weight: Share
    ranks: Count
    precision: Literal["auto", "float32", "bfloat16", "float16"]
    batch: Annotated[int, Meta(ge=1, le=4096)]
    head_epochs: Positive
    head_rate: Rate
    blocks: Count | Literal["auto", "all"]
    epochs: Positive
    rate: Rate
    patience: Positive
    seed: Count
