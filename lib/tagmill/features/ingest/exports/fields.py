"""The values that exports have in common: ids, captions and paths of photos."""

import re
from collections.abc import Iterable
from html import unescape
from pathlib import Path, PurePosixPath
from typing import Annotated

import msgspec

# Never a float: a tool that wrote a 19-digit id as one has already changed it.
Id = Annotated[str, msgspec.Meta(min_length=1)] | int
_BREAK = re.compile(r"<br\s*/?>|</p>", re.IGNORECASE)
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")


def id_text(value: str | int | None) -> str | None:
    return None if value is None else str(value)


def plain_text(html: str | None) -> str:
    """The text as shown. Only breaks become white space, since a hashtag is `#<span>Fog</span>`."""
    return unescape(_TAG.sub("", _BREAK.sub("\n", html or ""))).strip()


def link_texts(html: str) -> list[str]:
    return [plain_text(before[before.rfind("<a ") :]) for before in html.split("</a>")[:-1]]


def first_file(candidates: Iterable[Path]) -> str | None:
    return next((str(path) for path in candidates if path.is_file()), None)


def photo_within(folders: Iterable[Path], written: str) -> str | None:
    """The photo at a path that an export wrote, in the first of the export's folders that has it."""
    path = PurePosixPath(written)
    if path.is_absolute() or ".." in path.parts:
        raise ValueError(f"the photo's path {written[:200]!r} reaches outside the export's folder")
    for folder in folders:
        try:
            if (folder / path).is_file() and (folder / path).resolve().is_relative_to(folder.resolve()):
                return str(folder / path)
        except OSError:  # a name too long to be a file's
            continue
    return None
