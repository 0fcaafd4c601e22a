"""A crowd job as each platform takes it: Label Studio's tasks and interface, or rows for a CSV file."""

from typing import Any

from tagmill.features.crowd.questions import Task
from tagmill.readers.answers import GROUPS, TOP_RATING

IMAGES = ("image", "other_image")  # a task's fields that hold a photo's address

_PHOTO = '<Image name="image" value="$image"/>'
_CHECKBOXES = '<Choices name="{}" toName="image" choice="multiple" showInline="true" value="$options"/>'


def _scale(name: str, question: str) -> list[str]:
    """Label Studio's Rating control cannot give 0."""
    return [
        f'<Header value="{question}"/>',
        f'<Choices name="{name}" toName="image" choice="single" showInline="true" required="true">',
        *(f'  <Choice value="{rating}"/>' for rating in range(TOP_RATING + 1)),
        "</Choices>",
    ]


# The controls' names are those that the answers are read by.
INTERFACES = {
    "labels": [
        _PHOTO,
        '<Header value="Tick every tag that describes what you see. None may fit."/>',
        _CHECKBOXES.format("tags"),
        '<Header value="If you like, add one or two words of your own. Press Enter after each."/>',
        '<TextArea name="own_words" toName="image" rows="1" maxSubmissions="2" editable="true"/>',
    ],
    "clouds": [
        '<HyperText name="cloud" value="$cloud" inline="true"/>',
        '<Header value="These words go with photos of one thing. Tick one to four that it could be."/>',
        '<Choices name="guess" toName="cloud" choice="multiple" required="true" value="$options"/>',
    ],
    "aspects": [
        _PHOTO,
        '<Header value="Tick the tags that are about the same thing in one row. Use a row for each thing."/>',
        *map(_CHECKBOXES.format, GROUPS),
    ],
    "relevance": [
        '<Header value="Is this photo relevant to:"/>',
        '<Text name="group" value="$group"/>',
        _PHOTO,
        '<Choices name="relevant" toName="image" choice="single" required="true">',
        '  <Choice value="relevant"/>',
        '  <Choice value="not relevant"/>',
        "</Choices>",
    ],
    "ratings": [
        _PHOTO,
        *_scale("sharpness", "How sharp is this photo? 0 is very blurred, and 5 is very sharp."),
        *_scale("interest", "How interesting is it? 0 is not at all, and 5 is very."),
    ],
    "likeness": [
        _PHOTO,
        '<Image name="other_image" value="$other_image"/>',
        *_scale("likeness", "How alike are these photos? 0 is not at all, and 5 is the same."),
    ],
}
INTERFACES["cloud-pairs"] = INTERFACES["clouds"]


def label_studio_interface(kind: str) -> str:
    return "\n".join(["<View>", *(f"  {line}" for line in INTERFACES[kind]), "</View>", ""])


def label_studio_tasks(tasks: list[Task]) -> list[dict[str, Any]]:
    def data(task: Task) -> dict[str, Any]:
        options = {"options": [{"value": tag} for tag in task["offered"]]} if "offered" in task else {}
        image = {name: task[name] or "" for name in IMAGES if name in task}  # the import refuses a null
        return task | options | image

    return [{"data": data(task)} for task in tasks]


def table_rows(tasks: list[Task]) -> list[Task]:
    """With a column for each choice too, since a platform's template cannot take a list apart."""
    width = max(len(task.get("offered", ())) for task in tasks)
    padded = ((task, [*task.get("offered", ()), *[None] * width][:width]) for task in tasks)
    return [task | {f"option_{place}": tag for place, tag in enumerate(tags, 1)} for task, tags in padded]
