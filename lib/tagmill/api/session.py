"""A Spark session for the API: tagmill's own, or what yours needs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tagmill.artifacts import fetch_jar
from tagmill.lake import session
from tagmill.settings import load_settings

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def start_spark() -> SparkSession:
    """The session that the commands use: on this machine and sized to it, unless spark-submit made it."""
    return session.start_spark(load_settings().spark)


def spark_properties() -> dict[str, str]:
    """What a session of your own needs for HITS and the catalog: the jars, and Delta's extensions."""
    return session.DELTA | {"spark.jars": ",".join(str(fetch_jar(jar)) for jar in session.JARS)}
