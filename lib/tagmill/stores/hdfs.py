"""HDFS through hdfs-native, the client that `deltalake` has too. It needs neither Java nor libhdfs."""

import re
import uuid
from functools import cache
from typing import Any

from fsspec.spec import AbstractBufferedFile
from hdfs_native import fsspec as native

from tagmill.stores import BLOCK_BYTES


class HdfsFileSystem(native.HdfsFileSystem):
    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        """hdfs-native parses a path as a URL, and so would take `#dog/a.jpg` for the folder above it."""
        return re.sub("^hdfs://[^/]*", "", path) or "/"

    def _open(self, path: str, mode: str = "rb", **options: Any) -> AbstractBufferedFile:  # type: ignore[override]
        return _File(self, path, mode, BLOCK_BYTES, cache_type=options.get("cache_type", "readahead"))


@cache
def connect(name_node: str, process: int) -> HdfsFileSystem:
    """fsspec would keep a client, and its connections, for every thread that ever asked for one."""
    return HdfsFileSystem(name_node, skip_instance_cache=True)


class _File(AbstractBufferedFile):
    """As in an object store, a file that is being written gets its name only once it is whole."""

    def __init__(self, fs: HdfsFileSystem, path: str, mode: str, block_size: int, cache_type: str) -> None:
        self._reader = fs.client.read(path) if mode == "rb" else None
        size = None if self._reader is None else len(self._reader)
        super().__init__(fs, path, mode, block_size, cache_type=cache_type, size=size)

    def _fetch_range(self, start: int, end: int) -> bytes:
        assert self._reader is not None
        return self._reader.read_range(start, min(end, self.size) - start) if start < self.size else b""

    def _initiate_upload(self) -> None:
        self._draft = f"{self.path}.{uuid.uuid4().hex[:8]}.draft"
        self._writer = self.fs.client.create(self._draft)

    def _upload_chunk(self, final: bool = False) -> None:
        self._writer.write(self.buffer.getvalue())
        if final:
            self._writer.close()
            self.fs.client.rename(self._draft, self.path, overwrite=True)
