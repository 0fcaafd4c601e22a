"""Votes stay in threads far longer than posts do: at ten million, Spark doubles the processor time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from tagmill.sources.spread import Spread, spread

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

SPARK_BALLOTS = 20_000_000


def spreading(ballots: int, spark: Callable[[], SparkSession]) -> Callable[[Sequence[Any]], Spread]:
    """How to make a partition of each of some items, for work on about this many ballots."""
    return lambda items: spread(items, spark() if ballots > SPARK_BALLOTS else None)
