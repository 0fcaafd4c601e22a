"""A file or folder in a store, with those of `pathlib.Path`'s methods that every store can honour.

universal-pathlib does not serve: it prints an address without its name node or account, and cuts one at a #.
"""

from __future__ import annotations

import io
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import IO, Any, NamedTuple

from tagmill.stores import STORES, Store, file_system


class Status(NamedTuple):
    st_mode: int
    st_size: int
    st_mtime: float  # by the store's clock
    version: str  # changes whenever the content does

    @classmethod
    def of(cls, info: dict[str, Any]) -> Status:
        """From what a client says of a file. Each has its own names."""
        if info["type"] == "directory":
            return cls(stat.S_IFDIR, 0, 0, "")
        modified = info.get("LastModified") or info.get("last_modified") or info.get("mtime")
        seconds = modified.timestamp() if modified else info["modification_time"] / 1000
        return cls(stat.S_IFREG, info["size"], seconds, str(info.get("ETag") or info.get("etag") or seconds))


@dataclass(frozen=True, order=True)
class StorePath:
    scheme: str
    authority: str  # the bucket, the container and its account, or the name node
    key: str  # with no slash at either end

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}/{self.key}"

    def __truediv__(self, name: object) -> StorePath:
        return replace(self, key="/".join(filter(None, [self.key, *PurePosixPath("/", str(name)).parts[1:]])))

    @property
    def store(self) -> Store:
        return STORES[self.scheme]

    @property
    def fs(self) -> Any:
        return file_system(self.store, self.authority)

    @property
    def path(self) -> str:
        """As `fs` names it."""
        bucket = "" if self.store.has_folders else self.authority.partition("@")[0]
        return f"{bucket}/{self.key}" if self.key else bucket or "/"

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def suffixes(self) -> list[str]:
        return PurePosixPath(self.name).suffixes

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def top(self) -> StorePath:
        return replace(self, key="")

    @property
    def parts(self) -> tuple[str, ...]:
        return str(self.top), *PurePosixPath(self.key).parts

    @property
    def parent(self) -> StorePath:
        return replace(self, key=self.key.rpartition("/")[0])

    @property
    def parents(self) -> list[StorePath]:
        return [self.parent, *self.parent.parents] if self.key else []

    def with_name(self, name: str) -> StorePath:
        return self.parent / name

    def with_suffix(self, suffix: str) -> StorePath:
        return self.with_name(self.stem + suffix)

    def absolute(self) -> StorePath:
        return self

    def resolve(self) -> StorePath:
        return self

    def is_relative_to(self, other: object) -> bool:
        return f"{self}/".startswith(f"{str(other).rstrip('/')}/")

    def relative_to(self, other: StorePath) -> PurePosixPath:
        if not self.is_relative_to(other):
            raise ValueError(f"{self} is not in {other}")
        return PurePosixPath(self.key).relative_to(other.key)

    def stat(self) -> Status:
        return Status.of(self.fs.info(self.path))

    def _mode(self) -> int:
        try:
            return self.stat().st_mode
        except FileNotFoundError:
            return 0

    def exists(self) -> bool:
        return bool(self._mode())

    def is_file(self) -> bool:
        return stat.S_ISREG(self._mode())

    def is_dir(self) -> bool:
        return stat.S_ISDIR(self._mode())

    def open(self, mode: str = "r", encoding: str = "utf-8", **options: Any) -> IO[Any]:
        """A file that is written appears whole, when it is closed."""
        file = self.fs.open(self.path, f"{mode[0]}b", **options)
        return file if "b" in mode else io.TextIOWrapper(file, encoding)

    def read_bytes(self) -> bytes:
        return bytes(self.fs.cat_file(self.path))

    def read_text(self, encoding: str = "utf-8") -> str:
        return self.read_bytes().decode(encoding)

    def write_bytes(self, content: bytes) -> None:
        self.fs.pipe_file(self.path, content)

    def write_text(self, text: str, encoding: str = "utf-8") -> None:
        self.write_bytes(text.encode(encoding))

    def unlink(self, missing_ok: bool = False) -> None:
        with suppress(*[FileNotFoundError] if missing_ok else []):
            self.fs.rm_file(self.path)  # `rm` would take the name for a pattern

    def rmdir(self) -> None:
        if self.store.has_folders:
            self.fs.rmdir(self.path)

    def iterdir(self) -> Iterator[StorePath]:
        """Nothing where there is no such folder: an object store cannot tell that from an empty one."""
        with suppress(FileNotFoundError):
            yield from sorted({*map(self._listed, self.fs.ls(self.path, detail=False))} - {self})

    def files(self) -> dict[StorePath, Status]:
        """Every file at or under this path. An object store lists a thousand in a request."""
        found = self.fs.find(self.path, detail=True).items()
        # A console makes a folder by storing an empty object whose name ends in a slash.
        return {self._listed(name): Status.of(info) for name, info in sorted(found) if not name.endswith("/")}

    def glob(self, pattern: str) -> Iterator[StorePath]:
        first, _, rest = pattern.partition("/")
        for path in self.iterdir():
            if fnmatchcase(path.name, first):
                yield from path.glob(rest) if rest else [path]

    def rglob(self, pattern: str) -> Iterator[StorePath]:
        """The files at any depth whose names match, and the folders that do and have a file in them."""
        found = {path for file in self.files() for path in (file, *file.parents) if path > self}
        return (path for path in sorted(found) if fnmatchcase(path.name, pattern))

    def _listed(self, name: str) -> StorePath:
        return replace(self, key=name.partition("/")[2].rstrip("/"))
