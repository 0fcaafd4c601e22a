"""Which of a table's columns hold what, by their names and by the values in its first rows."""

import re
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from pathlib import PurePath
from typing import NamedTuple

from tagmill.decoding import UTF_8
from tagmill.errors import InputError
from tagmill.readers.column_kinds import COUNTS, TIMES, WORDS, Kind, Kinds, kind_of
from tagmill.readers.column_names import (
    ABOUT_OTHERS,
    ABOUT_OWNER,
    FLICKR_SIZES,
    LIKELY_NAMES,
    NOT_OWNERS_TAGS,
    ONE_TAG,
    TOOLS,
    TRANSLATED_NAMES,
    USUAL_NAMES,
    meaning_of,
    plain_name,
    plain_names,
)
from tagmill.readers.former_columns import FORMER, with_former_columns

PRIVACY = ("private", "private_owner", "public")
MARK_FIELDS = frozenset({"post_id", "source", "updated_at", *PRIVACY})  # all that a privacy mark needs
NUMBERED = "tags_"  # with its number, the field of a column such as tag1 or hashtags/0
SMALLER_IMAGE = "image_"  # with its number, the field of a size to take where `image` is empty
STILL = "still"  # the field of a picture to take where `image` is a video
_STILLS = ("thumbnailurl", "thumbnailsrc", "thumbnail", "thumb", "coverurl")
_NUMBERED_NAME = re.compile(
    r"((?:user)?tags?|(?:entities)?hashtags?|taglist|keywords?)([0-9]{1,4})(?:tag|name|text)?"
)
IGNORED = ""  # --column likes= reads no column as likes
_NO_KINDS: Kinds = {}
_LONGEST_NAME = 60

# The values that rule out even a usual name, and those that confirm a likely one.
_UNSUITED = {
    "image": {Kind.PAGE, Kind.FLAG, Kind.LIST},
    "subject": {Kind.PAGE, Kind.ADDRESS},
    "user_id": {Kind.COLLECTOR},
    "tags": {Kind.NOT_TAGS},
}
_SUITED = {
    **dict.fromkeys(("post_id", "user_id"), frozenset({*COUNTS, Kind.CODE, Kind.WORD, Kind.PHRASE})),
    **dict.fromkeys(("subject", "text", "licence"), WORDS),
    "tags": WORDS | {Kind.LIST},
    **dict.fromkeys(("taken_at", "uploaded_at", "updated_at"), TIMES),
    **dict.fromkeys(("latitude", "longitude"), COUNTS | {Kind.DECIMAL}),
    **dict.fromkeys(("views", "likes", "comments"), COUNTS),
    "image": frozenset({Kind.IMAGE, Kind.ADDRESS}),
    "source": frozenset(),
}
_WITH_HASHTAGS = (Kind.CAPTION, Kind.HASHTAGS)
_OTHER_TIME = re.compile(
    r"scrap|crawl|fetch|collect|retriev|download|export|index|updat|modif|edit|delet|expir|birth|join|"
    r"last|start|end|taken|captur|convert"
)
_NOT_THE_POSTS = re.compile(f"{ABOUT_OTHERS.pattern}|{ABOUT_OWNER.pattern}|^collection|^album")
_SMALL_IMAGE = re.compile(r"thumb|preview|small|icon|logo")


class NoPostsError(InputError):
    """A file is readable but is no table of posts. Among others in a folder, it is only reported."""


class Header(NamedTuple):
    """What became of a table's columns, to be shown to the user."""

    read: tuple[tuple[str, str], ...]  # each field and its column
    unread: tuple[str, ...]
    encoding: str = UTF_8

    @classmethod
    def of(cls, names: Sequence[str], found: Mapping[str, int]) -> "Header":
        found = {field: position for field, position in found.items() if not field.startswith(FORMER)}
        names, used = [name.strip("\ufeff ") for name in names], set(found.values())
        return cls(
            tuple((field, names[position]) for field, position in found.items()),
            tuple(name for position, name in enumerate(names) if name and position not in used),
        )


def match_columns(names: Sequence[str], named: Mapping[str, str], kinds: Kinds = _NO_KINDS) -> dict[str, int]:
    """The position of each field among a table's column names.

    `named` is what --column said. `kinds` has the kind of values in each column, where that is known.
    """
    if unknown := named.keys() - USUAL_NAMES.keys():
        raise InputError(f"--column {min(unknown)}: no such field. There are {', '.join(USUAL_NAMES)}.")
    positions = {plain_name(name): position for position, name in reversed(list(enumerate(names)))}
    positions.pop(IGNORED, None)
    free = {name: kinds.get(names[at]) for name, at in sorted(positions.items(), key=lambda item: item[1])}
    chosen = {field: plain_name(name) for field, name in named.items() if plain_name(name) in free}
    for signature, columns, unread in _TOOLS:
        if signature <= positions.keys():
            left = positions.keys() - chosen.values()
            chosen |= {field: name for field, name in columns if field not in named and name in left}
            free = {name: kind for name, kind in free.items() if not unread.fullmatch(name)}
    free = {name: kind for name, kind in free.items() if name not in chosen.values()}

    candidates = _candidates(free)
    for field in USUAL_NAMES:
        if field in candidates and field not in named and field not in chosen:
            fitting = [name for name in candidates[field] if name in free]
            if best := _best(field, fitting, free):
                chosen[field] = best
                del free[best]
    numbered = {}
    if "tags" not in named and "tag" not in chosen:
        numbered = _numbered({name: positions[name] for name in free}, chosen.get("tags"))
    # A first row that has hashtags or addresses is data, and the table has no header.
    if kinds and not any(map(_is_data, names)):
        every = {name: kinds.get(names[position]) for name, position in positions.items()}
        guessed = _by_values(free, every, chosen, bool(numbered))
        chosen |= {
            field: name
            for field, name in guessed.items()
            if field not in named and (name in free or "uploaded_at" not in named)
        }
    if chosen.get("image") in _SIZES and "image" not in named:
        smaller = [name for name in _SIZES[_SIZES.index(chosen["image"]) + 1 :] if name in free]
        chosen |= {f"{SMALLER_IMAGE}{number}": name for number, name in enumerate(smaller)}
    stills = [name for name in _STILLS if name in free and name not in chosen.values()]
    if stills and "image" in chosen and "image" not in named:
        chosen[STILL] = stills[0]
    if "error" in free and chosen:  # a scraper's, in place of a post
        chosen["error"] = "error"
    return {field: positions[name] for field, name in chosen.items()} | numbered


@lru_cache(maxsize=16_384)
def _is_data(name: str) -> bool:
    return kind_of([name]) in (*_WITH_HASHTAGS, Kind.PAGE, Kind.ADDRESS, Kind.IMAGE)


def could_be_field(name: str) -> bool:
    return meaning_of(plain_name(name)) is not None


def _candidates(free: Mapping[str, Kind | None]) -> dict[str, list[str]]:
    """For each field, the columns whose names suggest it and whose values allow it, the best name first."""
    ranked = sorted((meaning, name) for name in free if (meaning := meaning_of(name)))
    candidates: dict[str, list[str]] = {}
    for (field, _, usual), name in ranked:
        kind = free[name]
        if usual:
            fits = kind not in _UNSUITED.get(field, ())
        elif field in PRIVACY:
            fits = kind != Kind.LIST
        else:  # without a sample of its values, a column is judged by its name alone
            fits = kind in _SUITED[field] or (kind is None and field != "source" and name not in _BARE_WORDS)
        if fits:
            candidates.setdefault(field, []).append(name)
    return candidates


def _best(field: str, names: list[str], kinds: Mapping[str, Kind | None]) -> str | None:
    """The first by name, unless its values show it to be alt text, a page or the time of the scrape."""
    if names[:1] == ["filename"] and kinds.get("sourcefile") == Kind.IMAGE:
        return "sourcefile"  # ExifTool's FileName lacks the folder
    if len(names) < 2:
        return next(iter(names), None)
    found = {kinds[name] for name in names}
    worse: set[Kind | None] = set()
    if field == "text":
        worse = found - set(_WITH_HASHTAGS) if found.intersection(_WITH_HASHTAGS) else {Kind.ALT_TEXT}
    elif field == "image" and Kind.IMAGE in found:
        worse = {Kind.ADDRESS}
    elif field in ("views", "likes", "comments") and found & COUNTS:
        worse = found - COUNTS
    elif field == "uploaded_at":
        worse = {Kind.SCRAPE_TIME}
    return min(names, key=lambda name: kinds[name] in worse)


def _by_values(
    free: Collection[str], kinds: Mapping[str, Kind | None], chosen: Mapping[str, str], has_numbered: bool
) -> dict[str, str]:
    """The fields that no name gave, from the columns that are left."""
    is_tagged = has_numbered or has_tags(chosen) or kinds.get(chosen.get("text", "")) in _WITH_HASHTAGS
    owners_tags = not any(map(NOT_OWNERS_TAGS.search, kinds))
    own = [name for name in free if not _NOT_THE_POSTS.search(name)]

    def having(*wanted: Kind) -> list[str]:
        return [name for name in own if kinds[name] in wanted]

    found: dict[str, list[str]] = {}
    if captions := having(Kind.CAPTION) if "text" not in chosen or not is_tagged else []:
        found["text"] = captions
    elif not is_tagged:
        single = [name for name in having(Kind.WORD, Kind.PHRASE, Kind.CODE) if name in ONE_TAG]
        several = [name for name in having(Kind.TAGS, Kind.LIST) if name in ONE_TAG]
        if lists := having(Kind.HASHTAGS) + (several if owners_tags else []):
            found["tags"] = lists
        elif owners_tags:
            found["tag"] = single
    if "subject" not in chosen:
        found["subject"] = having(Kind.SEARCHED_TAG)
    if "image" not in chosen:
        found["image"] = sorted(having(Kind.IMAGE), key=lambda name: bool(_SMALL_IMAGE.search(name)))
    times = having(Kind.TIME) + [name for name in having(Kind.UNIX_TIME) if re.search("time|date", name)]
    times = [name for name in times if not _OTHER_TIME.search(name)]
    scraped = having(Kind.SCRAPE_TIME)
    if "uploaded_at" not in chosen:
        found["uploaded_at"] = times
    elif times and kinds[chosen["uploaded_at"]] == Kind.SCRAPE_TIME:
        found["uploaded_at"], scraped = times, [chosen["uploaded_at"]]
    if "updated_at" not in chosen:
        found["updated_at"] = scraped
    return {field: names[0] for field, names in found.items() if names}


def _numbered(free: Mapping[str, int], whole: str | None) -> dict[str, int]:
    """One series of numbered tag columns. Beside a column of tags, only the series of that name counts."""
    series: dict[str, dict[str, int]] = {}
    for name, position in free.items():
        if match := _NUMBERED_NAME.fullmatch(name):
            series.setdefault(match[1], {})[f"{NUMBERED}{int(match[2]):04}"] = position
    return series.get(whole or min(series, key=lambda stem: (len(stem), stem), default=""), {})


def numbered_fields(fields: Collection[str]) -> list[str]:
    return sorted(field for field in fields if field.startswith(NUMBERED))


def has_tags(fields: Collection[str]) -> bool:
    return "tags" in fields or "tag" in fields or bool(numbered_fields(fields))


def holds_posts(fields: Collection[str]) -> bool:
    return "text" in fields or has_tags(fields)


def has_privacy(fields: Mapping[str, object]) -> bool:
    """If so, a row that cannot be read may be private, and its text must not be kept."""
    return any(name in fields for name in PRIVACY)


def is_takedown_list(fields: Mapping[str, object]) -> bool:
    """Ids and whether they are private, with no tags or caption."""
    return "post_id" in fields and has_privacy(fields) and not (holds_posts(fields) or "tag_list" in fields)


def require_columns(
    file: str, names: Sequence[str], named: Mapping[str, str], kinds: Kinds = _NO_KINDS
) -> dict[str, int]:
    """Match columns. Insist on tags, a caption or a takedown list, and on every column that was named.

    With `--column tags=`, an id is enough: the tags are in another file.
    """
    found = match_columns(names, named, kinds)
    if "tag" in found and "tag" not in named and NOT_OWNERS_TAGS.search(PurePath(file).name.lower()):
        del found["tag"]
    shown = [name.strip("\ufeff ")[:40] for name in names[:30] if plain_name(name)]
    listing = f"(found: {', '.join(shown) or 'none'})"
    for field, name in named.items():
        if name != IGNORED and field not in found:
            raise NoPostsError(f"{file}: no column is called {name}, as --column says {listing}.")
    if is_takedown_list(found):
        # A bare `id` beside other columns can be an owner's or an album's.
        says_post = "post_id" in named or plain_name(names[found["post_id"]]) not in (
            "id",
            "pk",
            "idstr",
            "idoid",
        )
        if says_post or len(shown) == len(found.keys() & MARK_FIELDS):
            return found
        raise NoPostsError(
            f"{file}: no column holds tags or a caption {listing}. Name it with --column tags=NAME or, "
            f"if this lists posts to take down, say so with --column post_id={names[found['post_id']]}."
        )
    if not holds_posts(found) and not (named.get("tags") == IGNORED and "post_id" in found):
        advice = _advice(Header.of(names, found).unread, kinds)
        raise NoPostsError(
            f"{file}: no column holds tags or a caption {listing}. Name it with --column {advice}."
        )
    return with_former_columns(names, named, found)


def _advice(unread: Sequence[str], kinds: Kinds) -> str:
    """The likeliest column of tags or captions, with its field."""
    for name in unread:
        if plain_name(name) in (*ONE_TAG, "label"):
            return f"tags={name} or, if there is a row for each tag, --column tag={name}"
    own = [name for name in reversed(unread) if not ABOUT_OTHERS.search(plain_name(name))]
    for kind in (*_WITH_HASHTAGS, Kind.LIST, Kind.TAGS, Kind.SENTENCES, Kind.PHRASE, Kind.WORD, None):
        for name in own:
            if kinds.get(name) == kind:
                return f"{'text' if kind in (Kind.CAPTION, Kind.SENTENCES) else 'tags'}={name}"
    return "tags=NAME or --column text=NAME"


def find_header(rows: Sequence[Sequence[str]], named: Mapping[str, str]) -> tuple[tuple[int, ...], int]:
    """How much the likeliest header among a table's first rows looks like one, and which row it is."""
    scores, widths = [], set()
    for names in rows:
        width = sum(bool(name.strip()) for name in names)
        found = match_columns(names, named) if named or any(map(_could_be_name, names)) else {}
        for field in numbered_fields(found)[1:]:
            del found[field]  # they count once, as a row of data may say tag1,tag2,tag3
        if len(found) == 1 and width > 1 and width in widths:
            found = {}  # a row of data in which some cell happens to say "text"
        widths.add(width)
        # Where no name is known, the widest row is the one to show in the refusal.
        scores.append((len(found), holds_posts(found), 0 if found else width))
    return max(scores), scores.index(max(scores))


def _could_be_name(cell: str) -> bool:
    """A quick test that spares most rows of data the matching."""
    if len(cell.strip()) > _LONGEST_NAME or cell.isdecimal():
        return False
    return could_be_field(cell) or bool(_NUMBERED_NAME.fullmatch(plain_name(cell)))


_BARE_WORDS = set(filter(str.isalpha, " ".join([*LIKELY_NAMES.values(), *TRANSLATED_NAMES.values()]).split()))
_SIZES = plain_names(FLICKR_SIZES)
_TOOLS = [
    (
        set(plain_names(tool.signature)),
        [(field, plain_name(name)) for field, name in tool.columns.items()],
        re.compile(tool.unread),
    )
    for tool in TOOLS.values()
]
