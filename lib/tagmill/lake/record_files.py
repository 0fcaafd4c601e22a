"""Stores a model that is nested records of arrays: its shape as JSON, and its arrays to be mapped.

A record is one of tagmill's own dataclasses, named tuples or structs. Nothing is pickled: reading a file can
only make such records, from their fields. Renaming one, or a field of it, changes the format.
"""

import dataclasses
import json
import mmap
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from msgspec import Struct
from scipy.sparse import csr_array

from tagmill.algorithms.appending import as_strings, room_for, string_arrays
from tagmill.lake.array_files import read_arrays, write_arrays

_SHAPE = "shape"
_CONTAINERS: dict[str, Any] = {"list": list, "tuple": tuple, "frozenset": frozenset, "dict": dict}


def write_record(path: Path, record: object) -> None:
    """An array that records share is stored once. A flat one gets room to be appended to."""
    arrays: dict[str, np.ndarray] = {}
    shared: dict[int, list[Any]] = {}

    def store(array: np.ndarray) -> list[Any]:
        arrays[name := str(len(arrays))] = array
        return ["array", name, len(array)]

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray | pa.StringArray):
            if id(value) not in shared:
                is_text = isinstance(value, pa.StringArray)
                shared[id(value)] = (
                    ["strings", *map(store, string_arrays(value))] if is_text else store(value)
                )
            return shared[id(value)]
        if isinstance(value, csr_array):
            return ["sparse", value.shape, *map(store, (value.data, value.indices, value.indptr))]
        if fields := _field_names(type(value)):
            named = {name: describe(getattr(value, name)) for name in fields}
            return ["record", type(value).__module__, type(value).__name__, named]
        if type(value) in _CONTAINERS.values():
            items = value.items() if isinstance(value, dict) else value
            return [
                type(value).__name__,
                *map(describe, sorted(items) if type(value) is frozenset else items),
            ]
        return value.item() if isinstance(value, np.generic) else value

    shape = np.frombuffer(json.dumps(describe(record), ensure_ascii=False).encode(), np.uint8)
    room = {name: room_for(len(array)) for name, array in arrays.items() if array.ndim == 1}
    write_arrays(path, arrays | {_SHAPE: shape}, room)


def read_record(path: Path) -> Any:
    """Its records' modules must have been imported. Writing to an array changes only this process's copy.

    Raises ValueError, KeyError or TypeError for a file that this code did not write.
    """
    arrays = read_arrays(path, mmap.ACCESS_COPY)

    def make(shape: Any) -> Any:
        match shape:
            case ["array", name, size]:
                return arrays[name][:size]
            case ["strings", offsets, text]:
                return as_strings(make(offsets), make(text))
            case ["sparse", size, *parts]:
                return csr_array(tuple(map(make, parts)), shape=size)
            case ["record", module, name, fields]:
                kind: Any = vars(sys.modules[module])[name]
                if set(_field_names(kind)) != set(fields) or not fields:
                    raise TypeError(f"{name} is no record with these fields")
                return kind(**{field: make(value) for field, value in fields.items()})
            case [container, *items]:
                return _CONTAINERS[container](map(make, items))
        return shape

    return make(json.loads(arrays[_SHAPE].tobytes()))


def _field_names(kind: Any) -> Sequence[str]:
    if not isinstance(kind, type) or not kind.__module__.startswith("tagmill."):
        return ()
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return kind.__struct_fields__ if issubclass(kind, Struct) else getattr(kind, "_fields", ())
