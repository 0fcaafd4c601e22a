"""Files by path or by a store's address, such as `s3://bucket/lake`. Both come with `pathlib`'s methods.

Credentials come from the environment. They are never part of a location, so a location can be logged, stored
and sent to a task.
"""

import os
import re
import shutil
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import IO, Any, cast

from tagmill.artifacts import require_extra
from tagmill.errors import InputError
from tagmill.stores import AZURE, BLOCK_BYTES, HDFS, STORES, azure_connection
from tagmill.stores.paths import Status, StorePath

WEB_URL = "(?i)^https?://"
_URI = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+)://")
_SHORT_URI = re.compile(r"([a-zA-Z][a-zA-Z0-9+.-]+):(?=/)")  # Hadoop's hdfs:/x and file:/x
_AZURE_AUTHORITY = re.compile(r"([a-z0-9$-]+)(?:@([a-z0-9]+)\.(?:dfs|blob)\.core\.windows\.net)?")
REQUESTS_AT_ONCE = 16


def locate(where: str | Path) -> Path:
    """A local path, or a file or folder in a store. Each has one spelling: `s3a://` becomes `s3://`."""
    if not (uri := _URI.match(str(where)) or _SHORT_URI.match(str(where))):
        return Path(where).expanduser()
    scheme, rest = uri[1].lower(), str(where)[uri.end() :]
    if scheme == "file":
        return Path(rest)
    if not (store := STORES.get(scheme)):
        known = ", ".join(dict.fromkeys(f"{each.schemes[0]}://" for each in STORES.values()))
        raise InputError(f"{scheme}:// is not supported. Give a path, or an address with one of {known}.")
    authority, _, key = rest.partition("/")
    if "@" in authority and (store is not AZURE or ":" in authority):
        raise InputError(f"Leave credentials out of {scheme}:// addresses. Set them in the environment.")
    if store is AZURE:
        authority = _with_account(authority)
    if not authority and store is not HDFS:  # whose default name node is in Hadoop's settings
        raise InputError(f"Write a {scheme}:// address as {store.form}, with two slashes.")
    require_extra(store.extra)
    return cast(Path, StorePath(store.schemes[0], authority, key.strip("/")))


def _with_account(authority: str) -> str:
    """Hadoop knows a container only together with its account."""
    named = _AZURE_AUTHORITY.fullmatch(authority)
    usual = azure_connection().get("accountname") or os.environ.get("AZURE_STORAGE_ACCOUNT_NAME")
    if not named or not (account := named[2] or usual):
        raise InputError(f"Write an Azure address as {AZURE.form}, or set AZURE_STORAGE_ACCOUNT_NAME.")
    return f"{named[1]}@{account}.dfs.core.windows.net"


def is_local(path: str | Path) -> bool:
    return not _URI.match(str(path))


def for_spark(path: Path) -> str:
    """The location as Spark's own readers spell it. They would look for a bare path on the cluster's HDFS."""
    return f"file://{path.absolute()}" if is_local(path) else re.sub("^s3://", "s3a://", str(path))


def as_source(path: Path, scattered: bool = False) -> Path | IO[bytes]:
    """For a library that reads a path or an open file. `scattered` reads get no read-ahead."""
    options: dict[str, Any] = {"cache_type": "none"} if scattered else {}
    return path if is_local(path) else path.open("rb", **options)


def local_copy(path: Path) -> Path:
    """The file on this machine's disk, for libraries that need it there. It must never change."""
    if is_local(path):
        return path
    copy = Path(_scratch(os.getpid()).name, uuid.uuid5(uuid.NAMESPACE_URL, str(path)).hex, path.name)
    if not copy.exists():
        copy.parent.mkdir(exist_ok=True)
        draft = copy.with_name(uuid.uuid4().hex)
        _copy(path, draft)
        draft.replace(copy)
    return copy


@cache
def _scratch(process: int) -> tempfile.TemporaryDirectory[str]:
    """Gone when the process ends, so no copy outlives a `forget`. Spark clears up after its own workers."""
    return tempfile.TemporaryDirectory(dir=os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0] or None)


def make_folder(folder: Path) -> None:
    """In a store, writing a file makes its folders."""
    if is_local(folder):
        folder.mkdir(parents=True, exist_ok=True)


def write_whole(path: Path, *pieces: bytes | memoryview) -> None:
    """Write a file so that readers see the old one or the new one, never a part."""
    if not is_local(path):
        path.write_bytes(b"".join(pieces))
        return
    make_folder(path.parent)
    draft = path.with_name(f"{path.name}.{uuid.uuid4().hex[:8]}.draft")
    try:
        with draft.open("wb") as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def list_names(folder: Path) -> set[str]:
    """What is directly in a folder, if it is there. A store that cannot be used is refused."""
    if is_local(folder):
        return {path.name for path in folder.iterdir()} if folder.is_dir() else set()
    remote = cast(StorePath, folder)
    try:
        if not (names := {path.name for path in remote.iterdir()}):
            _require_bucket(remote.top)
    except FileNotFoundError:
        raise InputError(f"{folder}: there is no such bucket or container.") from None
    except Exception as error:  # every client has errors of its own
        cause = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{folder}: {cause}. Check {remote.store.variables} in the environment.") from None
    return names


@cache
def _require_bucket(top: StorePath) -> None:
    with suppress(PermissionError):  # the credentials may be for one prefix
        top.stat()


def list_objects(prefix: Path) -> dict[str, Status]:
    """Every file at or under a path in a store, by its address."""
    return {str(file): status for file, status in cast(StorePath, prefix).files().items()}


def list_sizes(folder: Path) -> dict[str, int]:
    """The size of every file under a folder, if it is there, by its path within the folder."""
    if not is_local(folder):
        return {key.removeprefix(f"{folder}/"): each.st_size for key, each in list_objects(folder).items()}
    sizes: dict[str, int] = {}
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                sizes |= {f"{entry.name}/{name}": size for name, size in list_sizes(Path(entry)).items()}
            else:
                with suppress(FileNotFoundError):  # it has just been deleted
                    sizes[entry.name] = entry.stat().st_size
    return sizes


def upload_tree(folder: Path, prefix: Path) -> None:
    """Copy a local folder's files to a store, many at a time."""
    files = [file for file in folder.rglob("*") if file.is_file()]
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        list(pool.map(lambda file: _copy(file, prefix / file.relative_to(folder)), files))


def _copy(source: Path, target: Path) -> None:
    with source.open("rb") as read, target.open("wb") as written:
        shutil.copyfileobj(read, written, BLOCK_BYTES)


def remove_tree(folder: Path) -> None:
    """Delete a folder and all in it, if it is there."""
    remote = cast(StorePath, folder)
    if is_local(folder):
        shutil.rmtree(folder, ignore_errors=True)
    elif remote.store.has_folders:
        remote.fs.rm(remote.path, recursive=True)
    else:
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            list(pool.map(lambda file: file.unlink(missing_ok=True), remote.files()))
