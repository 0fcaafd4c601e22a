"""The training set."""

from tagmill.lake.schema import table

DATASET = table(
    "dataset",
    "One row per photo, in the training set or left out of it.",
    post_id=("string", "The post."),
    split=("string", "`train`, `validation` or `test`; null if the photo is left out."),
    reason=("string", "Why it is left out."),
    labels=("array<string>", "The classes that it shows."),
    scores=("array<float>", "How sure each of those labels is, from 0 to 1."),
    image=("string", "The path or URI of the photo."),
)
