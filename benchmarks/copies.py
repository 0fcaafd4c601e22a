"""Grouping generated hashes and embeddings: five times as many, and against imagededup's search."""

import json
from collections.abc import Iterator

import numpy as np

from benchmarks.bench import Bench, run_peer
from benchmarks.measure import Result
from benchmarks.planted_copies import COPIES_A_BATCH, ROWS_A_BATCH, batch

TIMES = 5
MOST_TIMES_AS_LONG = 6
MEMORY_TARGET_GB = 8
PEER_SHARE = 50  # the peer compares all pairs, so it gets one photo in so many


def run(bench: Bench) -> Iterator[Result]:
    batches = max(1, bench.posts // (TIMES * ROWS_A_BATCH))
    few = max(1, TIMES * batches // PEER_SHARE)
    _group(1)  # compiles the kernels
    (small, small_notes), (large, large_notes) = _group(batches), _group(TIMES * batches)
    name = f"grouping {TIMES * batches * ROWS_A_BATCH:,} photos"
    notes = (
        "Both times include generating the rows, twice. Unrelated generated photos are seldom candidates, "
        f"so few pairs are verified; real ones give about three each. "
        f"Small: {small_notes} Large: {large_notes}"
    )
    yield Result(name, large, f"tagmill on {batches * ROWS_A_BATCH:,}", small, 1 / MOST_TIMES_AS_LONG, notes)

    hashes = bench.work / "hashes.npy"
    np.save(hashes, np.concatenate([batch(number, few)["phash"].to_numpy() for number in range(few)]))
    peer_seconds = json.loads(run_peer("copy_finders", "hashes", hashes).output)
    notes = (
        f"The peer's search alone took {peer_seconds:.1f} s for {few * ROWS_A_BATCH:,} hashes. "
        "Its time here is that in proportion to the photos, which flatters it: it compares all pairs."
    )
    yield Result(name, large, "imagededup, scaled", peer_seconds * TIMES * batches / few, 2, notes)


def _group(batches: int) -> tuple[float, str]:
    run = run_peer("tagmill_copies", str(batches))
    found, planted = json.loads(run.output), batches * COPIES_A_BATCH
    within = "within" if run.peak_bytes < MEMORY_TARGET_GB * 1e9 else "OVER"
    notes = (
        f"peak {run.peak_bytes / 1e9:.1f} GB ({within} {MEMORY_TARGET_GB}); {found['right']:,} of "
        f"{planted:,} planted copies found, and {found['wrong']:,} photos joined wrongly."
    )
    if found["rows"] != batches * ROWS_A_BATCH or found["right"] < 0.98 * planted:
        raise AssertionError(f"{found['rows']:,} rows; {notes}")
    return found["seconds"], notes
