"""Score every tag by how evenly it spreads over unrelated subjects, and by how it is used."""

from functools import partial
from typing import Any

from tagmill.cli import submit
from tagmill.features.tags.bait import count_tags, score_stophashtags
from tagmill.features.tags.spec import POST_TAG_IDS, STOPHASHTAGS, VOCABULARY
from tagmill.lake.store import Lake
from tagmill.settings import Settings
from tagmill.text.user_lists import read_list
from tagmill.text.vocabulary import in_id_order


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    stop, keep = read_list(config, "words.stop"), read_list(config, "words.keep")
    vocabulary = in_id_order(
        lake.load(VOCABULARY, ["tag", "tag_id", "posts", "owners", "kind", "visibility"])
    )
    scan = partial(lake.scan, POST_TAG_IDS)
    counts = count_tags(scan, vocabulary, lake.rows(POST_TAG_IDS), config.stophashtags.subjects)
    scores, threshold = score_stophashtags(counts, vocabulary, stop, keep, config.stophashtags)
    lake.replace(STOPHASHTAGS, scores)
    return {"subjects": counts.subjects.names.to_pylist(), "published_threshold": threshold}


if __name__ == "__main__":
    submit(__file__)
