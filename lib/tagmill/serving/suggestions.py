"""What the tagging pages ask for: the lake, a post with its contexts, and suggestions."""

import hashlib

from msgspec.structs import asdict

from tagmill.contexts.classes import classify_post
from tagmill.contexts.names import CONTEXTS
from tagmill.contexts.places import country_names
from tagmill.lake.queries import Row
from tagmill.recommend.suggester import Suggester
from tagmill.serving.live import LiveLake
from tagmill.serving.posts import added_tags, count_posts, find_post, given_contexts, random_post
from tagmill.serving.schemas import PHOTO_BYTES, PostQuery, SuggestQuery
from tagmill.serving.snapshot import Snapshot


def show_lake(live: LiveLake) -> Row:
    root = live.lake.root
    return count_posts(live.view.snapshot) | {
        "name": root.name,
        "id": hashlib.sha256(str(root).encode(errors="replace")).hexdigest()[:16],
        "recommender": live.index.suggester is not None,
        "photo_bytes": PHOTO_BYTES,
        "sorting": live.is_sorting,
        "contexts": CONTEXTS | {"country": sorted(set(country_names().values()))},
    }


def show_post(live: LiveLake, query: PostQuery) -> Row:
    view = live.view
    post_id = query.id or random_post(view.snapshot)
    card = find_post(view.snapshot, post_id).card
    when = card["taken_at"] or card["uploaded_at"]
    return {name: card[name] for name in ("post_id", "user_id", "subject", "text", "has_photo")} | {
        "day": when and when.date(),
        "tags": card["tags"] or [],
        "added_tags": added_tags(view, post_id),
        "contexts": _contexts_of(view.snapshot, post_id, live.index.suggester),
        "given_contexts": given_contexts(view, post_id),
    }


def suggest_arguments(live: LiveLake, query: SuggestQuery) -> Row:
    """The arguments for `Suggester.suggest`. What the query leaves out is taken from its post."""
    arguments = asdict(query)
    del arguments["event"]
    view, post_id, contexts = live.view, arguments.pop("post_id"), query.contexts
    if post_id:
        card, photo = find_post(view.snapshot, post_id)
        if query.tags is None:
            arguments["tags"] = [*(card["tags"] or []), *added_tags(view, post_id)]
        arguments["user_id"] = query.user_id or card["user_id"]
        arguments["embedding"] = query.embedding or photo.get("embedding")
        computed = _contexts_of(view.snapshot, post_id, live.index.require())
        contexts = {**computed, **given_contexts(view, post_id), **contexts}
    known = {context: name for context, name in contexts.items() if name}
    return arguments | {"tags": arguments["tags"] or [], "contexts": known}


def _contexts_of(snapshot: Snapshot, post_id: str, suggester: Suggester | None) -> dict[str, str]:
    """Before anybody's corrections."""
    card, photo = find_post(snapshot, post_id)
    return classes_of(photo | {name: value for name, value in card.items() if value is not None}, suggester)


def classes_of(post: Row, suggester: Suggester | None) -> dict[str, str]:
    """Only an index knows the thirds of the views and comments."""
    return suggester.contexts_of(post) if suggester else classify_post(post, {})
