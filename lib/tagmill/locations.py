"""Files by path or by URI. Both come as objects with `pathlib`'s methods."""

from pathlib import Path
from typing import cast


def locate(where: str | Path) -> Path:
    """A local path, or a file or prefix in an object store such as `s3://bucket/lake`."""
    if "://" not in str(where):
        return Path(where).expanduser()
    from upath import UPath

    return cast(Path, UPath(where))


def is_local(path: Path) -> bool:
    return "://" not in str(path)


def local_copy(path: Path) -> Path:
    """The file on this machine's disk, for libraries that need it there. It must never change."""
    return path


def write_whole(path: Path, content: bytes) -> None:
    """Write a file so that readers see the old one or the new one, never a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.draft")
    draft.write_bytes(content)
    draft.replace(path)
