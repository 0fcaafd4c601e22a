"""A program for spark-submit, with dynamic allocation and speculation on. It prints what it saw as JSON."""

import json
import socket
import time

import numpy as np
import psutil
from pyspark import TaskContext

from tagmill.features.training.launcher import count_ranks, run_ranks
from tagmill.settings import load_settings
from tagmill.spark.scheduling import count_slots, without_speculation
from tagmill.spark.session import start_spark


def rank():
    import horovod.tensorflow as hvd

    # A rank, and the Spark task that started it. Spark's own servers are in its JVM.
    family = [one for one in (psutil.Process(), *psutil.Process().parents()[:3]) if "python" in one.name()]
    links = [link for one in family for link in one.net_connections() if link.status == psutil.CONN_LISTEN]
    total = hvd.allreduce(np.ones(1), op=hvd.Sum).numpy().item()
    return socket.gethostname(), sorted({link.laddr.ip for link in links} - {"127.0.0.1"}), total


def slow_at_first(seconds):
    attempt = TaskContext.get().attemptNumber()
    time.sleep(0 if attempt else seconds)
    return attempt


session = start_spark(load_settings().spark)
spark = session.sparkContext
seen = {"slots at first": count_slots(spark), "parallelism": spark.defaultParallelism}
seen["in SQL"] = int(session.conf.get("spark.sql.shuffle.partitions"))
seen["two ranks"] = sorted(run_ranks(spark, rank, count_ranks(spark)))
seen["one rank"] = run_ranks(spark, rank, 1)[0][2]
with without_speculation(spark):
    seen["attempts without"] = spark.parallelize([0, 3], 2).map(slow_at_first).collect()
seen["attempts with"] = spark.parallelize([0, 100], 2).map(slow_at_first).collect()[1]
print(f"\nSEEN {json.dumps(seen)}")
