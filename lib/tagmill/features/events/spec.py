"""Summaries of events, and tags for new ones from outside text."""

from pathlib import Path
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from tagmill.features.images.spec import IMAGES
from tagmill.features.labels.spec import ADDED_TAGS
from tagmill.lake.tables import POST_SUBJECTS, POSTS
from tagmill.spec import Feature, Section
from tagmill.spec.commands import SUGGESTING, USES, Commands, count, positive
from tagmill.spec.job import Job
from tagmill.spec.settings import Count, Positive, Share
from tagmill.spec.table import Input, Result, table

_EVENT = ("string", "The subject or hashtag: no #, NFKC, lower case.")
_RANK = ("int", "From 1, within the event and the method.")
_SCORE = ("double", "Higher is better. Methods have scales of their own.")
_DELETE_EVENTS, _DELETE_PAGES = f"{__package__}.removal:delete_events", f"{__package__}.removal:delete_pages"

EVENT_SOURCES = table(
    "event_sources",
    "One row per text that a user gave for an event. It is never recomputed.",
    Input(post="post_id", owner="user_id", restore_key=("event", "post_id")),
    event=_EVENT,
    kind=("string", "`message`, `article`, or `lake` for a row that stands for the event's posts."),
    text=("string", "The message or the whole article; null for `lake`."),
    post_id=("string", "The message's id, where its file had one."),
    user_id=("string", "Its writer, where its file had one."),
)

EVENT_TAGS = table(
    "event_tags",
    "One row per event, method and tag that is suggested before any is typed.",
    Result(step=_DELETE_EVENTS),
    event=_EVENT,
    method=("string", "`default`, or a baseline such as `tfidf` or `tfidf-and-article`."),
    tag=("string", "The tag as a hashtag would spell it: no # or spaces, NFKC, lower case."),
    rank=("int", "From 1."),
    score=_SCORE,
)

EVENT_INDEX = table(
    "event_index",
    "One row per event and term of its outside text. Suggestions for typed tags are worked out from it.",
    Result(step=_DELETE_EVENTS),
    event=_EVENT,
    term=("string", "As `tag` in `event_tags`."),
    messages=("array<int>", "The messages that have it, numbered from 0 within the event."),
    event_messages=("int", "How many messages the event has."),
    article_uses=("int", "Its uses in the article; 0 unless it is a noun or a name."),
    score=("double", "The default's, for no typed tag; 0 for a term that it never suggests."),
)

EVENT_TEXTS = table(
    "event_texts",
    "One row per text to show beside an event's photos: its most shared messages, and its article's start.",
    Result(step=_DELETE_EVENTS),
    event=_EVENT,
    kind=("string", "`message`, or `article` for one paragraph of it."),
    text=("string", "Plain text."),
    rank=("int", "From 1, within the event and the kind."),
)

NAMED_EVENTS = table(
    "_named_events",
    "One row per event that was named in a command. It is dropped by the first run that finds no post on it.",
    Input(),
    event=_EVENT,
)

EVENTS = table(
    "events",
    "One row per event.",
    Result(step=_DELETE_EVENTS),
    event=_EVENT,
    posts=("bigint", "Its posts."),
    owners=("bigint", "Their distinct owners, in the posts that were read."),
    images=("bigint", "Its distinct photos, in messages and on pages, with near-copies as one."),
    started_at=("timestamp", "When the first post was uploaded, in UTC."),
    ended_at=("timestamp", "When the last one was."),
    title=("string", "The sentence that best sums up its messages; null where they have only hashtags."),
)

EVENT_IMAGES = table(
    "event_images",
    "One row per event, method and image.",
    Result(post="post_id", step=_DELETE_EVENTS),
    event=_EVENT,
    method=(
        "string",
        "`default`, `frequency`, `twr`, `web`, or `p-` or `s-` before `messages`, `pages` or `both`.",
    ),
    post_id=("string", "The post that has the image, or that links to its page."),
    rank=_RANK,
    score=_SCORE,
    page=("string", "The page, as the post links to it; null for a post's own image."),
    image=("string", "The image's address on that page; null for a post's own image."),
    duplicate_group=("string", "The same for an image and its near-copies."),
    posts=("bigint", "The event's posts that have it or a near-copy, or link to one."),
)

EVENT_TERMS = table(
    "event_terms",
    "One row per event, method and term.",
    Result(step=_DELETE_EVENTS),
    event=_EVENT,
    method=("string", "`default`, `tfidf` or `frequency`."),
    term=("string", "A word, a hashtag, or a name without its spaces."),
    rank=_RANK,
    score=_SCORE,
)

EVENT_POSTS = table(
    "event_posts",
    "One row per event, method and top message.",
    Result(post="post_id", step=_DELETE_EVENTS),
    event=_EVENT,
    method=("string", "`default`, or `frequency` for the most shared."),
    post_id=("string", "A post with this message."),
    rank=_RANK,
    score=_SCORE,
    text=("string", "Its text, or its tags where it has none."),
    posts=("bigint", "The event's posts with this message."),
)

SUB_EVENTS = table(
    "sub_events",
    "One row per event and large cluster of its messages.",
    Result(post="post_id", step=_DELETE_EVENTS),
    event=_EVENT,
    rank=("int", "From 1, the largest first."),
    posts=("bigint", "The posts in it."),
    events=("int", "The events in which its leading message is much shared. Spam is in many."),
    post_id=("string", "A post with its leading message."),
    text=("string", "That message."),
    terms=("array<string>", "The terms that set it apart."),
)

PAGES = table(
    "pages",
    "One row per linked page that was found among the saved ones, or asked for.",
    Result(step=_DELETE_PAGES),
    page=("string", "The address, as posts link to it."),
    status=("string", "`saved`, `fetched`, or why it could not be fetched."),
    digest=(
        "string",
        "A hash of its images and the model. While it is the same, no image is analysed again.",
    ),
)

PAGE_IMAGES = table(
    "page_images",
    "One row per page and image that was taken from it or rejected.",
    Result(step=_DELETE_PAGES),
    page=("string", "The page's address, as posts link to it."),
    image=("string", "The image's address. One that is written into the page is `data:` and a digest."),
    reason=("string", "Why it cannot sum up an event, such as `advert` or `small`; null if it can."),
    content=("string", "A digest of the file's bytes. This column and the next ones are as in `images`."),
    width=("int", "In pixels, upright."),
    height=("int", "In pixels, upright."),
    phash=("bigint", "The 64-bit perceptual hash."),
    mirrored_phash=("bigint", "The same, of the mirror image."),
    sharpness=("float", "Higher for the more detailed of two copies."),
    kind=("string", "`photo`, `screenshot`, `graphic`, `meme` or `placeholder`."),
    embedding=("array<float>", "The image-text model's vector, of length 1."),
    model=("string", "The model that gave the embedding."),
    thumbnail=("binary", "A small upright JPEG without metadata."),
)


class OutsideSettings(Struct, frozen=True):
    model: Annotated[str, Meta(min_length=1)]
    messages: Annotated[int, Meta(ge=1, le=1_000_000)]
    entity_texts: Count
    suggestions: Positive


class EventSettings(Struct, frozen=True):
    names: list[str]
    most: Positive
    most_posts: Positive
    top: Annotated[int, Meta(ge=1, le=100)]
    similarity: Share
    entity_texts: Count
    all_entity_texts: Count
    min_side: Count
    grouping: Literal["copies", "hash"]
    pages: str
    most_pages: Count


# Not `events.pages`: a lake remembers its jobs' settings, and must not need that folder for ever.
_SUMMARIES = [name for name in EventSettings.__struct_fields__ if name not in ("pages", "most_pages")]

EVENT_JOBS = (
    Job(
        "event_tags",
        "suggest tags for new events from their outside text",
        reads=(POST_SUBJECTS, ADDED_TAGS),
        writes=(EVENT_SOURCES, EVENT_TAGS, EVENT_INDEX, EVENT_TEXTS),
        settings=("outside", "recommender.min_owners", "words.compounds", "words.synonyms"),
        effort=10,
        on_request=True,
        inner=f"{__package__}.tags_job",
        watches="tagmill.features.events.outside_text:posts_fingerprint",
    ),
    Job(
        "pages",
        "take images from the pages that posts link to",
        reads=(POSTS, POST_SUBJECTS, ADDED_TAGS),
        writes=(PAGES, PAGE_IMAGES),
        settings=("events.min_side",),
        effort=1,
        on_request=True,
        inner=f"{__package__}.pages_job",
        forced_if="tagmill.features.fetch.spec:is_requested",
        watches="tagmill.features.events.saved_pages:saved_file_versions",
    ),
    Job(
        "events",
        "sum up each event in images, terms and messages",
        reads=(POSTS, POST_SUBJECTS, ADDED_TAGS, IMAGES, PAGE_IMAGES),
        writes=(EVENTS, EVENT_IMAGES, EVENT_TERMS, EVENT_POSTS, SUB_EVENTS),
        settings=(*(f"events.{name}" for name in _SUMMARIES), "outside.model", "copies"),
        effort=10,
        on_request=True,
        first=("images", "pages"),
        extras=("nlp", "vision"),
        models=f"{__name__}:models",
        watches="tagmill.features.events.nlp.pipeline:is_available",
    ),
)


def models(config: Any) -> dict[str, bool]:
    return {config.outside.model: False}


def _add_commands(commands: Commands) -> None:
    summary = "suggest tags for a new event, from its messages and its article"
    add = commands.add(SUGGESTING, "event-tags", f"{__package__}.commands:event_tags", summary).add_argument
    add("event", metavar="EVENT", help="its hashtag or subject")
    add("tags", nargs="*", metavar="TAG", help="the photo's tags so far")
    add("--messages", type=Path, metavar="FILE", help="a line each, or a table; else the lake's posts on it")
    add("--article", type=Path, metavar="FILE", help="plain text, or a saved web page")
    add("--method", default="default", metavar="NAME", help="a baseline, such as tfidf, or all")
    add("-k", type=positive, default=10, metavar="N", help="tags to print (10)")
    add("--remove", action="store_true", help="delete the event's texts and suggestions")

    add = commands.add_job(USES, EVENT_JOBS[-1], f"{__package__}.commands:events").add_argument
    add("events.names", nargs="*", metavar="EVENT", help="hashtags or subjects; all the subjects by default")
    add("--remove", action="store_true", help="remove the named events' summaries from the lake")
    add("--pages", dest="events.pages", metavar="DIR", help="saved web pages that the posts link to")
    add(
        "--fetch",
        dest="fetch.requested",
        action="store_const",
        const=True,
        help="download the most linked pages, their images, and the photos that are only URLs",
    )

    summary = "event summaries, against judged posts"
    add = commands.add_evaluation("events", f"{__package__}.commands:evaluate", summary).add_argument
    columns = "a table of post_id and relevant, and maybe event and aspects"
    add("--gold", type=Path, required=True, metavar="FILE", help=columns)

    summary = "tags from outside text, against those of the events' photos"
    add = commands.add_evaluation("event-tags", f"{__package__}.commands:evaluate_tags", summary).add_argument
    add("--given", type=count, nargs="+", default=[1, 2], metavar="N", help="tags given of each photo (1 2)")
    add("--seed", type=count, default=0, metavar="N", help="picks other tags")


FEATURE = Feature(
    _add_commands,
    jobs=EVENT_JOBS,
    settings={"outside": OutsideSettings, "events": EventSettings},
    paths=("events.pages",),
    one_off=("events.names", "events.pages"),
    jars=f"{__package__}.nlp.pipeline:JARS",
    report=Section(
        __package__,
        "events",
        "Events",
        reads=(EVENTS, EVENT_IMAGES, EVENT_TERMS, EVENT_POSTS, SUB_EVENTS, PAGE_IMAGES, IMAGES),
    ),
    migration="tagmill.features.events.migration:migrate",
)
