"""What people enter on the tagging pages. It is never recomputed."""

from tagmill.lake.schema import table

ADDED_TAGS = table(
    "added_tags",
    "One row per tag that a person added to a post.",
    post_id=("string", "The post."),
    tag=("string", "The tag: no #, NFKC, lower case."),
    added_at=("timestamp", "When, in UTC."),
)
