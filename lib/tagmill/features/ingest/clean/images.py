"""Where a post's photo is: a URL, or an absolute path that stays inside the input."""

# Paths stay strings here: pathlib is ten times slower, and this runs for every photo.
# ruff: noqa: PTH114, PTH118, PTH120

import os.path
import re
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.locations import WEB_URL
from tagmill.readers.values import Parsed, parse_distinct
from tagmill.stores import SCHEMES

_URL = rf"(?i)^(https?|{SCHEMES})://"


def image_paths(texts: pa.Array, files: Sequence[str], within: Sequence[Path] | None) -> Parsed:
    """Resolve each path against its row's file. One that leaves all the folders `within` is a fault."""
    if pc.all(pc.match_substring_regex(texts, WEB_URL), min_count=0).as_py():
        return Parsed(texts, {})
    inside = tuple(os.path.join(str(folder), "") for folder in within or ())
    real_folder = lru_cache(maxsize=None)(os.path.realpath)

    def resolve(path: str) -> str:
        if re.match(_URL, path) and not path.startswith(inside):
            return path
        if scheme := re.match(_URL, path):
            return checked(scheme[0] + os.path.normpath(path[scheme.end() :]))
        if "\0" in path:
            raise ValueError("is not a path")
        folder, name = os.path.split(path)
        path = os.path.normpath(os.path.join(real_folder(folder), name))
        checked(os.path.realpath(path) if os.path.islink(path) else path)
        return path

    def checked(path: str) -> str:
        if within is not None and not path.startswith(inside):
            raise ValueError("lies outside the input's folder; allow that with --outside-images")
        return path

    joined = [text and _beside(file, text) for file, text in zip(files, texts.to_pylist(), strict=True)]
    return parse_distinct(pa.array(joined, pa.string()), resolve, pa.string())


def _beside(file: str, text: str) -> str:
    if re.match(_URL, text):
        return text
    if text.startswith("file:/"):
        text = unquote(re.sub(r"^file:(//[^/]*)?", "", text))
    return os.path.join(os.path.dirname(file), text.replace("\\", "/"))
