"""Models stored beside the tables: a folder for each build, and `current.json`, which names the one in use.

A job whose model goes live with its tables writes `newest.json` instead, which publishing copies to that.

A build's files never change. Each is a JSON header and then raw arrays, which are mapped and not read. A
file is named after its class and an array after its field, so renaming either changes the format.
"""

import json
import mmap
import re
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np

from tagmill.locations import is_local, local_copy, remove_tree, write_whole

POINTER, NEWEST = "current.json", "newest.json"
ALIGNMENT = 64
BUILD_NAME = re.compile(r"build-[0-9a-f]{32}")

Part = TypeVar("Part", bound=NamedTuple)


def new_build(folder: Path) -> Path:
    return folder / f"build-{uuid.uuid4().hex}"


def write_part(build: Path, part: Part, number: int = 0) -> None:
    write_arrays(_file(build, type(part), number), part._asdict())


def read_part(build: Path, kind: type[Part], number: int = 0) -> Part:
    return cast(Any, kind)(**read_arrays(_file(build, kind, number)))


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray], room: Mapping[str, int] | None = None) -> None:
    """An array with `room` is stored with so many zeros after its end."""
    header, size = {}, 0
    pieces: list[Any] = []
    for name, array in arrays.items():
        spare = (room or {}).get(name, 0)
        header[name] = array.dtype.str, (len(array) + spare,) if spare else array.shape, size
        stored = array.nbytes + spare * array.itemsize
        pieces += [array.ravel().view(np.uint8).data, bytes(stored - array.nbytes + -stored % ALIGNMENT)]
        size += array.nbytes + len(pieces[-1])
    line = json.dumps(header).encode()
    padding = b" " * (-(len(line) + 1) % ALIGNMENT)
    write_whole(path, line, padding, b"\n", *pieces)


def read_arrays(path: Path, access: int = mmap.ACCESS_READ) -> dict[str, np.ndarray]:
    copy = local_copy(path)
    with copy.open("rb") as file:
        line = file.readline()
        content = mmap.mmap(file.fileno(), 0, access=access)
    if not is_local(path):
        copy.unlink()  # so it goes with the mapping, and a server keeps no old build on its disk
    return {
        name: np.frombuffer(content, dtype, int(np.prod(shape)), len(line) + start).reshape(shape)
        for name, (dtype, shape, start) in json.loads(line).items()
    }


def switch_to(build: Path, version: int, manifest: dict[str, Any], pointer: str = POINTER) -> None:
    """Make the pointer name a finished build."""
    content = {"format": version, "build": build.name} | manifest
    write_whole(build.parent / pointer, json.dumps(content).encode())
    _delete_unnamed_builds(build.parent)


def has_waiting_build(folder: Path) -> bool:
    return _read_pointer(folder / NEWEST) not in (b"", _read_pointer(folder / POINTER))


def publish_build(folder: Path) -> None:
    """Make the newest build the one in use."""
    if has_waiting_build(folder):
        write_whole(folder / POINTER, _read_pointer(folder / NEWEST))
        _delete_unnamed_builds(folder)


def _read_pointer(file: Path) -> bytes:
    return file.read_bytes() if file.is_file() else b""


def _delete_unnamed_builds(folder: Path) -> None:
    """They can hold forgotten posts. Those who have one open can go on reading it."""
    named = _read_pointer(folder / POINTER) + _read_pointer(folder / NEWEST)
    for build in list(folder.glob("build-*")):
        if BUILD_NAME.fullmatch(build.name) and build.name.encode() not in named:
            remove_tree(build)


def _file(build: Path, kind: type, number: int) -> Path:
    return build / f"{kind.__name__.lower()}-{number}.arrays"
