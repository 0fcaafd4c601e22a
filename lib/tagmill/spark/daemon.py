"""Spark's Python daemon, with less to do for each task and smaller idle workers.

Only the embedded Spark uses it.
"""

import gc
import importlib
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from tagmill.spark.memory import release_freed_memory

# Spark collects garbage after every task. So many objects that outlive one are modules and compiled kernels,
# which would take it 40 ms each time.
MOST_OBJECTS = 20_000


def run_task(worker: Callable[..., int], *arguments: object) -> int:
    status = worker(*arguments)
    gc.collect()
    if len(gc.get_objects()) > MOST_OBJECTS:
        gc.freeze()
    release_freed_memory()
    return status


if __name__ == "__main__":
    # Spark puts its own zips first on the path, and every task would list their contents again. The
    # installed pyspark is the same code, already compiled.
    sys.path[:] = [entry for entry in sys.path if not entry.endswith((".zip", ".jar"))]
    sys.path_importer_cache.clear()  # it also has folders inside them
    # Imported before workers are forked, these load once and share their memory.
    for module in ("pandas", "pyarrow.parquet", "pyarrow.compute", "scipy.sparse", "numba", "pyspark.daemon"):
        importlib.import_module(module)
    gc.freeze()  # a worker collects garbage after every task, and need not look through all that
    daemon: Any = sys.modules["pyspark.daemon"]
    daemon.worker = partial(run_task, daemon.worker)
    daemon.manager()
