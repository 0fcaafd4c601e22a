"""Which columns of a crowd's table hold what, by their names."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tagmill.errors import InputError
from tagmill.readers.column_names import plain_name

# The best name first. A platform's own ids, such as _unit_id and HITId, are not the post's.
USUAL_NAMES = {
    "post_id": "post_id photo_id image_id media_id task task_id item_id item image_url img_url image url",
    "voter_id": "voter_id voter worker_id assignment_worker_id worker performer annotator_id annotator "
    "rater_id rater user_id",
    "tag": "tag tags label labels ticked answer answers choice choices task_answers",
    "offered": "offered options",
    "expected": "expected tags_gold",
    "trust": "trust",
    "own_words": "own_words",
    "source": "source platform",
    "voted_at": "voted_at submit_time submitted_at assignment_submitted assignment_started updated_at "
    "created_at timestamp time",
}
REQUIRED = ("post_id", "voter_id", "tag")
# MTurk and Toloka put these before the requester's own names.
TOLOKA_ANSWER, TOLOKA_GOLD = "output:", "golden:"
_INPUT, _ANSWER = ("input.", "input:"), ("answer.", TOLOKA_ANSWER)
_BOX = re.compile(r"answer\.(.+)\.on", re.IGNORECASE)
_NUMBERED = re.compile(r"(.*?)[ _]?(\d+)")


@dataclass(frozen=True)
class Layout:
    """Where a row has the ballot on one photo."""

    columns: dict[str, str]  # by field
    boxes: dict[str, str] = field(default_factory=dict)  # by tag, a column of true or false
    number: str = ""  # which of a row's photos, where it has several


def match_names(names: Sequence[str], usual: Mapping[str, str], named: Mapping[str, str]) -> dict[str, str]:
    """The column of each field: the one that the user `named`, or else the first with a `usual` name."""
    if unknown := named.keys() - usual.keys():
        raise InputError(f"--column {min(unknown)}: no such field. There are {', '.join(usual)}.")
    free = {plain_name(spelling): name for name in reversed(names) for spelling in (_bare(name), name)}
    found: dict[str, str] = {}
    for wanted in sorted(usual, key=lambda wanted: wanted not in named):
        spellings = map(plain_name, [named[wanted]] if wanted in named else usual[wanted].split())
        matches = (free[name] for name in spellings if name and name in free)
        if column := next((name for name in matches if name not in found.values()), None):
            found[wanted] = column
    return found


def require(
    path: Path, names: Sequence[str], found: Mapping[str, str], needed: Sequence[str], hint: str
) -> None:
    """`hint` says what to do about a missing field, which stands in it as {}."""
    for missing in (wanted for wanted in needed if wanted not in found):
        shown = ", ".join(name[:40] for name in names[-30:] if name) or "none"
        raise InputError(f"{path}: no column holds {missing} (found: {shown}). {hint.format(missing)}.")


def find_layouts(path: Path, names: Sequence[str], named: Mapping[str, str]) -> list[Layout]:
    whole = _layout(names, named)
    layouts = [whole] if "post_id" in whole.columns else _numbered_layouts(names, named) or [whole]
    if "_unit_state" in names and "voter_id" not in whole.columns:
        raise InputError(f"{path}: Appen's aggregated report has no voters. Download the full report.")
    for layout in layouts:
        needed = [
            name for name in (*REQUIRED, *filter(named.get, named)) if name != "tag" or not layout.boxes
        ]
        require(path, names, layout.columns, needed, "Name it with --column {}=NAME")
    return layouts


def _layout(names: Sequence[str], named: Mapping[str, str]) -> Layout:
    found = match_names(names, USUAL_NAMES, named)
    if len(inputs := [name for name in names if name.startswith("INPUT:")]) == 1:
        found.setdefault("post_id", inputs[0])
    if "tag" in named:
        return Layout(_with_gold(found, names))
    # What was uploaded can be called `tags` too, so the platform's own mark of an answer comes first.
    answers = [name for name in names if name.lower().startswith(_ANSWER) or f"{name}_gold" in names]
    answers = [name for name in answers if name != found.get("own_words")]
    if not answers and not found.get("tag", "").lower().startswith(_INPUT):
        return Layout(found)
    found.pop("tag", None)
    usual = match_names(answers, {"tag": USUAL_NAMES["tag"] + " result"}, {})
    boxes = {box[1]: box[0] for box in map(_BOX.fullmatch, answers) if box}
    if len(outputs := [name for name in answers if name.lower().startswith(TOLOKA_ANSWER)]) > 1:
        boxes = {_bare(name): name for name in outputs}
    if boxes and not usual:
        return Layout(found, boxes)
    found |= usual or ({"tag": answers[0]} if len(answers) == 1 else {})
    if (key := f"{found.get('tag')}_gold") in names:
        found.setdefault("expected", key)
    return Layout(_with_gold(found, names))


def _with_gold(found: dict[str, str], names: Sequence[str]) -> dict[str, str]:
    """Toloka has a control task's right answer to OUTPUT:x in GOLDEN:x."""
    gold = found.get("tag", "").replace("OUTPUT:", "GOLDEN:")
    return {"expected": gold} | found if gold.startswith("GOLDEN:") and gold in names else found


def _numbered_layouts(names: Sequence[str], named: Mapping[str, str]) -> list[Layout]:
    """For a row that covers several photos, as Input.image_url1 and Answer.tags1, and so on."""
    parts = [match for match in map(_NUMBERED.fullmatch, names) if match]
    shared = {name: name for name in names if not _NUMBERED.fullmatch(name)}
    layouts = []
    for number in dict.fromkeys(part[2] for part in parts):
        own = shared | {part[1]: part[0] for part in parts if part[2] == number}
        found = _layout(list(own), named).columns
        if "post_id" in found:
            layouts.append(Layout({wanted: own[name] for wanted, name in found.items()}, number=number))
    return layouts


def _bare(name: str) -> str:
    return re.split("[.:]", name, maxsplit=1)[1] if name.lower().startswith(_INPUT + _ANSWER) else name
