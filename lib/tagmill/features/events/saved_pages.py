"""A folder of saved web pages, as browsers and wget leave them. Nothing outside it is ever read."""

import os
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pyarrow as pa

from tagmill.errors import InputError
from tagmill.features.events.links import page_keys
from tagmill.features.events.pages import PAGE_BYTES, Page, file_name
from tagmill.lake.store import Lake
from tagmill.readers.files import describe_files, list_files
from tagmill.readers.layouts import match_names, require
from tagmill.readers.sheets import open_sheet
from tagmill.settings import Settings

INDEX = "pages.csv"
HEAD_BYTES = 1 << 18  # a page names its address early

_USUAL_NAMES = {"url": "url link address page", "file": "file path filename file_name"}


class SavedPages:
    def __init__(self, folder: str, lake: Path) -> None:
        self.root = Path(folder).resolve()
        if not self.root.is_dir():
            raise InputError(f"{folder}: no such folder. --pages takes a folder of saved web pages.")
        listed = list_files([self.root], lake)
        self.files = {file for file in listed if file.resolve().is_relative_to(self.root)}

    def by_key(self) -> dict[str, Path]:
        """The pages' files, under the key of each address that they go by. pages.csv takes precedence."""
        named = [(address, file) for file in sorted(self.files) for address in self._addresses(file)]
        named += self._indexed()
        keys = page_keys(pa.array([address for address, _ in named], pa.string()))
        return dict(zip(keys.to_pylist(), (file for _, file in named), strict=True))

    def read(self, file: Path, most: int = PAGE_BYTES) -> bytes:
        with file.open("rb") as stream:
            return stream.read(most)

    def image(self, page: Path, source: str, address: str) -> bytes:
        """An image's bytes from wherever a page's saver may have put it, or none."""
        parts = urlsplit(address)
        path = unquote(parts.path).lstrip("/")
        places = (
            page.parent / unquote(source),
            page.parent / unquote(source.partition("?")[0]),
            self.root / parts.netloc / path,
            self.root / path,
            page.with_name(f"{page.stem}_files") / file_name(address),
        )
        found = (Path(os.path.normpath(place)) for place in places)
        return next((self.read(file) for file in found if file in self.files), b"")

    def _addresses(self, file: Path) -> list[str]:
        is_named = file.suffix.lower() in (".html", ".htm", ".xhtml")
        if is_named or self.read(file, 256).lstrip().lower().startswith((b"<!doctype html", b"<html")):
            return [file.relative_to(self.root).as_posix(), *Page(self.read(file, HEAD_BYTES)).addresses]
        return []

    def _indexed(self) -> Iterator[tuple[str, Path]]:
        indexes = (file for file in self.files if file.name.lower() == INDEX and file.parent == self.root)
        if not (index := min(indexes, default=None)):
            return
        for rows in open_sheet(index, _USUAL_NAMES, {}).pages():
            found = match_names(list(rows.columns), _USUAL_NAMES, {})
            require(index, list(rows.columns), found, list(_USUAL_NAMES), "Call that column {}")
            cells = zip(rows[found["url"]].to_pylist(), rows[found["file"]].to_pylist(), strict=True)
            for row, (address, name) in enumerate(cells):
                if address and name:
                    file = Path(os.path.normpath(self.root / name.replace("\\", "/")))
                    if file not in self.files:
                        raise rows.refusal(row, f"there is no file {name} in {self.root}")
                    yield address, file


def open_saved_pages(lake: Lake, config: Settings) -> SavedPages | None:
    wanted = config.events.pages and not lake.is_forgetting
    return SavedPages(config.events.pages, lake.root) if wanted else None


def saved_file_versions(lake: Lake, config: Settings) -> object:
    saved = open_saved_pages(lake, config)
    return saved and describe_files(map(str, sorted(saved.files)), lake.root)
