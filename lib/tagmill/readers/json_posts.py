"""Posts as JSON objects: a line each, in an array, or a file each."""

import codecs
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import Any

from tagmill.errors import InputError
from tagmill.locations import is_local, locate
from tagmill.readers import limits, streams
from tagmill.readers.column_kinds import IMAGE_ENDING, SAMPLE_ROWS, Kinds, column_kinds
from tagmill.readers.column_names import LIKELY_NAMES
from tagmill.readers.columns import Header, could_be_field, has_privacy, match_columns, require_columns
from tagmill.readers.former_columns import with_former_columns
from tagmill.readers.json_nesting import (
    NestedPost,
    PostFinder,
    leaves,
    member,
    shallow_columns,
    with_inherited_fields,
)
from tagmill.readers.records import RejectedRow
from tagmill.readers.rows import BATCH_ROWS, Rows, as_json, python_fields

Item = tuple[str, int, Any]  # a file, a place in it, and the value there
_BETWEEN_VALUES = re.compile(r"[\s\ufeff,\[\]]*")
_KEY = re.compile(r'"([^"]{1,40})"\s*:')
_SIDECAR = re.compile(rf"([^/]+{IMAGE_ENDING})\.json$", re.IGNORECASE)  # a photo's name, and .json
_KNOWN_PATHS = [tuple(name.split(".")) for names in LIKELY_NAMES.values() for name in names.split()]
_UNREADABLE = (ValueError, RecursionError)
_decoder = json.JSONDecoder(strict=False)


@dataclass(frozen=True)
class JsonColumns:
    """What a file's first posts show of its columns. Each post's own keys then settle which it has."""

    named: Mapping[str, str] = field(default_factory=dict)
    kinds: Kinds = field(default_factory=dict)
    deep: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # paths beyond `shallow_columns`
    header: Header | None = None

    @classmethod
    def of(cls, sample: Sequence[Any], named: Mapping[str, str], file: str | None = None) -> "JsonColumns":
        """With a `file`, posts without tags or a caption are refused."""
        posts = [post for post in sample if isinstance(post, dict)]
        found = [dict(leaves(post)) for post in posts]
        paths = {".".join(path): path for members in found for path in members}
        for name in filter(None, named.values()):  # such as images.2.url
            if any(member(post, name.split(".")) is not None for post in posts):
                paths.setdefault(name, tuple(name.split(".")))
        kinds = column_kinds({name: [members.get(path) for members in found] for name, path in paths.items()})
        nested_posts = [post for post in posts if isinstance(post, NestedPost)]
        inherited = {field: name for nested in nested_posts for field, (name, _) in nested.inherited.items()}
        names = [*paths, *(name for name in inherited.values() if name in named.values())]
        chosen = (
            require_columns(file, names, named, kinds)
            if file and names
            else match_columns(names, named, kinds)
        )
        header = Header.of(names, chosen)
        wanted = {name for _, name in header.read}
        deep = {name: path for name, path in paths.items() if name in wanted or could_be_field(name)}
        # A caption or a privacy mark may be missing from all of the first posts.
        keys = {key for post in posts for key in post}
        deep |= {".".join(path): path for path in _KNOWN_PATHS if path[0] in keys and path[-1] != "0"}
        deep = {name: path for name, path in deep.items() if len(path) > 2 or path[-1].isdecimal()}
        above = [(field, f"{name} (inherited)") for field, name in inherited.items() if field not in chosen]
        read = {name.partition(".")[0] for name in wanted}
        unread = dict.fromkeys(name.partition(".")[0] for name in header.unread)
        return cls(
            named,
            kinds,
            deep,
            Header((*header.read, *above), tuple(key for key in unread if key not in read)),
        )


@dataclass(frozen=True)
class JsonLines:
    """An object a line, in a whole file or some spans of it."""

    path: Path
    columns: JsonColumns
    spans: tuple[streams.Span, ...] = ()

    def split(self) -> list["JsonLines"]:
        spans = streams.find_spans(self.path, streams.read_blocks(self.path))
        return [replace(self, spans=(span,)) for span in spans] or [self]

    def read(self) -> Iterator[Rows]:
        blocks = (span.read(self.path) for span in self.spans) if self.spans else None
        finder = PostFinder(self.columns.named)
        for block in blocks or streams.read_blocks(self.path):
            yield from json_rows(_line_items(str(self.path), block, finder), self.columns)


@dataclass(frozen=True)
class JsonDocument:
    """An array of posts, read a post at a time; or objects, each a post or with posts in it."""

    path: Path
    columns: JsonColumns = field(default_factory=JsonColumns)

    def split(self) -> list["JsonDocument"]:
        return [self]

    def read(self) -> Iterator[Rows]:
        return json_rows(
            ((str(self.path), row, post) for row, post in enumerate(self.posts(), 1)), self.columns
        )

    def posts(self) -> Iterator[Any]:
        return chain.from_iterable(map(PostFinder(self.columns.named).posts, self._values()))

    def objects(self) -> Iterator[Any]:
        """The rows of a table of anything but posts."""
        return chain.from_iterable(map(PostFinder({}).listed, self._values()))

    def _values(self) -> Iterator[Any]:
        chunks = codecs.iterdecode(streams.read_bytes(self.path, streams.BLOCK_BYTES), "utf-8")
        text, at, lines = "", 0, 0
        try:
            for more in chain(chunks, [""]):
                lines += text.count("\n", 0, at)
                text, at = text[at:] + more, 0
                while (at := _BETWEEN_VALUES.match(text, at).end()) < len(text):  # type: ignore[union-attr]
                    try:
                        value, at = _decoder.raw_decode(text, at)
                    except json.JSONDecodeError:
                        if not more:
                            raise
                        break  # the value may end in the next chunk
                    yield value
                if len(text) - at > limits.JSON_VALUE_BYTES:
                    raise ValueError(
                        f"one value is broken, or over {limits.JSON_VALUE_BYTES // limits.MB} MB"
                    )
        except _UNREADABLE as error:
            line = lines + getattr(error, "lineno", text.count("\n", 0, at) + 1)
            raise BrokenJsonError(f"{self.path}, line {line}: {_reason(error)}.") from error


class BrokenJsonError(InputError):
    """A document that does not parse. Unlike a line, it has no next row to go on from."""


def single_post(file: str, finder: PostFinder) -> Item | None:
    """The post, if a small plain file holds one and nothing else."""
    try:
        # A Path costs as much as the parsing.
        with open(file, "rb", buffering=0) if is_local(file) else locate(file).open("rb") as stream:  # noqa: PTH123
            value = json.loads(stream.read())
    except (OSError, *_UNREADABLE):
        return None
    posts = finder.posts(value)
    return (file, 1, posts[0]) if len(posts) == 1 and finder.is_post(posts[0]) else None


def open_json(path: Path, named: Mapping[str, str]) -> JsonLines | JsonDocument:
    """Tell lines from a document, and refuse a file that does not start with posts."""
    lines = streams.read_head(path).removeprefix(codecs.BOM_UTF8).strip().splitlines()[:SAMPLE_ROWS]
    items = _line_items(str(path), streams.Block(1, b"\n".join(lines)), PostFinder(named))
    posts = [item for item in items if type(item) is tuple and isinstance(item[2], dict)]
    enough = 1 if streams.ending(path) in (".jsonl", ".ndjson") else max(2, len(lines) // 2 + 1)
    # Lines that are whole pages can be longer than a line may be.
    if len(posts) < enough or lines[0].startswith(b"[") or len({item[1] for item in posts}) < len(posts):
        sample = list(islice(JsonDocument(path, JsonColumns(named)).posts(), SAMPLE_ROWS))
        return JsonDocument(path, JsonColumns.of(sample, named, str(path)))
    return JsonLines(path, JsonColumns.of([item[2] for item in posts], named, str(path)))


def _line_items(file: str, block: streams.Block, finder: PostFinder) -> Iterator[Item | RejectedRow]:
    for number, line in enumerate(block.data.splitlines(), block.line):
        try:
            if text := line.decode().strip("\ufeff \t,"):
                for post in finder.posts(_decoder.decode(text)):
                    yield file, number, post
        except _UNREADABLE as error:
            yield RejectedRow(file, number, _reason(error), line.decode(errors="backslashreplace"))


def json_rows(items: Iterable[Item | RejectedRow], layout: JsonColumns) -> Iterator[Rows]:
    @lru_cache(maxsize=4096)
    def keys_of_fields(keys: tuple[str, ...]) -> list[tuple[str, str]]:
        found = match_columns(keys, layout.named, layout.kinds)
        shallow = ["" if key in layout.deep else key for key in keys]
        return [(field, keys[at]) for field, at in with_former_columns(shallow, layout.named, found).items()]

    def fields_of(post: dict[str, Any]) -> dict[str, Any]:
        flat = shallow_columns(post)
        if layout.deep:
            members = ((name, member(post, path)) for name, path in layout.deep.items())
            flat = flat | {name: value for name, value in members if value is not None}
        fields = {field: flat[key] for field, key in keys_of_fields(tuple(flat))}
        return with_inherited_fields(fields, post) if fields and type(post) is NestedPost else fields

    items = iter(items)
    while batch := list(islice(items, BATCH_ROWS // 4)):
        yield _rows(batch, fields_of, layout)


def _rows(
    items: list[Item | RejectedRow],
    fields_of: Callable[[dict[str, Any]], dict[str, Any]],
    layout: JsonColumns,
) -> Rows:
    kept, posts, rejected, named = [], [], [], layout.named
    for item in items:
        if isinstance(item, RejectedRow):
            rejected.append(item)
        elif isinstance(item[2], dict) and (fields := fields_of(item[2])):
            kept.append(item)
            posts.append(fields)
        else:
            rejected.append(
                RejectedRow(item[0], item[1], "not an object with a post's fields", as_json(item[2]))
            )
    files, numbers = [item[0] for item in kept], [item[1] for item in kept]
    photos = {file: photo for file in set(files) if "image" not in named and (photo := _photo_beside(file))}
    for file, post in zip(files, posts, strict=True) if photos else ():
        post["image"] = photos.get(file, post.get("image"))
    columns = {field: [post.get(field) for post in posts] for field in set().union(*posts)}
    for row in rejected:
        if has_privacy(columns) or has_privacy(match_columns(_KEY.findall(row.text), named)):
            row.text = ""
    return Rows(
        python_fields(columns), files, numbers, lambda row: as_json(kept[row][2]), rejected, layout.header
    )


def _photo_beside(file: str) -> str | None:
    """The name of the photo that a downloader saved beside its metadata, as a.jpg beside a.jpg.json."""
    sidecar = _SIDECAR.match(file.rpartition("/")[2])
    return sidecar[1] if sidecar and locate(file[: -len(".json")]).exists() else None


def _reason(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "JSON nested too deeply"
    if isinstance(error, UnicodeError):
        return "not UTF-8 or UTF-16 text"
    return f"not JSON: {getattr(error, 'msg', error)}"
