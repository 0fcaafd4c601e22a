"""Captions and tags that are HTML, as feeds and pages have them, and captions that are a list of texts."""

import re
from collections.abc import Callable, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.ingest.exports.fields import link_texts, plain_text
from tagmill.readers.column_kinds import listed_texts
from tagmill.readers.rows import as_json, as_text

_LINK = r"<a [^<>]*href=[^<>]*>"
_TO_A_TAG = r"""<a [^<>]*(?:/(?:tags?|tagged|hashtags?)/[^"'\s<>]|rel=["']?(?:\w+ )*tag\b)[^<>]*>"""
_LINKS = rf"^(?:<[^<>]*>\s*)*{_LINK}"
_HTML = rf"^<p>|{_TO_A_TAG}|{_LINK}[#＃]"


def without_markup(fields: Mapping[str, pa.Array]) -> dict[str, pa.Array]:
    """A post with no tags of its own takes those that its caption links to, after its hashtags."""
    shown = dict(fields)
    if "tags" in fields:
        shown["tags"] = _replaced(fields["tags"], _matching(fields["tags"], _LINKS), _listed_links)
    if (captions := fields.get("text")) is None:
        return shown
    is_list, is_html = _matching(captions, r"^\["), _matching(captions, _HTML)
    shown["text"] = _replaced(_replaced(captions, is_list, _lines), is_html, plain_text)
    if pc.any(is_html).as_py() and "more_tags" not in fields:
        for name in fields.keys() & {"tags", "tag_list"}:
            is_html = pc.and_(is_html, fields[name].is_null())
        shown["more_tags"] = _replaced(pc.if_else(is_html, captions, None), is_html, _linked_tags)
    return shown


def _matching(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(cells, pattern).fill_null(False)


def _replaced(cells: pa.Array, chosen: pa.Array, change: Callable[[str], str]) -> pa.Array:
    if not pc.any(chosen).as_py():
        return cells
    changed = [change(cell).strip() or None for cell in cells.filter(chosen).to_pylist()]
    return pc.replace_with_mask(cells, chosen, pa.array(changed, pa.string()))


def _listed_links(html: str) -> str:
    return as_json(link_texts(html))


def _linked_tags(html: str) -> str:
    links = (link for link in re.split(r"(?=<a )", html) if re.match(_TO_A_TAG, link))
    return _listed_links("".join(links))


def _lines(caption: str) -> str:
    texts = listed_texts(caption)
    return caption if texts is None else as_text("\n".join(texts)) or ""
