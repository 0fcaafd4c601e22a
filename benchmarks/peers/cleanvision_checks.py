"""CleanVision's default checks of a folder, on every core. Prints their seconds, without start-up."""

import sys
import time
from contextlib import redirect_stdout

from cleanvision import Imagelab

from benchmarks.measure import CORES

if __name__ == "__main__":
    start = time.perf_counter()
    with redirect_stdout(sys.stderr):
        Imagelab(sys.argv[1], verbose=False).find_issues(n_jobs=CORES, verbose=False)
    print(time.perf_counter() - start)
