"""Decoding photos in threads while a network computes. Pillow and OpenCV release the GIL."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def prefetch_map(
    prepare: Callable[[Item], Result], items: Iterable[Item], threads: int, ahead: int = 1
) -> Iterator[Result]:
    """`map`, in threads that keep `ahead` results ready for the reader."""
    with ThreadPoolExecutor(threads) as pool:
        futures = (pool.submit(prepare, item) for item in items)
        waiting = deque(islice(futures, threads + ahead))
        while waiting:
            waiting += islice(futures, 1)
            yield waiting.popleft().result()
