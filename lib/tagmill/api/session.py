"""A Spark session for the API: tagmill's own, or what yours needs."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tagmill.settings import load_settings
from tagmill.spark import session
from tagmill.spark.jars import spark_jars
from tagmill.stores import hadoop_options

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def start_spark(s3: bool = False, gcs: bool = False, azure: bool = False) -> SparkSession:
    """The session that the commands use: on this machine and sized to it, unless spark-submit made it."""
    return session.start_spark(load_settings().spark, _chosen(s3=s3, gcs=gcs, azure=azure))


def spark_properties(s3: bool = False, gcs: bool = False, azure: bool = False) -> dict[str, str]:
    """What a session of your own needs for HITS, the catalog and a lake's tables in the chosen stores."""
    stores = _chosen(s3=s3, gcs=gcs, azure=azure)
    return session.DELTA | {"spark.jars": ",".join(map(str, spark_jars(stores)))} | hadoop_options(stores)


def _chosen(**stores: bool) -> list[str]:
    return [name for name, is_wanted in stores.items() if is_wanted]
