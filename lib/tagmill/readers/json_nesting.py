"""Where the posts lie in a JSON value, what they inherit on the way, and their members as columns."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

import pyarrow as pa

from tagmill.readers import values
from tagmill.readers.column_kinds import Kind, kind_of
from tagmill.readers.column_names import ABOUT_OTHERS, ABOUT_OWNER, USUAL_NAMES, plain_name
from tagmill.readers.columns import PRIVACY, holds_posts, match_columns
from tagmill.readers.rows import as_text

Object = dict[str, Any]
_DEEPEST = 32  # far beyond any API's nesting, and well within Python's stack
_ITEMS_TRIED = 20  # of a list, to tell whether it has posts
_PROFILE_KEY = re.compile(r"bio|biography|(edge|num|numof)?follow(ers?|edby)(count)?")
_LIST_OF_POSTS = re.compile(
    r"(posts|media|items|images|photos|edges|tweets|feed|data|statuses|results|children)$"
)
_CHILDREN = "children"  # of a listing or a folder, they are posts; of a post, its parts or replies
_LIST_OF_PEOPLE = re.compile(r"(user|owner|author|account)s$")
_NO_POSTS = re.compile(r"caption$|(child|related|tagged)posts")
_AROUND_OWNER = ("info", "data", "result", "legacy", "privacy")
_TAG_NAMES = frozenset(map(plain_name, USUAL_NAMES["tags"].split()))


class NestedPost(dict[str, Any]):
    """A post with the columns that it inherits from the objects around it."""

    inherited: dict[str, tuple[str, Any]]  # by field: the column's name and its value


class PostFinder:
    """`named` is what --column said."""

    def __init__(self, named: Mapping[str, str]) -> None:
        self._named = named
        self._fields = lru_cache(maxsize=4096)(self._match)
        self._is_surely_post = lru_cache(maxsize=4096)(self._says_post)

    def posts(self, value: Any) -> list[Any]:
        """The posts of a page, a profile or an envelope; any other value stands for itself."""
        if type(value) is not dict:
            return [] if value is None else [value]
        if rows := self._rows_of_columns(value):
            return rows
        if self._is_surely_post(tuple(value)):
            return [value]
        found = self._inside(value, 0)
        return [value] if found is None else found

    def listed(self, value: Any) -> list[Any]:
        """As `posts`, for tables of other things: only a page such as {"data": [...]} is opened."""
        if type(value) is not dict or self._fields(tuple(value)).keys() & {"tags", "post_id"}:
            return [value]
        lists = [inner for key, inner in value.items() if type(inner) is list and not self._fields((key,))]
        pages = [inner for inner in lists if inner and holds_posts(self._fields_of(inner[0]))]
        return [item for inner in pages for item in inner] or [value]

    def is_post(self, value: Any) -> bool:
        if not isinstance(value, dict) or _is_profile(value):
            return False
        if holds_posts(fields := self._fields_of(value)) or self._has_named_text(value):
            return True
        if "post_id" in fields and (
            fields.keys() & {"image", "likes"} or any("caption" in key for key in value)
        ):
            return True  # its caption is missing, or lies deeper
        return any(
            type(text) is str and kind_of([text]) in (Kind.CAPTION, Kind.HASHTAGS) and _may_hold_posts(key)
            for key, text in value.items()
        )

    def _rows_of_columns(self, table: Object) -> list[Object]:
        """The rows of a table that is saved as a list for each column, or as pandas saves one."""
        first: Any = next(iter(table.values()), None)
        if type(first) not in (list, dict) or len(table) < 2:
            return []
        if table.keys() - {"index"} == {"columns", "data"} and _are_lists(table["columns"], table["data"]):
            names, rows = list(map(str, table["columns"])), table["data"]
            return [dict(zip(names, row, strict=False)) for row in rows] if _are_lists(*rows) else []
        columns = list(table.values())
        if any(type(column) is not type(first) or len(column) != len(first) for column in columns):
            return []
        if type(first) is dict:
            if not all(map(str.isdecimal, first)) or any(column.keys() != first.keys() for column in columns):
                return []
            columns = [[column[row] for row in first] for column in columns]
        if not self._fields(tuple(table)).keys() & {"post_id", "user_id", "text"}:
            return []  # one post can have as many photos as tags
        return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]

    def _match(self, keys: tuple[str, ...]) -> dict[str, str]:
        return {field: keys[position] for field, position in match_columns(keys, self._named).items()}

    def _fields_of(self, value: Any) -> dict[str, str]:
        return self._fields(tuple(shallow_columns(value))) if isinstance(value, dict) else {}

    def _says_post(self, keys: tuple[str, ...]) -> bool:
        """Whether the keys alone show a post, which spares most posts the search."""
        fields = self._fields(keys)
        has_caption = "post_id" in fields and plain_name(fields.get("text", "")) in ("text", "caption")
        return ("tags" in fields or has_caption) and not _is_profile(keys)

    def _has_named_text(self, value: Object) -> bool:
        paths = (self._named.get(field) for field in ("text", "tags", "tag"))
        return any(path and member(value, path.split(".")) is not None for path in paths)

    def _inside(self, value: Object, depth: int) -> list[Any] | None:
        """The posts below an object; None if there are none, or if it is a post itself."""
        keys = [key for key, inner in value.items() if type(inner) in (dict, list) and _may_hold_posts(key)]
        if self._is_branch(value):
            keys.append(_CHILDREN)
        if not keys or depth > _DEEPEST:
            return None
        columns, is_profile = shallow_columns(value), _is_profile(value)
        own = self._fields(tuple(columns))
        # A name such as data.text can as well be that of a post inside an envelope.
        text = own.get("text", "") if own.get("text", "").partition(".")[0] not in keys else ""
        has_hashtags = text and "#" in str(columns[text])
        if not is_profile and (
            has_hashtags or self._has_named_text(value) or self._is_surely_post(tuple(value))
        ):
            return None

        lists, objects = [], {}
        for key in keys:
            inner = value[key]
            if type(inner) is list and _LIST_OF_PEOPLE.search(plain_name(key)):
                profiles = (item for item in inner if type(item) is dict)
                lists.append([post for item in profiles for post in self._inside(item, depth + 1) or ()])
            elif key == _CHILDREN:
                posts = self._in_list(inner, depth)
                has_words = any(holds_posts(self._fields_of(post)) for post in posts[:_ITEMS_TRIED])
                lists.append(posts if has_words else [])
            elif type(inner) is list:
                lists.append(self._in_list(inner, depth))
            elif (deeper := self._inside(inner, depth + 1)) is not None:
                lists.append(deeper)
            elif self.is_post(inner) and not ABOUT_OWNER.search(plain_name(key)):
                objects[key] = inner
        if len(objects) == 1 and not any(lists):
            return self._unwrapped(value, *objects.popitem())
        if len(objects) > 1 and "post_id" not in self._fields(tuple(value)):
            lists.append(list(objects.values()))  # posts by their ids

        # A page may list top and recent posts apart, and other things too.
        pages = [posts for posts in lists if posts]
        may_be_post = "post_id" in self._fields(tuple(value)) and not is_profile
        if not pages:
            is_empty = any(value[key] == [] and _LIST_OF_POSTS.search(plain_name(key)) for key in keys)
            return [] if is_empty and not (may_be_post or holds_posts(own)) else None
        best = max(pages, key=lambda posts: (self._are_tagged(posts), len(self._fields_of(posts[0]))))
        fields = self._fields_of(best[0])
        has_content = _CHILDREN not in keys and (text or own.keys() & {"image", "likes", "comments"})
        if may_be_post and has_content and "tags" not in fields:
            return None

        def is_like_best(posts: list[Any]) -> bool:
            ours, theirs = set(fields.values()), set(self._fields_of(posts[0]).values())
            return ours <= theirs or theirs <= ours or self._are_tagged(posts)

        inherited = self._inheritable_columns(value)
        return [_with_inherited(post, inherited) for posts in filter(is_like_best, pages) for post in posts]

    def _is_branch(self, value: Object) -> bool:
        """Whether an object has children, and at most a title or a description of its own."""
        if type(value.get(_CHILDREN)) is not list:
            return False
        own = self._fields_of(value)
        has_caption = plain_name(own.get("text", "title")) not in ("title", "description")
        return not (has_caption or own.keys() & {"tags", "image", "likes", "comments"})

    def _are_tagged(self, posts: list[Any]) -> bool:
        for post in posts[:_ITEMS_TRIED]:
            fields = self._fields_of(post)
            if "tags" in fields or ("text" in fields and "#" in str(shallow_columns(post)[fields["text"]])):
                return True
        return False

    def _in_list(self, items: list[Any], depth: int) -> list[Any]:
        def opened(item: Any) -> list[Any]:
            if type(item) is not dict or self._is_surely_post(tuple(item)):
                return [item]
            found = self._inside(item, depth + 1)
            return [item] if found is None else found

        first = [post for item in items[:_ITEMS_TRIED] for post in opened(item)]
        if not any(map(self.is_post, first)):
            return []
        return first + [post for item in items[_ITEMS_TRIED:] for post in opened(item)]

    def _unwrapped(self, envelope: Object, key: str, post: Object) -> list[Any] | None:
        """The one object inside another is the post if it has more of a post's fields than the rest has."""
        rest = shallow_columns({name: inner for name, inner in envelope.items() if name != key})
        outer = self._fields(tuple(rest))
        if len(outer) >= len(self._fields_of(post)) and not _is_profile(envelope):
            return None
        inherited = {field: (name, rest[name]) for field, name in outer.items() if field not in PRIVACY}
        if _is_profile(envelope):
            inherited = {}
        return [_with_inherited(post, inherited | self._inheritable_columns(envelope))]

    def _inheritable_columns(self, parent: Object) -> dict[str, tuple[str, Any]]:
        """The owner and privacy of a page or profile, and the columns of it that --column names."""
        found: dict[str, tuple[str, Any]] = {}
        for path, about in _owner_objects(parent, "", 0):
            fields = self._fields(
                tuple(key for key, inner in about.items() if type(inner) not in (dict, list))
            )
            is_owner = bool(path) or _is_profile(about) or "username" in plain_name(fields.get("user_id", ""))
            # A profile's id is its owner's. X has it in `rest_id`.
            owner = ("rest_id" if "rest_id" in about else fields.get("post_id")) if is_owner else None
            if (key := owner or fields.get("user_id")) and (owner or "user_id" not in found):
                found["user_id"] = (path + key, about[key])
            for field in filter(fields.__contains__, PRIVACY):
                if (mark := _privacy(as_text(about[fields[field]]), field)) is not False:
                    found["private_owner" if is_owner else "private"] = (path + fields[field], mark)
            if is_owner and about.get("protected") is True:
                found["private_owner"] = (f"{path}protected", True)
        for field, name in self._named.items():
            found.pop(field, None)
            if name and (value := member(parent, name.split("."))) is not None:
                found[field] = (name, value)
        return found


def _are_lists(*values: Any) -> bool:
    return all(type(value) is list for value in values)


def _owner_objects(value: Object, path: str, depth: int) -> Iterator[tuple[str, Object]]:
    """The object itself and those in it that describe its owner, each with its path."""
    yield path, value
    for key, inner in value.items() if depth < _DEEPEST else ():
        name = plain_name(key)
        is_about_owner = ABOUT_OWNER.search(name) or name == "core" or (path and name in _AROUND_OWNER)
        if type(inner) is dict and is_about_owner and not ABOUT_OTHERS.search(name):
            yield from _owner_objects(inner, f"{path}{key}.", depth + 1)


@lru_cache(maxsize=256)
def _privacy(mark: str | None, field: str) -> bool | str | None:
    """Whether a mark says private. One that says neither is passed on, to reject the posts."""
    private, faults = values.privacy(pa.array([mark], pa.string()), field)
    return mark if faults else bool(private[0].as_py())


def _with_inherited(post: Any, inherited: dict[str, tuple[str, Any]]) -> Any:
    if not inherited or not isinstance(post, dict):
        return post
    nested = NestedPost(post)
    nearer = post.inherited if isinstance(post, NestedPost) else {}
    nested.inherited = inherited | nearer
    return nested


def with_inherited_fields(own: Object, nested: NestedPost) -> Object:
    """A post's own fields win, but nothing in it can make a private profile's post public."""
    inherited = {field: value for field, (_, value) in nested.inherited.items()}
    fields = inherited | {field: value for field, value in own.items() if value is not None}
    for field in filter(inherited.__contains__, PRIVACY):
        mark = inherited[field]
        if _privacy(as_text(mark), field) is False:
            continue
        if field == "private_owner" and str(fields.get("user_id")) != str(inherited.get("user_id")):
            fields[field], fields["private"] = own.get(field), mark  # it may be somebody else's post
        else:
            fields[field] = mark
    return own | fields


def _is_profile(keys: Iterable[str]) -> bool:
    return _has_profile_keys(tuple(keys))


@lru_cache(maxsize=4096)
def _has_profile_keys(keys: tuple[str, ...]) -> bool:
    """A post may have its owner's followers too, but then it has a caption or likes of its own."""
    names = list(map(plain_name, keys))
    if not any(map(_PROFILE_KEY.fullmatch, names)):
        return False
    fields = match_columns(keys, {})
    has_caption = "text" in fields and names[fields["text"]] != "description"
    lists_posts = any(name.endswith(("posts", "tweets", "timelinemedia")) for name in names)
    return lists_posts or not (has_caption or fields.keys() & {"tags", "likes", "image"})


@lru_cache(maxsize=4096)
def _may_hold_posts(key: str) -> bool:
    name = plain_name(key)
    if ABOUT_OTHERS.search(name) and not name.endswith(("posts", "tolocationmedia")):
        return False
    if _NO_POSTS.search(name):
        return False
    # Elasticsearch has each document in `_source`.
    return key == "_source" or not match_columns([key], {}).keys() - {"user_id", "image"}


def shallow_columns(post: Object) -> Object:
    """{"user": {"id": 7}} as {"user.id": 7}."""
    if dict not in map(type, post.values()):
        return post
    flat = {key: value for key, value in post.items() if type(value) is not dict}
    for key, value in post.items():
        if type(value) is dict:
            flat |= {f"{key}.{inner}": leaf for inner, leaf in value.items()}
    return flat


def leaves(value: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Any]]:
    """Every member at any depth, with its path. A list is a member, and so is its first item."""
    if isinstance(value, dict) and len(path) < _DEEPEST:
        for key, inner in value.items():
            yield from leaves(inner, (*path, key))
        return
    yield path, value
    if type(value) is list and value and len(path) < _DEEPEST and plain_name(path[-1]) not in _TAG_NAMES:
        yield from leaves(value[0], (*path, "0"))


def member(value: Any, path: Sequence[str]) -> Any:
    """What lies at a path of keys and list positions, or None."""
    for key in path:
        if isinstance(value, dict):
            value = value.get(key)
        elif type(value) is list and key.isdecimal() and int(key) < len(value):
            value = value[int(key)]
        else:
            return None
    return value
