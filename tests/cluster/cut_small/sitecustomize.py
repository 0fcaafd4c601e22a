"""On a driver's PYTHONPATH, this has a small lake cut into tasks as a large one would be."""

import sys

if sys.orig_argv[1:] and "/jobs/" in sys.orig_argv[1]:
    from tagmill.features.crowd import storage
    from tagmill.features.dataset import export
    from tagmill.features.images import results, skip_checks
    from tagmill.spark import batches, threads

    batches.POSTS_WORTH_A_TASK = results.PHOTOS_WORTH_A_TASK = 2
    threads.DRIVER_BYTES = threads.DRIVER_ROWS = storage.SPARK_BALLOTS = skip_checks.DRIVER_OBJECTS = 0
    export.PHOTOS_A_SHARD = 32
