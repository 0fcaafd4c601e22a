"""The Spark session: embedded, on loopback and sized to the machine, unless spark-submit made it."""

from __future__ import annotations

import os
import sys
from collections.abc import Collection
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil

from tagmill.artifacts import find_java
from tagmill.spark.jars import class_archive, spark_jars
from tagmill.spark.scheduling import set_parallelism
from tagmill.spec.settings import SparkSettings
from tagmill.stores import hadoop_options

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

DELTA = {
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}
ON_ANY_MASTER = DELTA | {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    "spark.sql.execution.arrow.maxRecordsPerBatch": "65536",
    # Its small first level overflows on a vocabulary, and then only adds a look-up to every row.
    "spark.sql.codegen.aggregate.map.twolevel.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.driver.maxResultSize": "0",  # results are bounded by the vocabulary, not by the posts
    # A task has one core, and the libraries in it would each start a thread for every core.
    "spark.executorEnv.OMP_NUM_THREADS": "1",
    "spark.executorEnv.OPENBLAS_NUM_THREADS": "1",
    # Arrow's own allocator keeps hundreds of freed megabytes in a worker, which is a forked process.
    "spark.executorEnv.ARROW_DEFAULT_MEMORY_POOL": "system",
}


def is_one_machine(spark: SparkSession) -> bool:
    return str(spark.sparkContext.master).partition("[")[0] == "local"


def smallest_heap(spark: SparkSession) -> int:
    """The bytes that the driver's heap and every executor's may grow to."""
    context: Any = spark.sparkContext
    driver = context._jvm.Runtime.getRuntime().maxMemory()
    return int(driver if is_one_machine(spark) else min(driver, context._jsc.sc().executorMemory() << 20))


def is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def start_spark(settings: SparkSettings, stores: Collection[str] = ()) -> SparkSession:
    from pyspark import SparkConf, SparkContext
    from pyspark.sql import SparkSession

    if is_submitted():  # what spark-submit was given stands
        SparkContext._ensure_initialized()  # without Java, SparkConf knows nothing of that
        options = {name: SparkConf().get(name, value) for name, value in ON_ANY_MASTER.items()}
    else:
        options = ON_ANY_MASTER | embedded_options(settings, stores)
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        os.environ["PYSPARK_PYTHON"] = sys.executable
    is_new = SparkContext._active_spark_context is None  # a program's own Spark stays as it made it
    spark = SparkSession.builder.appName("tagmill").config(map=dict(options)).getOrCreate()
    if is_new and not is_one_machine(spark):
        set_parallelism(spark)
    return spark


def embedded_options(settings: SparkSettings, stores: Collection[str] = ()) -> dict[str, str]:
    """Spark's options for running on this machine alone."""
    find_java()
    cores = settings.cores or (
        len(os.sched_getaffinity(0)) if sys.platform == "linux" else psutil.cpu_count()
    )
    heap_mb = settings.heap_mb or max(1024, psutil.virtual_memory().total >> 22)
    first_mb = min(heap_mb, 256 + 256 * cores)
    logging = Path(str(files("tagmill") / "conf/log4j2.properties")).as_uri()
    # The JVM mostly plans and schedules. Its optimising compiler costs more than it ever saves on that.
    java = "-XX:+UseParallelGC -XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=240m"
    # Growing either one costs a full collection. The heap fills with garbage, so it grows only if it must.
    java += f" -Xms{first_mb}m -XX:MaxNewSize={first_mb // 2}m -XX:GCTimeRatio=9 -XX:MetaspaceSize=256m"
    if not stores and (archive := class_archive()).exists():  # the connectors' jars are not in it
        java += f' "-XX:SharedArchiveFile={archive}" -Xlog:cds*=off'  # Java's log is standard output
    return hadoop_options(stores) | {
        "spark.master": f"local[{cores}]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": f"{heap_mb}m",
        "spark.driver.extraClassPath": os.pathsep.join(map(str, spark_jars(stores))),
        "spark.driver.extraJavaOptions": f"{java} -Dlog4j2.configurationFile={logging}",
        "spark.python.daemon.module": "tagmill.spark.daemon",
        # It is the one difference between SQL's Python workers and the others, and would start a second set.
        "spark.sql.execution.pyspark.udf.simplifiedTraceback.enabled": "false",
        "spark.sql.shuffle.partitions": str(cores),
        "spark.databricks.delta.snapshotPartitions": str(cores),
        "spark.ui.enabled": "false",
    }
