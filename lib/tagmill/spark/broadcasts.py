"""Broadcasts whose arrays are mapped into memory, so that all the workers of an executor share one copy.

Spark gives an executor a broadcast as a file, which each Python worker would unpickle for itself. Here the
file starts with a pickle that has no arrays, and they follow it as out-of-band buffers (PEP 574).
"""

import mmap
import pickle
from pathlib import Path
from typing import IO, Any, Generic, TypeVar

from pyspark import Broadcast, SparkContext

from tagmill.spark.memory import release_freed_memory

Model = TypeVar("Model")

ALIGNMENT = 64  # bytes, as Arrow prefers


class MappedBroadcast(Generic[Model]):
    def __init__(self, spark: SparkContext, model: Model) -> None:
        self._is_mapped = not spark._encryption_enabled  # an encrypted one reaches a worker through a socket
        if not self._is_mapped:
            self._broadcast: Any = spark.broadcast(model)
        elif spark._jsc.sc().isLocal():
            # Tasks read the driver's own file. Filled only now, it is not copied into the JVM's small heap.
            self._broadcast = spark.broadcast(None)
            with Path(self._broadcast._path).open("wb") as file:
                _dump(model, file)
        else:
            self._broadcast = _WithBuffers(spark, model, spark._pickled_broadcast_vars)
        release_freed_memory()  # what fitting the model took

    @property
    def value(self) -> Model:
        """In a task. The worker keeps it for as long as Spark keeps the broadcast."""
        if self._is_mapped and not hasattr(self._broadcast, "_value"):
            self._broadcast._value = _load(self._broadcast._path)
        return self._broadcast.value

    def destroy(self) -> None:
        self._broadcast.destroy()


class _WithBuffers(Broadcast[Any]):
    def dump(self, value: Any, file: IO[bytes]) -> None:
        with file:
            _dump(value, file)


def _dump(value: Any, file: IO[bytes]) -> None:
    buffers: list[pickle.PickleBuffer] = []
    pickled = pickle.dumps(value, 5, buffer_callback=buffers.append)
    pickle.dump((pickled, [len(buffer.raw()) for buffer in buffers]), file)
    for buffer in buffers:
        file.write(bytes(-file.tell() % ALIGNMENT))
        file.write(buffer.raw())


def _load(path: str) -> Any:
    with Path(path).open("rb") as file:
        (pickled, sizes), end = pickle.load(file), file.tell()
        whole = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
    buffers = []
    for size in sizes:
        start = end + -end % ALIGNMENT
        buffers.append(whole[start : (end := start + size)])
    return pickle.loads(pickled, buffers=buffers)
