"""The GPUs of this machine and of this task, found without loading PyTorch or TensorFlow."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pyspark import SparkContext

TASK_GPUS = "spark.task.resource.gpu.amount"


def local_gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in visible.split(",") if name not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    answer = subprocess.run(query, capture_output=True, text=True, check=False)
    return [] if answer.returncode else answer.stdout.split()


def unscheduled_gpus(spark: SparkContext) -> int:
    """How many a local session has. It runs a task on each core, so a job must limit its tasks itself."""
    return len(local_gpus()) if str(spark.master).partition("[")[0] == "local" else 0


def given_gpus() -> Sequence[str]:
    """The addresses of those that Spark gave the running task. There are none outside a task."""
    task = sys.modules["pyspark"].TaskContext.get() if sys.modules.get("pyspark") else None
    given = task.resources().get("gpu") if task else None
    return given.addresses if given else ()
