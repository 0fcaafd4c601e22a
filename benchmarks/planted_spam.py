"""Generated posts whose tags are no words, with spam planted in them."""

from typing import Literal

import numpy as np
import pyarrow as pa

from tagmill.lake.store import Lake
from tagmill.lake.tables import POST_SUBJECTS, POSTS

Spam = Literal["pasted", "scattered", "none"]

SPAM_TAGS = 150
TOPIC_TAGS = 100
BLOCKS, BLOCK_TAGS = 40, 12
SPAMMERS = 0.3  # the share of owners


def generate(posts: int, spam: Spam, seed: int = 0) -> pa.Table:
    """Posts with owners and subjects. A spam tag starts with s, and a topic's tag with t.

    Pasted spam ends most posts of some owners, as a block. Scattered spam is drawn one tag at a time for any
    post, and then the order of a post's tags means nothing.
    """
    rng, topics = np.random.default_rng(seed), int(np.clip(posts**0.5 / 8, 6, 100))
    spam_tags, owners = min(SPAM_TAGS, posts // 100), max(posts // 10, 1)
    owner, topic = rng.integers(owners, size=posts), _zipf(rng, topics, posts, 0.5)
    post = np.repeat(np.arange(posts), 2 + rng.poisson(4, posts))
    about = (topic[post] + (rng.random(len(post)) < 0.1)) % topics  # a topic shades into the next
    tag = spam_tags + about * TOPIC_TAGS + _zipf(rng, TOPIC_TAGS, len(post), 1)
    if spam == "pasted":
        blocks = _zipf(rng, spam_tags, BLOCKS * BLOCK_TAGS, 0.3).reshape(BLOCKS, -1)
        pastes = np.flatnonzero((owner < SPAMMERS * owners) & (rng.random(posts) < 0.8))
        spammed, planted = np.repeat(pastes, BLOCK_TAGS), blocks[owner[pastes] % BLOCKS].ravel()
    else:
        spammed = np.repeat(np.arange(posts), rng.poisson(3 if spam == "scattered" else 0, posts))
        planted = _zipf(rng, spam_tags, len(spammed), 0.7)
    post, tag = np.append(post, spammed), np.append(tag, planted)
    distinct = np.sort(np.unique(post << 32 | tag, return_index=True)[1])
    uses = distinct if spam == "pasted" else rng.permutation(distinct)
    uses = uses[np.argsort(post[uses], kind="stable")]
    # Digits of another script, so that no tag is read as a word, a date or a camera.
    names = [
        ("s" if one < spam_tags else "t") + "".join(chr(0x10D0 + int(digit)) for digit in str(one))
        for one in range(tag.max() + 1)
    ]
    offsets = np.searchsorted(post[uses], np.arange(posts + 1)).astype(np.int32)
    return pa.table(
        {
            "post_id": pa.array(np.arange(posts)).cast(pa.string()),
            "user_id": pa.array(owner).cast(pa.string()),
            "subject": pa.array(topic).cast(pa.string()),
            "tags": pa.ListArray.from_arrays(offsets, pa.array(names).take(tag[uses])),
        }
    )


def store_posts(lake: Lake, posts: pa.Table) -> None:
    """Fill a new lake with posts that have some of the columns of `posts`, as if they had been ingested."""
    columns = [
        posts[f.name] if f.name in posts.column_names else pa.nulls(len(posts), f.type) for f in POSTS.arrow
    ]
    stored = pa.table(columns, names=POSTS.names).cast(POSTS.arrow)
    lake.replace(POSTS, stored)
    lake.replace(POST_SUBJECTS, stored.select(POST_SUBJECTS.names).drop_null())


def _zipf(rng: np.random.Generator, choices: int, count: int, skew: float) -> np.ndarray:
    weights = (np.arange(choices) + 1.0) ** -skew
    return rng.choice(choices, count, p=weights / weights.sum())
