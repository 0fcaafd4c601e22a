"""Suggest tags for each event that a user asked about, from its messages and its article."""

import hashlib
from importlib.metadata import version
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from tagmill.cli import submit
from tagmill.features.events.outside_text import OutsideText, has_one_owner
from tagmill.features.events.spec import EVENT_INDEX, EVENT_SOURCES, EVENT_TAGS, EVENT_TEXTS
from tagmill.lake.cache import read_cache, write_cache
from tagmill.lake.store import Lake
from tagmill.settings import Settings
from tagmill.text.lexicon import load_lexicon
from tagmill.text.reading import TagReader
from tagmill.text.user_lists import read_word_lists

CACHE = "event-tags"


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    sources = lake.load(EVENT_SOURCES)

    # The model is slow, so an event keeps its tags while its texts and the settings stay the same.
    reader = TagReader(load_lexicon(), read_word_lists(config))
    min_owners = 1 if has_one_owner(lake) else config.recommender.min_owners
    inputs = [version("tagmill"), config.outside, min_owners, reader.lists.labels()]
    cache, digests = read_cache(lake, CACHE), {}
    before = cache["digests"] if cache.get("tables") == _fingerprints(lake) else {}
    old_tags, old_index = lake.load(EVENT_TAGS), lake.load(EVENT_INDEX)
    tags, index, texts = [], [EVENT_INDEX.arrow.empty_table()], []
    with lake.connect() as db:
        for event in pc.unique(sources["event"]).sort().to_pylist():
            own = pc.field("event") == event
            outside = OutsideText.of(db, event, sources.filter(own).to_pylist(), config.outside.messages)
            digests[event] = hashlib.sha256(repr([inputs, outside]).encode()).hexdigest()
            texts += outside.texts()
            if digests[event] == before.get(event):
                tags += old_tags.filter(own).to_pylist()
                index.append(old_index.filter(own))
            elif outside.posts or outside.paragraphs:
                new_tags, terms = outside.suggestions(lake.spark, reader, config.outside, min_owners)
                tags += new_tags
                index.append(pa.Table.from_pylist(terms, EVENT_INDEX.arrow))
    lake.replace(EVENT_INDEX, pa.concat_tables(index))
    lake.replace(EVENT_TAGS, pa.Table.from_pylist(tags, EVENT_TAGS.arrow))
    lake.replace(EVENT_TEXTS, pa.Table.from_pylist(texts, EVENT_TEXTS.arrow))
    write_cache(lake, CACHE, {"digests": digests, "tables": _fingerprints(lake)})
    return {"events": len(digests)}


def _fingerprints(lake: Lake) -> list[str | None]:
    return [lake.fingerprint(table) for table in (EVENT_TAGS, EVENT_INDEX)]


if __name__ == "__main__":
    submit("event-tags")
