"""What the tasks of `tagmill images` do to photos, in a process for each core and without Spark.

Arguments: the model, a folder of photos, and a file for their vectors. Prints the seconds after loading.
"""

import multiprocessing
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from threading import Barrier

import numpy as np

from benchmarks.measure import CORES
from tagmill.settings import load_settings
from tagmill.vision.analysis import Analysis


def embed(analysis: Analysis, files: Sequence[Path]) -> list[np.ndarray]:
    return [row["embedding"] for row in analysis.analyse(({}, file.read_bytes()) for file in files)]


def task(analysis: Analysis, files: Sequence[Path], loaded: Barrier) -> tuple[float, list[np.ndarray]]:
    embed(analysis, files[:1])
    loaded.wait()
    start = time.perf_counter()
    vectors = embed(analysis, files)
    return time.perf_counter() - start, vectors


if __name__ == "__main__":
    analysis, files = (
        Analysis.of(sys.argv[1], load_settings().images.face_model),
        np.array(sorted(Path(sys.argv[2]).iterdir())),
    )
    os.environ["OMP_NUM_THREADS"] = "1"
    processes = multiprocessing.get_context("spawn")
    with processes.Manager() as shared, processes.Pool(CORES) as pool:
        loaded = shared.Barrier(CORES)
        done = pool.starmap(
            task, [(analysis, list(part), loaded) for part in np.array_split(files, CORES)], 1
        )
    np.save(sys.argv[3], [vector for _, vectors in done for vector in vectors])
    print(max(seconds for seconds, _ in done))
