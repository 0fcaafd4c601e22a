"""Fields whose meaning depends on other columns, or on other rows."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.locations import WEB_URL
from tagmill.readers.column_kinds import IMAGE_ENDING
from tagmill.readers.columns import SMALLER_IMAGE, STILL, numbered_fields
from tagmill.readers.rows import Rows

ROWS_COMPARED = 200_000
_FIRST_CELLS = 1_000  # are checked before the rest, as they rule out most files
_VIDEO_ENDING = r"\.(?:mp4|mov|webm|m4v)"
_VIDEO = rf"(?i){_VIDEO_ENDING}(?:\?|$)|^video$"
_FILE_END = rf"(?:{IMAGE_ENDING}|{_VIDEO_ENDING})(?:\?[^\s;|,]*)?"
_SEVERAL_FILES = rf"(?is)^(.+?{_FILE_END}) ?[;|,\n].+{_FILE_END}$"
_WRITTEN_LIST = r"""(?s)^\[(?:['"](https?://[^\s'"]+)['"].*)?\]$"""
_SEVERAL_TAGS = r"^[\[{(]|[,;|\n，、]|[^\s#＃]\s*[#＃]|\S+(\s+\S+){4}"


def settle(fields: Mapping[str, pa.Array], has_row_per_tag: Callable[[], bool]) -> dict[str, pa.Array]:
    """`has_row_per_tag` is about the whole file, and is asked only if these rows allow it."""
    settled = dict(fields)
    for name in sorted(name for name in fields if name.startswith(SMALLER_IMAGE)):
        settled["image"] = pc.coalesce(_urls(settled["image"]), _urls(settled.pop(name)))
    still = settled.pop(STILL, None)
    if "image" in settled:
        settled["image"] = _first_photos(settled["image"], still)
    if (unknown := settled.pop("taken_unknown", None)) is not None and "taken_at" in settled:
        is_unknown = pc.is_in(unknown, pa.array(["1", "true", "True", "TRUE"]))
        settled["taken_at"] = pc.if_else(is_unknown, None, settled["taken_at"])
    if _may_be_tag_rows(settled) and has_row_per_tag():
        settled["tag"] = settled.pop("tags")
    return settled


def error_rows(fields: Mapping[str, pa.Array]) -> dict[int, str]:
    """The rows that a scraper wrote in place of a post that it could not fetch."""
    if (errors := fields.get("error")) is None:
        return {}
    failed = np.array(errors.is_valid()) & ~np.array(
        pc.is_in(pc.utf8_lower(errors), pa.array(["0", "false"]))
    )
    for name in {"post_id", "text", "tags", "tag_list", "tag", "image"} & fields.keys():
        failed &= np.array(fields[name].is_null())
    return {
        row: f"the scraper's error: {errors[row].as_py()[:60]}" for row in np.flatnonzero(failed).tolist()
    }


def repeats_posts_by_tag(batches: Iterable[Rows]) -> bool:
    """Whether posts repeat with another tag, while no cell holds two tags and all other fields agree."""
    tables: list[pa.Table] = []
    for rows in batches:
        if not rows.fields:
            continue
        if not _may_be_tag_rows(rows.fields):
            return False
        tables.append(pa.table({name: cells for name, cells in rows.fields.items() if name != "tag_list"}))
        if sum(map(len, tables)) >= ROWS_COMPARED:
            break
    if not tables:
        return False
    table = pa.concat_tables(tables, promote_options="default")
    key = "post_id" if "post_id" in table.column_names else "image"
    table = table.filter((pc.field(key) != "") & (pc.field("tags") != ""))

    def distinct(*names: str) -> int:
        return len(table.group_by(list(names), use_threads=False).aggregate([]))

    others = [name for name in table.column_names if name not in ("tags", "subject")]
    if 2 * _count_spaced(table["tags"]) >= len(table):
        return False
    return distinct(key, "tags") > distinct(key) == distinct(*others)


def _may_be_tag_rows(fields: Mapping[str, pa.Array]) -> bool:
    if "tags" not in fields or "tag" in fields or not fields.keys() & {"post_id", "image"}:
        return False
    if numbered_fields(fields) or ("tag_list" in fields and len(fields["tag_list"].drop_null())):
        return False
    cells = fields["tags"]
    if 2 * _count_spaced(cells[:_FIRST_CELLS]) > _FIRST_CELLS:
        return False
    return not any(
        pc.any(pc.match_substring_regex(some, _SEVERAL_TAGS)).as_py()
        for some in (cells[:_FIRST_CELLS], cells)
    )


def _count_spaced(cells: pa.Array) -> int:
    """Where most cells have spaces, those stand between tags."""
    return int(pc.sum(pc.match_substring_regex(cells, r"\S\s+\S"), min_count=0).as_py())


def _first_photos(images: pa.Array, stills: pa.Array | None) -> pa.Array:
    """Of several files in a cell, the first; for a video, its still or nothing."""
    for several in (_WRITTEN_LIST, _SEVERAL_FILES):
        if pc.any(pc.match_substring_regex(images, several)).as_py():
            images = pc.replace_substring_regex(images, several, r"\1")
    is_video = pc.match_substring_regex(images, _VIDEO)
    return pc.if_else(is_video, stills, images) if pc.any(is_video).as_py() else images


def _urls(cells: pa.Array) -> pa.Array:
    return pc.if_else(pc.match_substring_regex(cells, WEB_URL), cells, None)
