"""McParlane's (2016) fair choice of classes, for a user who names none."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tagmill.artifacts import fetch_jar
from tagmill.text.lexicon import WORDNET
from tagmill.text.lexicon_builder.wordnet import LOCATION, WordNet, read_wordnet

TIME = 28  # WordNet's lexicographer file
# Labels that photos show alike, though WordNet gives them different meanings; each with its class.
VISUAL_SYNONYMS = {"home": "house"}


def fair_labels(vocabulary: pa.Table, most_tags: int) -> list[str]:
    """The nouns, other than times and places, among the tags with the most owners.

    Tags about devices, awards and groups go first, and visual synonyms are merged.
    """
    tags = vocabulary.filter(pc.invert(pc.is_in(vocabulary["kind"], pa.array(["bait", "camera or app"]))))
    tags = tags.take(np.lexsort((tags["tag_id"].to_numpy(), -tags["owners"].to_numpy()))[:most_tags])
    labels = merge_visual_synonyms(pc.list_flatten(tags.filter(tags["kind"].is_null())["labels"]))
    wordnet = read_wordnet(fetch_jar(WORDNET))
    return sorted(label for label in labels.unique().to_pylist() if _is_a_thing(label, wordnet))


def merge_visual_synonyms(labels: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Each label's class. Other synonyms have one label already."""
    for synonym, name in VISUAL_SYNONYMS.items():
        labels = pc.if_else(pc.equal(labels, synonym), name, labels)
    return labels


def _is_a_thing(label: str, wordnet: WordNet) -> bool:
    nouns = (sense for sense in wordnet.senses.get(label, []) if sense.part == "n" and not sense.is_proper)
    first = next(nouns, None)
    return first is not None and wordnet.synsets[first.synset].file not in (TIME, LOCATION)
