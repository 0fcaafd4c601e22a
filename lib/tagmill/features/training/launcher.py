"""Horovod's ranks, started inside Spark's tasks. Each listens only where it reaches the driver."""

from __future__ import annotations

import io
import math
import os
import re
import signal
import socket
import sys
import traceback
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeVar

import psutil

from tagmill.errors import InputError
from tagmill.features.training.devices import Machine, claim_device
from tagmill.features.training.horovod_patches import own_address, patch_horovod
from tagmill.spark.gpus import TASK_GPUS, local_gpus
from tagmill.spark.scheduling import (
    count_slots,
    expected_slots,
    most_slots,
    wait_for_slots,
    without_speculation,
)

if TYPE_CHECKING:
    from pyspark import SparkContext

    from tagmill.features.training.plan import Plan
    from tagmill.features.training.results import RankResult

Result = TypeVar("Result")

CORES_A_RANK = 4
MOST_CPU_RANKS = 8  # more would make the joined batch too large for a classifier's few passes
EXECUTOR_SECONDS = 60  # to wait for the next of the executors that the settings ask for
LATECOMER_SECONDS = 10  # the same, where they ask for whatever the cluster has
MOST_RANKS = 1_024
ATTEMPTS = 3
_KILLED = (-signal.SIGKILL, 128 + signal.SIGKILL)  # as the kernel ends a process that takes too much memory
_ENVIRONMENT = {
    "HOROVOD_GLOO_TIMEOUT_SECONDS": "300",  # for the slowest rank to import TensorFlow
    "HOROVOD_STALL_CHECK_DISABLE": "1",  # ranks do wait for each other, while features are computed
}


class LostRankError(RuntimeError):
    """A rank ended with neither a result nor an error of its own."""


class Failure(NamedTuple):
    """What a rank returns in place of a result. An exit status would not say what went wrong."""

    is_secondary: bool  # it only noticed that another rank had gone
    is_input: bool
    text: str


def machine_of(spark: SparkContext, processes: int) -> Machine:
    """What each may use, of so many that compute at once."""
    if _is_cluster(spark):
        return Machine(int(spark.getConf().get("spark.task.cpus", "1")), is_local=False)
    return Machine(max(1, spark.defaultParallelism // processes), is_local=True)


def require_slots(spark: SparkContext, asked: int) -> None:
    """A rank holds one of Spark's task slots throughout, so there cannot be more."""
    slots = most_slots(dict(spark.getConf().getAll())) if _is_cluster(spark) else count_slots(spark)
    if asked > slots:
        advice = "Ask Spark for more executors" if _is_cluster(spark) else "Raise spark.cores"
        raise InputError(f"train.ranks is {asked}, and Spark runs {slots:.0f} tasks at once. {advice}.")


def count_ranks(spark: SparkContext) -> int:
    """The default number. On a cluster, it waits for the executors that are still to come."""
    if not _is_cluster(spark):
        slots = count_slots(spark)
        return max(1, min(len(local_gpus()), slots) or min(slots // CORES_A_RANK, MOST_CPU_RANKS))
    conf = dict(spark.getConf().getAll())
    expected = expected_slots(conf)
    wanted = int(min(expected, MOST_RANKS if TASK_GPUS in conf else MOST_CPU_RANKS))
    slots = wait_for_slots(spark, wanted, LATECOMER_SECONDS if math.isinf(expected) else EXECUTOR_SECONDS)
    if slots < wanted and not math.isinf(expected):
        print(
            f"  The cluster has room for {slots} of {wanted} ranks, so it trains with those", file=sys.stderr
        )
    return min(slots, wanted)


def run_resuming(spark: SparkContext, work: Callable[[], Result], asked: int) -> list[Result]:
    """For work that resumes from its checkpoints. A cluster loses executors, so there it is tried again."""
    for _ in range(ATTEMPTS - 1 if _is_cluster(spark) else 0):
        try:
            return run_ranks(spark, work, asked or count_ranks(spark))
        except LostRankError:
            print("  A rank was lost, so training goes on from the last checkpoint", file=sys.stderr)
    return run_ranks(spark, work, asked or count_ranks(spark))


def run_ranks(spark: SparkContext, work: Callable[[], Result], ranks: int) -> list[Result]:
    """`work()` in each rank, with Horovod started and the rank's device claimed. Prints show as progress."""
    import horovod.spark

    host = spark.getConf().get("spark.driver.host", "") if _is_cluster(spark) else "127.0.0.1"
    driver, log = socket.gethostbyname(host), deque[str](maxlen=40)
    with patch_horovod(driver), without_speculation(spark):  # a copy of a task would take its rank's place
        try:
            results = horovod.spark.run(
                partial(_rank, work, machine_of(spark, ranks), driver),
                num_proc=ranks,
                use_gloo=True,
                executable=spark.pythonExec,
                env=_ENVIRONMENT,
                stdout=_Lines(lambda line: print(line.partition(":")[2], file=sys.stderr)),
                stderr=_Lines(log.append),
                verbose=0,
            )
        except RuntimeError as error:
            advice = f"A rank died{_cause(error)}. Run the command again to resume."
            raise LostRankError("\n".join([*log, advice])) from error
    if failures := [result for result in results if isinstance(result, Failure)]:
        first = min(failures)
        raise (InputError if first.is_input else LostRankError if first.is_secondary else RuntimeError)(
            first.text
        )
    return results


def _cause(error: RuntimeError) -> str:
    """Horovod gives the exit status only in its message, and -1 for a task that no longer answers."""
    status = int(found[1]) if (found := re.search(r"Exit code: (-?\d+)", str(error))) else -1
    if status in _KILLED:
        return ", perhaps for want of memory"
    return " with its executor" if status == -1 else f" with status {status}"


def train_rank(plan: Plan) -> RankResult:
    """A rank's work, which the driver can name without importing TensorFlow."""
    from tagmill.features.training.rank import train

    return train(plan)


def _rank(work: Callable[[], Result], machine: Machine, driver: str) -> Result | Failure:
    from horovod.common.exceptions import HorovodInternalError
    from horovod.spark.task import get_available_devices

    refusal = None
    try:
        claim_device(machine, get_available_devices(), int(os.environ["HOROVOD_LOCAL_RANK"]))
    except InputError as error:  # reported once Horovod has started, or the others would wait for this rank
        refusal = Failure(False, True, str(error))
    import horovod.tensorflow as hvd

    # Horovod would give every rank the same interface's name, which hosts need not share.
    os.environ["HOROVOD_GLOO_IFACE"] = os.environ["NCCL_SOCKET_IFNAME"] = _interface(own_address(driver))
    hvd.init()
    try:
        return refusal or work()
    except InputError as error:
        return Failure(False, True, str(error))
    except Exception as error:
        is_secondary = isinstance(error, HorovodInternalError) or "Horovod has been shut down" in str(error)
        return Failure(is_secondary, False, traceback.format_exc())
    finally:
        hvd.shutdown()


def _is_cluster(spark: SparkContext) -> bool:
    return str(spark.master).partition("[")[0] != "local"


def _interface(address: str) -> str:
    interfaces = psutil.net_if_addrs().items()
    return next(name for name, addresses in interfaces if address in (each.address for each in addresses))


class _Lines(io.TextIOBase):
    """A stream that hands on each whole line."""

    def __init__(self, take: Callable[[str], None]) -> None:
        self._take, self._rest = take, ""

    def write(self, text: str) -> int:
        *lines, self._rest = (self._rest + text).split("\n")
        for line in lines:
            self._take(line)
        return len(text)
