"""What the corpus says of each tag: its words, its neighbours, its authority, and whether it is bait."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from tagmill.lake.tables import POST_SUBJECTS, POSTS
from tagmill.spec import Feature
from tagmill.spec.commands import CHECKING, STAGES, Commands
from tagmill.spec.job import Job
from tagmill.spec.settings import Positive, Share
from tagmill.spec.table import Result, table

VOCABULARY = table(
    "vocabulary",
    "One row per tag.",
    Result(tags=("tag",)),
    tag=("string", "The tag."),
    tag_id=("int", "The tag's rank by posts, from 0; ties go by tag."),
    posts=("bigint", "Posts that carry the tag."),
    owners=("bigint", "Distinct owners who used it."),
    idf=("double", "ln(posts with any tag / posts)."),
    words=("array<string>", "The tag split into words."),
    labels=("array<string>", "The lemmas that the tag can give a photo."),
    kind=("string", "What its words rule it out as: sensitive, bait, camera or app, place, date; or null."),
    visibility=("float", "From 0 to 1, how likely the words name something to be seen; null if unknown."),
    english=("string", "Its words in English, if it was translated."),
    languages=(
        "array<string>",
        "The languages that it may be in, as ISO 639-1 codes; none for a false friend.",
    ),
)

POST_TAG_IDS = table(
    "post_tag_ids",
    "One row per post that has tags, as the integers that the kernels read.",
    Result(post="post_id", owner="user_id"),
    post_id=("string", "The post."),
    post_key=("bigint", "A hash of post_id, for samples that are the same on every run."),
    owner_key=("bigint", "A hash of the owner, or of the post where it has none."),
    user_id=("string", "The owner."),
    subjects=("array<string>", "The subjects that the post was found under."),
    tag_ids=("array<int>", "The post's tags, as vocabulary.tag_id."),
    owner_uses=("array<int>", "For each of tag_ids, how many of this owner's posts carry it."),
    owner_posts=("int", "How many posts with tags this owner has."),
)

STOPHASHTAGS = table(
    "stophashtags",
    "One row per tag.",
    Result(tags=("tag",)),
    tag=("string", "The tag."),
    subjects=("int", "How many of the unrelated subjects it occurs under."),
    published_score=("double", "Giannoulakis's S_H, which grows with the sample."),
    published_stop=("boolean", "Whether published_score is above Otsu's threshold."),
    evenness=("double", "From 0 to 1, how evenly the tag's rate spreads over the subjects."),
    score=("double", "From 0 to 1, how likely the tag is bait, by its evenness, words and usage."),
    is_stop=("boolean", "Whether the tag is a stophashtag."),
)

COOCCURRENCE = table(
    "cooccurrence",
    "One row per tag and neighbour: each tag's strongest neighbours by weight, ties by `other`.",
    Result(tags=("tag", "other")),
    tag=("string", "The tag."),
    other=("string", "Its neighbour."),
    posts=("bigint", "Posts that carry both."),
    weight=("double", "posts / posts(tag) * idf(other)."),
)

TAG_HITS = table(
    "tag_hits",
    "One row per tag of the owner-tag graph.",
    Result(tags=("tag",)),
    tag=("string", "The tag."),
    authority=("double", "HITS authority; the column sums to 1. High means generic, not right."),
)

USER_HITS = table(
    "user_hits",
    "One row per owner of the owner-tag graph.",
    Result(post="post_id", owner="user_id"),
    user_id=("string", "The owner; null for a post that has none and counts as its own."),
    post_id=("string", "That post, where user_id is null."),
    hub=("double", "HITS hub value; the column sums to 1."),
)


class CooccurrenceSettings(Struct, frozen=True):
    top: Annotated[int, Meta(ge=1, le=10_000)]
    min_posts: Positive


class StophashtagSettings(Struct, frozen=True):
    subjects: Annotated[int, Meta(ge=3, le=1_000)]
    subject_weight: Share
    threshold: Share


class HitsSettings(Struct, frozen=True):
    start: Literal["lanczos", "ones"]
    tolerance: Annotated[float, Meta(ge=1e-12)]
    max_rounds: Positive


TAG_JOBS = (
    Job(
        "vocabulary",
        "count the tags and read their words",
        reads=(POSTS, POST_SUBJECTS),
        writes=(VOCABULARY, POST_TAG_IDS),
        settings=("words.compounds", "words.synonyms"),
        effort=18,
        in_main_job=True,
    ),
    Job(
        "cooccurrence",
        "find the tags that go together",
        reads=(VOCABULARY, POST_TAG_IDS),
        writes=(COOCCURRENCE,),
        settings=("cooccurrence",),
        effort=7,
        in_main_job=True,
    ),
    Job(
        "stophashtags",
        "find the tags that go with anything",
        reads=(VOCABULARY, POST_TAG_IDS),
        writes=(STOPHASHTAGS,),
        settings=("stophashtags", "words.stop", "words.keep"),
        effort=4,
        in_main_job=True,
    ),
    Job(
        "hits",
        "rank owners and tags by HITS",
        reads=(VOCABULARY, POST_TAG_IDS),
        writes=(TAG_HITS, USER_HITS),
        settings=("hits",),
        effort=18,
        in_main_job=True,
    ),
)


def _add_commands(commands: Commands) -> None:
    for job in TAG_JOBS:
        commands.add_job(STAGES, job)
    split = commands.add(
        CHECKING, "split", f"{__package__}.commands:split", "split hashtags into words", quick=True
    )
    split.add_argument("hashtags", nargs="*", metavar="HASHTAG", help="default: standard input")
    summary = "the splitting of hashtags, against right splits"
    evaluation = commands.add_evaluation("splitting", f"{__package__}.evaluation:evaluate", summary)
    evaluation.add_argument(
        "--gold", type=Path, required=True, metavar="FILE", help="a table of hashtag and words"
    )


FEATURE = Feature(
    _add_commands,
    jobs=TAG_JOBS,
    settings={
        "cooccurrence": CooccurrenceSettings,
        "stophashtags": StophashtagSettings,
        "hits": HitsSettings,
    },
)
