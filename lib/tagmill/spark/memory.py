"""Returning freed memory to the system, for a process that is about to wait while others work."""

import ctypes
import platform

import pyarrow as pa


def release_freed_memory() -> None:
    """Both allocators would keep it for later: hundreds of megabytes after a large task."""
    pa.default_memory_pool().release_unused()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
