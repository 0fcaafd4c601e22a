"""The jars that go with the installed Spark. Each set has been tested with its release."""

import hashlib
from collections.abc import Iterable
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from tagmill.artifacts import cache_folder, fetch_jar, find_java
from tagmill.errors import InputError


class Release(NamedTuple):
    delta: tuple[str, ...]
    graphframes: str  # the artifacts' ending; their version is the Python package's
    connectors: dict[str, tuple[str, ...]]  # by store, for the Hadoop that this Spark ships. It has HDFS's


RELEASES = {
    "3.5": Release(
        ("io.delta:delta-spark_2.12:3.3.3", "io.delta:delta-storage:3.3.3"),
        "spark3_2.12",
        {
            "s3": (
                "org.apache.hadoop:hadoop-aws:3.3.4",
                # The parts of AWS's bundle that S3A loads: 5 MB of 280.
                *(
                    f"com.amazonaws:aws-java-sdk-{part}:1.12.262"
                    for part in ("core", "s3", "sts", "dynamodb")
                ),
            ),
            "gcs": ("com.google.cloud.bigdataoss:gcs-connector:hadoop3-2.2.28:shaded",),
            "azure": ("org.apache.hadoop:hadoop-azure:3.3.4",),
        },
    ),
    "4.2": Release(
        (
            "io.delta:delta-spark_4.2_2.13:4.4.1",
            "io.delta:delta-storage:4.4.1",
            "io.delta:delta-kernel-api:4.4.1",
            "io.delta:delta-kernel-defaults:4.4.1",
            "io.delta:delta-kernel-unitycatalog:4.4.1",
            "io.unitycatalog:unitycatalog-client:0.6.0",
        ),
        "spark4_2.13",
        {
            "s3": (
                "org.apache.hadoop:hadoop-aws:3.5.0",
                "software.amazon.awssdk:bundle:2.35.4",
                "software.amazon.s3.analyticsaccelerator:analyticsaccelerator-s3:1.3.1",
            ),
            "gcs": ("com.google.cloud.bigdataoss:gcs-connector:hadoop3-2.2.28:shaded",),
            "azure": ("org.apache.hadoop:hadoop-azure:3.5.0",),
        },
    ),
}


def spark_jars(stores: Iterable[str] = ()) -> list[Path]:
    """Delta and GraphFrames and, for Spark's own readers to reach these stores, Hadoop's connectors."""
    spark = version("pyspark")
    if not (release := RELEASES.get(".".join(spark.split(".")[:2]))):
        raise InputError(f"tagmill runs on Spark {' and '.join(RELEASES)}, and this is Spark {spark}.")
    graphframes = [
        f"io.graphframes:{name}-{release.graphframes}:{version('graphframes-py')}"
        for name in ("graphframes", "graphframes-graphx")
    ]
    connectors = [jar for store in sorted(stores) for jar in release.connectors.get(store, ())]
    return [fetch_jar(jar) for jar in (*release.delta, *graphframes, *connectors)]


def class_archive() -> Path:
    """Where `tagmill prepare` saves the jars' classes, parsed. Java maps them in place of loading them.

    An archive fits only the Java and the files that it was made from, so it is named after them.
    """
    spark = Path(str(files("pyspark")), "jars")
    state = [
        (str(path.resolve()), path.stat().st_mtime) for path in (Path(find_java()), spark, *spark_jars())
    ]
    environment, release = (hashlib.sha256(str(part).encode()).hexdigest()[:12] for part in (spark, state))
    return cache_folder() / f"classes-{environment}-{release}.jsa"
