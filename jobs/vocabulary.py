"""Count the tags, turn the posts into integers, and read each tag's words."""

from typing import Any

import pyarrow.compute as pc

from tagmill.cli import submit
from tagmill.features.tags.spec import POST_TAG_IDS, VOCABULARY
from tagmill.features.tags.vocabulary import (
    add_words,
    count_owners,
    encode_posts,
    settle_false_friends,
    tabulate,
    usual_spellings,
)
from tagmill.lake.store import Lake
from tagmill.lake.tables import POST_SUBJECTS, POSTS
from tagmill.settings import Settings
from tagmill.spark.batches import cached, distribute, map_with
from tagmill.text.user_lists import read_word_lists
from tagmill.text.vocabulary import count_strings, fit_reader


def run(lake: Lake, config: Settings) -> dict[str, Any]:
    lists = read_word_lists(config)
    counts = count_strings(lake.scan(POSTS, ["tags"]), "tags")
    counts = counts.filter(pc.field("text") != "")  # another engine may have written an empty tag, or a null
    tags = counts["text"].combine_chunks()

    posts = lake.scan(POSTS, ["post_id", "user_id", "tags"])
    lake.replace(POST_TAG_IDS, encode_posts(posts, lake.scan(POST_SUBJECTS), tags, lake.rows(POSTS)))
    tagged_posts = lake.rows(POST_TAG_IDS)

    owners = count_owners(lake.scan(POST_TAG_IDS, ["tag_ids", "owner_uses"]), len(tags))
    typed = usual_spellings(tags, count_strings(lake.scan(POSTS, ["typed_tags"]), "typed_tags"))
    vocabulary = tabulate(counts, owners, typed, tagged_posts)
    parts, reader = distribute(lake.spark.sparkContext, vocabulary), fit_reader(vocabulary, lists)
    with cached(map_with(parts, add_words, reader)) as read:
        tag_ids = lake.scan(POST_TAG_IDS, ["tag_ids"])
        lake.replace(VOCABULARY, settle_false_friends(vocabulary, read, tag_ids, reader))
    return {"tags": len(tags), "tagged_posts": tagged_posts}


def describe(lake: Lake, details: dict[str, Any]) -> list[str]:
    return [f"Tags: {details['tags']:,} distinct, on {details['tagged_posts']:,} posts"]


if __name__ == "__main__":
    submit(__file__)
