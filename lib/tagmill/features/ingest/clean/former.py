"""The id that format version 1 gave to a row that is now read differently. upsert/former_ids.py uses it.

Such an id is a digest of the post as it was read, so the rules here must never change.
"""

import re
from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.ingest.clean.conventions import Conventions
from tagmill.features.ingest.clean.fields import any_given, placed, prepared
from tagmill.features.ingest.clean.tags import tag_lists
from tagmill.features.ingest.spec import IngestSettings
from tagmill.features.ingest.versions import POST, VERSIONS, are_flagged, content_ids, unequal, with_schema
from tagmill.readers.former_columns import CAPTION_ONLY, FORMER
from tagmill.readers.rows import TAG_LIST, Rows
from tagmill.readers.tag_cells import (
    MORE_THAN_A_SIGN,
    NOT_SEPARATED,
    could_be_tags,
    listed_tags,
    stated_separator,
)
from tagmill.readers.values import Parsed

_SEPARATORS = ("|", ";", "\n", "，", "、", ",")
_AS_WRITTEN = ("user_id", "subject", "text", "image")  # with R's NA, markup and videos


def with_former_ids(
    posts: pa.Table,
    rows: Rows,
    conventions: Conventions,
    settings: IngestSettings,
    parse: Callable[[str, pa.Array], Parsed],
) -> pa.Table:
    count = len(posts)
    written = {
        name: cells.fill_null(rows.null_text) if rows.null_text else cells
        for name, cells in rows.fields.items()
    }
    former = prepared({name.removeprefix(FORMER): written[name] for name in written if FORMER in name})[0]
    if not (former or posts["post_id"].null_count):
        return posts
    fields = prepared({name: written[name] for name in written if FORMER not in name})[0]
    other_columns = any_given(list(former.values()), count)
    content = {name: posts[name].combine_chunks() for name in POST.names}
    content |= {name: parse(name, fields[name]).values for name in _AS_WRITTEN if name in fields}
    for name, today in content.items() if former else ():
        cells = former.get(name)
        is_same = cells is not None and name in fields and cells.equals(fields[name])
        if not (is_same or name == "tags" or (name == "source" and settings.source)):
            then = pa.scalar(None, today.type) if cells is None else parse(name, cells).values
            content[name] = pc.if_else(other_columns, then, today)

    ids, made = pc.if_else(other_columns, content["post_id"], None), np.array(content["post_id"].is_null())
    if made.any():
        tagged = former if former.keys() & {"tags", CAPTION_ONLY} else fields
        given = _tag_fields(tagged, conventions, settings.tag_separator)
        content["tags"] = tag_lists(given | {"text": content["text"]}, count, str, with_junk=True).tags
        differs = [unequal(content[name], posts[name]) for name in ("tags", *_AS_WRITTEN)]
        made &= np.any([other_columns, are_flagged(posts, "one_tag") & ("tags" in fields), *differs], axis=0)
        digests = content_ids(placed(with_schema(posts, POST, **content).filter(made)), with_counts=True)
        ids = pc.replace_with_mask(ids, pa.array(made), digests)
    return with_schema(posts, VERSIONS, former_id=ids, former_made=made)


def _tag_fields(fields: dict[str, pa.Array], conventions: Conventions, stated: str) -> dict[str, pa.Array]:
    given: dict[str, pa.Array] = {name: fields[name] for name in ("tag", "tag_list") if name in fields}
    if "tags" in fields:
        sign = stated_separator(stated) if stated else _usual_separator(conventions.tag_cells)
        cells = fields["tags"].to_pylist()
        listed = given["tag_list"].to_pylist() if "tag_list" in given else [None] * len(cells)
        lists = [
            (tags or []) + _split_cell(cell, sign) if cell else tags
            for tags, cell in zip(listed, cells, strict=True)
        ]
        given["tag_list"] = pa.array(lists, TAG_LIST)
    return given


def _usual_separator(cells: pa.Array) -> str | None:
    cells = cells.filter(pc.invert(pc.match_substring_regex(cells, NOT_SEPARATED)))
    has = {sign: np.array(pc.match_substring(cells, sign), bool) for sign in (*_SEPARATORS, " ")}
    sign = max(_SEPARATORS, key=lambda sign: has[sign].sum())
    return sign if has[sign].sum() >= max(1, (has[" "] & ~has[sign]).sum()) else None


def _split_cell(cell: str, separator: str | None) -> list[str | None]:
    """It knew fewer signs than `split_cell` does, and no hashtag that is glued to a word."""
    if (listed := listed_tags(cell)) is not None:
        return listed
    if cell[0] in "#＃":
        return list(re.split(r"[\s#＃,;|，、]+", cell))
    signs = (sign for sign in _SEPARATORS if sign in cell and could_be_tags(cell.split(sign)))
    if not (sign := separator or next(signs, None)):
        return [quoted or word for quoted, word in re.findall(r'"([^"]*)"|([^\s,;|]+)', cell)]
    pieces = cell.split(sign)
    if re.search(MORE_THAN_A_SIGN, cell):
        pieces = [tag.strip() for piece in pieces for tag in re.split(r" [#＃](?=[^\W\d])", piece)]
        pieces = [tag[1:-1] if tag[:1] + tag[-1:] in ('""', "''") else tag for tag in pieces]
    return list(pieces)
