"""Which tags describe a photo, and which labels its owner left out."""

import argparse
from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from tagmill.features.crowd.spec import VOTE_SCORES
from tagmill.features.images.spec import IMAGES
from tagmill.features.tags.spec import POST_TAG_IDS, STOPHASHTAGS, TAG_HITS, VOCABULARY
from tagmill.features.topics.spec import TOPICS, WORD_VECTORS
from tagmill.lake.tables import POSTS
from tagmill.spec import Feature, Section
from tagmill.spec.commands import LABELLING, SELECTING, STAGES, Commands, count, positive
from tagmill.spec.job import Job
from tagmill.spec.settings import Count, Share
from tagmill.spec.table import Input, Result, table

OVERRIDES = table(
    "overrides",
    "One row per correction that a person made. Corrections always win.",
    Input(post="post_id", restore_key=("post_id", "label")),
    post_id=("string", "The post."),
    label=("string", "The label."),
    kept=("boolean", "Whether the label describes the photo."),
)

RULES = table(
    "rules",
    "One row per correction that holds on every post with a tag.",
    Input(step=f"{__package__}.removal:forget_rules"),
    tag=("string", "The tag: no #, NFKC, lower case."),
    label=("string", "The label."),
    kept=("boolean", "True if the tag always means the label, and false if it never does."),
)
RULE, WITHDRAWN = "your rule", "follows from a denied label"  # values of `labels.reason`

AUDIT_SAMPLE = table(
    "audit_sample",
    "One row per post and label that `tagmill audit` drew at random.",
    Input(post="post_id", restore_key=("post_id", "label")),
    post_id=("string", "The post."),
    label=("string", "The label, as it was in `labels`."),
    stratum=("string", "The class, if there are classes; kept or dropped; owner or inferred."),
    weight=("double", "The inverse of its chance to be drawn, scaled to a mean of 1 in each draw."),
    was_kept=("boolean", "Whether tagmill kept the label when it was drawn."),
    kept=("boolean", "The person's verdict; null until there is one."),
)

AUDIT_SCORES = table(
    "audit_scores",
    "One row per row of `audit_sample`: what the last run made of it, apart from corrections.",
    Result(post="post_id"),
    post_id=("string", "The post."),
    label=("string", "The label, as in `audit_sample`."),
    raw_score=("double", "The uncalibrated score; null if the post no longer has the label."),
    score=("double", "The score by a calibration that was fitted without this post's verdicts."),
    kept=("boolean", "Whether that score keeps the label."),
)

CLASSES = table(
    "classes",
    "One row per label that the user wants.",
    Input(),
    label=("string", "The class, spelled as it is to appear."),
    aliases=("array<string>", "Other words that mean this class."),
    exclusions=("array<string>", "Words that rule this class out for a post."),
    parents=("array<string>", "Every class above it in the taxonomy, the nearest first."),
    description=("string", "What its photos look like, for the image model; null if the name says it."),
)

# The values of `labels.reason`; docs/labels.md says what each means.
BAIT, OWN, UNSEEN, OFF_TOPIC, RARE = "bait", "one owner's own", "not visible", "off topic", "rare"
KINDS = ("camera or app", "place", "date")
SENSITIVE, HABIT, UNREAD = "sensitive", "owner's habit", "not understood"
OTHER_SENSE = "another sense"
STOP_LIST, KEEP_LIST, NO_CLASS, EXCLUDED = "stop list", "keep list", "not a class", "excluded"
DESCRIBES, IMPLIED, SUGGESTED, UNSURE = "describes the photo", "implied", "suggested", "not sure enough"
CORRECTED, ADDED = "corrected", "added by a person"
SHOWN, NOT_SHOWN = "seen in the photo", "not in the photo"
REASONS = (
    *(DESCRIBES, BAIT, *KINDS, OWN, UNSEEN, OFF_TOPIC, RARE),
    *(STOP_LIST, KEEP_LIST, NO_CLASS, EXCLUDED, IMPLIED, SUGGESTED, UNSURE, ADDED, SHOWN, NOT_SHOWN),
    *(SENSITIVE, HABIT, UNREAD, OTHER_SENSE),
)
KEPT_REASONS = (DESCRIBES, KEEP_LIST, IMPLIED, SUGGESTED, ADDED, SHOWN)
# Image evidence changes none of these: a person's choice stands, and #canon is a camera even on a cannon.
FINAL_REASONS = (KEEP_LIST, STOP_LIST, ADDED, BAIT, SENSITIVE, *KINDS)
# The verdicts that follow from a score, which an audit calibrates. The others stand.
SCORED_REASONS = tuple(reason for reason in REASONS if reason not in (*FINAL_REASONS, NO_CLASS, EXCLUDED))
# The columns of `labels` that hold a post's own log-odds, and the reason that each gives for a drop.
POST_ODDS = {
    "agreement": OFF_TOPIC,
    "sense": OTHER_SENSE,
    "support": OFF_TOPIC,
    "rivals": OFF_TOPIC,
    "batch": HABIT,
}

LABELS = table(
    "labels",
    "One row per post, tag and label. Every tag of every post is here, kept or dropped.",
    Result(post="post_id", step="tagmill.report.removal:write_again"),
    ("label", "kept", "score"),  # the columns by which other engines can skip files
    post_id=("string", "The post."),
    tag=("string", "The owner's tag; null where the label came from elsewhere."),
    label=("string", "A lower-case lemma, or a class as the user spelled it."),
    origin=("string", "owner, inferred, crowd or override."),
    score=("double", "From 0 to 1, how likely the label describes the photo."),
    kept=("boolean", "Whether the label is taken to describe the photo."),
    reason=("string", "Why it was kept or dropped."),
    agreement=("float", "The log-odds that the post's other tags and its topic added to the score."),
    via=("string", "The post's label that implies this one or, for a kept suggestion, supports it most."),
    sense=("float", "The log-odds against the label where the tag more likely means something else."),
    support=("float", "The log-odds from the tag's form and place, and from tags that repeat or narrow it."),
    rivals=("float", "The log-odds from how many of the post's other tags name other things."),
    batch=("float", "The log-odds from how many posts the owner gave the same tags."),
)

TAG_LABELS = table(
    "tag_labels",
    "One row per tag and label that it gives: the evidence that holds on every post, as log-odds.",
    Result(tags=("tag",)),
    tag=("string", "The tag."),
    label=("string", "The label, as in `labels`."),
    lists=("float", "From the user's keep and stop lists."),
    kind=("float", "Against words that name bait, a camera or app, a place or a date."),
    words=("float", "From whether the label names something to be seen."),
    bait=("float", "From the stophashtag score."),
    echo=("float", "Against a piece of a tag that the plain word seldom goes with."),
    owners=("float", "Against a made-up or unknown word that few owners use."),
    authority=("float", "Against the most generic tags, by HITS."),
)


PIXEL_EVIDENCE = table(
    "pixel_evidence",
    "One row per post and label of `labels` that has image evidence. The five log-odds make the score.",
    Result(post="post_id"),
    post_id=("string", "The post."),
    label=("string", "The label, as in `labels`."),
    prior=("float", "Log-odds: where this label starts from."),
    image_text=("float", "Log-odds from how well the label's words fit the photo, beside other subjects'."),
    lookalikes=("float", "Log-odds from how other owners tag photos that look like this one."),
    tags=("float", "Log-odds from the post's own tags."),
    similarity=("float", "The cosine of the photo's embedding and the label's."),
    lookalike_share=("float", "The share of the nearest photos of other owners that are tagged with it."),
    tags_score=("float", "The score that the tags alone gave; 0 where they did not suggest it."),
    other_classes=("float", "Log-odds from the other classes' scores, where each photo is filed under one."),
)


ADDED_TAGS = table(
    "added_tags",
    "One row per tag that a person added to a post.",
    Input(post="post_id", restore_key=("post_id", "tag")),
    post_id=("string", "The post."),
    tag=("string", "The tag: no #, NFKC, lower case."),
    added_at=("timestamp", "When, in UTC."),
)


LABELLED_POSTS = table(
    "_labelled_posts",
    "One row per post that `labels` covers. By it, `run --no-refit` tells the new and the changed posts.",
    Result(post="post_id", step=f"{__package__}.stored.removal:withdraw_posts"),
    post_id=("string", "The post."),
    digest=("bigint", "A hash of its id, owner, tags and photo as they were labelled; null while they are."),
    tags=("int", "How many tags it has, if it was labelled since the fit; otherwise null."),
    unseen_tags=("int", "How many of those the fit had not seen."),
)
LABELLER_FOLDER = "labeller"


class Label(Struct, frozen=True, gc=False):
    """A label of a post, as in the table `labels`. An inferred one has no tag."""

    tag: str | None
    label: str
    score: float
    kept: bool
    reason: str


class LabelSettings(Struct, frozen=True):
    method: Literal["evidence", "topics"]
    threshold: Share
    inferred_threshold: Share
    precision: Share
    inferred_rows: Annotated[float, Meta(ge=0)]
    most_unsure: Count


class PixelSettings(Struct, frozen=True):
    use: bool
    labels: Annotated[int, Meta(ge=1, le=2_000)]
    prompt: Annotated[str, Meta(pattern=r"\{\}")]
    known_photos: Annotated[int, Meta(ge=100, le=100_000)]


class RelabelSettings(Struct, frozen=True):
    most_changed: Annotated[float, Meta(ge=0)]
    most_unseen: Share


JOB = Job(
    "labels",
    "keep or drop every tag, and infer missing labels",
    reads=(
        VOCABULARY,
        POST_TAG_IDS,
        STOPHASHTAGS,
        TAG_HITS,
        TOPICS,
        WORD_VECTORS,
        CLASSES,
        OVERRIDES,
        RULES,
        AUDIT_SAMPLE,
        VOTE_SCORES,
        POSTS,
        ADDED_TAGS,
        IMAGES,
    ),
    writes=(LABELS, TAG_LABELS, PIXEL_EVIDENCE, AUDIT_SCORES, LABELLED_POSTS),
    settings=("labels", "words", "pixels"),
    effort=14,
    in_main_job=True,
    files=(f"{LABELLER_FOLDER}/newest.json",),
    builds=LABELLER_FOLDER,
)

RELABEL = Job(
    "relabel",
    "label only the new and changed posts, with the stored labeller",
    reads=(POSTS, CLASSES, OVERRIDES, RULES, ADDED_TAGS, IMAGES),
    writes=(LABELS, TAG_LABELS, PIXEL_EVIDENCE, LABELLED_POSTS),
    settings=(*JOB.settings, "relabel"),
    effort=4,
    on_request=True,
    rerun_by_forget=False,  # `labels` is
    without_refit=f"{__package__}.stored.changed_posts:require_finished_fit",
)


def add_classes_option(command: argparse.ArgumentParser) -> None:
    command.add_argument("--classes", type=Path, metavar="FILE", help="the labels you want, a line each")
    command.set_defaults(around=f"{__package__}.commands:with_classes")


def _add_commands(commands: Commands) -> None:
    add_classes_option(commands["run"])
    add_classes_option(commands.add_job(STAGES, JOB))

    commands.add_job(STAGES, RELABEL)

    summary = "label one new post, from its tags or its caption"
    label = commands.add(LABELLING, "label", f"{__package__}.stored.commands:label", summary)
    add = label.add_argument
    add("tags", nargs="*", metavar="TAG", help="a post's tags")
    add("--text", metavar="CAPTION", help="or its caption, with hashtags")
    add("--user", metavar="ID", help="its owner, whose habits then count")
    add("--photo", type=Path, metavar="FILE", help="its photo, as more evidence")
    add("--all", action="store_true", help="also the inferred labels that are not kept")
    add("--queries", metavar="FILE", help="answer a JSON object a line; - is standard input")
    add("--status", action="store_true", help="when it was fitted, and how far the lake has drifted since")

    summary = "show why a tag, or each label of a post, was kept or dropped"
    explain = commands.add(LABELLING, "explain", f"{__package__}.explain:explain", summary, quick=True)
    about = explain.add_mutually_exclusive_group(required=True)
    about.add_argument("tag", nargs="?", metavar="TAG")
    about.add_argument("--post", metavar="ID")
    explain.add_argument("--all", action="store_true", help="with --post, also the unlikely inferred labels")

    summary = "show how a file of classes is read, and count each one's posts"
    classes = commands.add(LABELLING, "classes", f"{__package__}.class_preview:preview", summary)
    classes.add_argument("file", type=Path, metavar="FILE", help="as for --classes")

    summary = "list the photos that seem misfiled, the likeliest first"
    handler = f"{__package__}.pixels.suspects:suspects"
    suspects = commands.add(SELECTING, "suspects", handler, summary, quick=True)
    suspects.add_argument("--below", type=float, metavar="SCORE", help="those under this score, kept or not")

    summary = "store your own corrections to labels"
    override = commands.add(LABELLING, "override", f"{__package__}.commands:override", summary)
    override.add_argument("file", type=Path, metavar="FILE", help="a table of post_id or tag, label, kept")

    summary = "measure precision on a random sample, and calibrate the scores"
    audit = commands.add(LABELLING, "audit", f"{__package__}.audit.commands:audit", summary)
    step = audit.add_mutually_exclusive_group()
    step.add_argument("file", nargs="?", type=Path, metavar="FILE", help="verdicts: post_id, label, kept")
    step.add_argument("--size", type=positive, metavar="N", help="draw this many labels to check")
    audit.add_argument("--seed", type=count, default=0, metavar="N", help="random seed for the draw (0)")

    evaluation = commands.add_evaluation(
        "labels", f"{__package__}.evaluation:evaluate", "the labels, against right ones"
    )
    evaluation.add_argument(
        "--gold", type=Path, required=True, metavar="FILE", help="a table of post_id and label"
    )


FEATURE = Feature(
    _add_commands,
    jobs=(JOB, RELABEL),
    settings={"labels": LabelSettings, "pixels": PixelSettings, "relabel": RelabelSettings},
    report=Section(__package__, "precision", "Precision", reads=(AUDIT_SAMPLE, AUDIT_SCORES, CLASSES)),
)
