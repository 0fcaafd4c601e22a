"""What stock Spark costs before it computes anything. Prints the seconds that are no part of that.

Usage: python -m benchmarks.peers.floor                     Spark's start, and one query
       python -m benchmarks.peers.floor CORPUS LAKE FOLDER  also read the corpus and write the lake's tables
"""

import sys
import time
from pathlib import Path

from benchmarks.peers.session import start_spark


def copy_tables(corpus: str, lake: str, folder: str) -> float:
    """The rows have to come from somewhere, so the time of reading them alone is taken off."""
    spark = start_spark()
    spark.read.parquet(corpus).write.mode("overwrite").format("noop").save()
    reading = 0.0
    # The lake is new, so its folders hold no deleted rows.
    for table in sorted({file.parent for file in Path(lake).glob("*/*.parquet")}):
        started = time.perf_counter()
        rows = spark.read.parquet(str(table))
        opened = time.perf_counter()
        rows.write.mode("overwrite").parquet(f"{folder}/{table.name}")
        written = time.perf_counter()
        rows.write.mode("overwrite").format("noop").save()
        reading += opened - started + 2 * (time.perf_counter() - written)  # once in each pass
    return reading


if __name__ == "__main__":
    if sys.argv[1:]:
        print(copy_tables(*sys.argv[1:]))
    else:
        start_spark().sql("SELECT count(*) FROM range(2000)").collect()
        print(0)
