"""Captions that are HTML, as in the feeds of Flickr and Tumblr, or a list of texts, as scrapers save them."""

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.features.ingest.exports.fields import plain_text
from tagmill.readers.column_kinds import listed_texts
from tagmill.readers.rows import as_text


def as_shown(captions: pa.Array) -> pa.Array:
    is_html, is_list = (pc.starts_with(captions, start) for start in ("<p>", "["))
    unusual = pc.or_(is_html, is_list).fill_null(False)
    if not pc.any(unusual).as_py():
        return captions
    shown = [_shown(caption).strip() or None for caption in captions.filter(unusual).to_pylist()]
    return pc.replace_with_mask(captions, unusual, pa.array(shown, pa.string()))


def _shown(caption: str) -> str:
    if caption.startswith("<p>"):
        return plain_text(caption)
    texts = listed_texts(caption)
    return caption if texts is None else as_text("\n".join(texts)) or ""
