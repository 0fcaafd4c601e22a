"""How many tasks a cluster will run at once, and stages that must not be speculated.

Executors arrive after the driver has started, and under dynamic allocation only once tasks wait for them.
So a cluster's size is read from its settings, and not from the executors that are there.
"""

from __future__ import annotations

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

CHECKPOINT_FOLDER = "spark.checkpoint.dir"  # the setting that GraphFrames reads
MOST_DYNAMIC_TASKS = 200  # dynamic allocation often has no limit, or one that the cluster cannot reach
_SPECULATION = ("spark.speculation", "spark.speculation.task.duration.threshold")


def is_dynamic(conf: Mapping[str, str]) -> bool:
    return conf.get("spark.dynamicAllocation.enabled", "").lower() == "true"


def most_slots(conf: Mapping[str, str]) -> float:
    """The most tasks that these settings let run at once; infinite where they set no limit."""

    def number(name: str, default: float) -> float:
        return float(conf.get(f"spark.{name}", default))

    is_standalone = not conf["spark.master"].startswith(("yarn", "k8s://"))
    executors = math.inf if is_standalone else number("executor.instances", 2)
    if is_dynamic(conf):
        executors = number("dynamicAllocation.maxExecutors", math.inf)
    all_cores = number("cores.max", math.inf) if is_standalone else math.inf
    if is_standalone and "spark.executor.cores" not in conf:  # an executor takes all of its worker's cores
        return all_cores if math.isinf(all_cores) else all_cores // number("task.cpus", 1)
    cores = number("executor.cores", 1)
    slots = cores // number("task.cpus", 1)
    if gpus := number("task.resource.gpu.amount", 0):
        slots = min(slots, int(number("executor.resource.gpu.amount", 0) / gpus))
    return slots * (executors if math.isinf(all_cores) else min(executors, all_cores // cores))


def expected_slots(conf: Mapping[str, str]) -> float:
    """Infinite only for a standalone cluster that gives a job all the workers that it has."""
    return min(most_slots(conf), MOST_DYNAMIC_TASKS if is_dynamic(conf) else math.inf)


def set_parallelism(session: SparkSession) -> None:
    """Size a new cluster's stages for the executors that are still to come, unless its settings size them."""
    spark = session.sparkContext
    conf = dict(spark.getConf().getAll())
    if math.isinf(slots := float(conf.get("spark.default.parallelism") or expected_slots(conf))):
        spark.parallelize([0], 1).count()  # they all start together, and register long before a task ends
    else:
        spark._conf.set("spark.default.parallelism", str(max(1, int(slots))))
    if "spark.sql.shuffle.partitions" not in conf:  # GraphFrames would run 200 tasks in each of its stages
        session.conf.set("spark.sql.shuffle.partitions", str(spark.defaultParallelism))


def count_slots(spark: SparkContext) -> int:
    """The tasks that can run at once on the executors that are there now."""
    scala = spark._jsc.sc()
    return int(scala.maxNumConcurrentTasks(scala.resourceProfileManager().defaultResourceProfile()))


def wait_for_slots(spark: SparkContext, wanted: int, patience: float) -> int:
    """Wait for `wanted` slots, or until none has come for `patience` seconds. Returns how many there are."""
    if (slots := count_slots(spark)) >= wanted:
        return slots
    # Waiting tasks are what makes dynamic allocation ask for executors, and keep them.
    with without_speculation(spark):
        waiting = spark.parallelize([86_400] * wanted, wanted).map(time.sleep)._jrdd.countAsync()
        last_change = time.monotonic()
        try:
            while slots < wanted and (not slots or time.monotonic() < last_change + patience):
                time.sleep(0.2)
                if waiting.isDone():
                    waiting.get()  # raises why its tasks cannot run
                if (now := count_slots(spark)) != slots:
                    slots, last_change = now, time.monotonic()
        finally:
            waiting.cancel(True)
    return slots


@contextmanager
def without_speculation(spark: SparkContext) -> Iterator[None]:
    """For tasks with effects outside Spark: the stages that start in this block get no speculative copies.

    Spark has no such option for a stage, but each stage reads the driver's settings as it starts.
    """
    conf = spark._jsc.sc().conf()
    before = {name: conf.get(name) for name in _SPECULATION if conf.contains(name)}
    for name in before:
        conf.remove(name)
    try:
        yield
    finally:
        for name, value in before.items():
            conf.set(name, value)
