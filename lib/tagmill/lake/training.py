"""The models, and what they say of photos."""

from tagmill.lake.schema import table

PREDICTIONS = table(
    "predictions",
    "One row per photo and label that the model gives it.",
    post_id=("string", "The post."),
    image=("string", "The path or URI of the photo."),
    label=("string", "The class."),
    score=("float", "The model's probability."),
)
