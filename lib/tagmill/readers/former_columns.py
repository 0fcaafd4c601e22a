"""The columns that gave a post its id in format version 1, which chose them by their usual names alone.

Where today's choice differs, readers pass them on as further fields, so that a stored post keeps its id.
"""

from collections.abc import Mapping, Sequence

from tagmill.readers.column_names import USUAL_NAMES, plain_name

FORMER = "former_"  # before the name of such a field
CAPTION_ONLY = "caption_only"  # the caption once more, if the tags were its hashtags and are no longer
_IN_A_MADE_ID = (
    *("source", "user_id", "subject", "text", "taken_at", "uploaded_at", "latitude", "longitude", "image"),
    *("views", "likes", "comments"),
)
_PLAIN_NAMES = {field: list(map(plain_name, names.split())) for field, names in USUAL_NAMES.items()}


def with_former_columns(
    names: Sequence[str], named: Mapping[str, str], found: Mapping[str, int]
) -> dict[str, int]:
    """`found` are the positions of today's fields, and `named` is what --column said."""
    former = _by_usual_names(names, named)
    has_numbered = any(field.startswith("tags_") for field in found)
    if not (former.keys() & {"text", "tags"} or has_numbered) or "tag" in former:
        return dict(found)
    fields = ("post_id",) if "post_id" in former else ("post_id", *_IN_A_MADE_ID)
    kept = {field: former[field] for field in fields if field in former}
    if "post_id" not in former and "tags" not in former and found.keys() & {"tags", "tag"} and "text" in kept:
        kept[CAPTION_ONLY] = former["text"]
    elif "post_id" not in former and "tags" in former and "tags" not in found:
        kept["tags"] = former["tags"]
    elif all(former.get(field) == found.get(field) for field in fields):
        return dict(found)
    return {**found, **{FORMER + field: position for field, position in kept.items()}}


def _by_usual_names(names: Sequence[str], named: Mapping[str, str]) -> dict[str, int]:
    free = {plain_name(name): position for position, name in reversed(list(enumerate(names)))}
    free.pop("", None)
    found = {field: free[plain_name(name)] for field, name in named.items() if plain_name(name) in free}
    for field, usual in _PLAIN_NAMES.items():
        matches = (free[name] for name in usual if name in free and free[name] not in found.values())
        if field not in named and (position := next(matches, None)) is not None:
            found[field] = position
    return found
