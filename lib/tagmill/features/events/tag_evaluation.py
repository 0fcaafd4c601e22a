"""Tags from outside text, against those that the event's photos were given by their owners."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from tagmill.algorithms.ranking_metrics import compare_to_baseline, precision_at, reciprocal_rank
from tagmill.errors import InputError
from tagmill.features.events.membership import find_posts
from tagmill.lake.queries import Row, query_rows
from tagmill.lake.store import Lake
from tagmill.recommend import EVENT_METHODS
from tagmill.recommend.events import EventSuggester

BASELINE = "tfidf"
LEAST_TAGS = 4  # on a test photo, with the event's own
POSTS_READ, TEST_PHOTOS = 20_000, 1_000  # of an event
DEPTH = 20  # for MRR

Scores = dict[tuple[int, str, str], dict[object, float]]  # by tags given, method and measure; then by photo


def evaluate_event_tags(lake: Lake, given: Sequence[int], seed: int) -> list[Row]:
    """Each measure's mean over the test photos of the events whose text came from files."""
    scores: Scores = defaultdict(dict)
    with lake.connect() as db:
        sources = """
            SELECT event, list(post_id) AS messages FROM event_sources
            GROUP BY event HAVING NOT bool_or(kind = 'lake') ORDER BY event
        """
        for event, messages in db.sql(sources).fetchall():
            tags, index = (
                query_rows(db, f"FROM {table} WHERE event = ?", event)
                for table in ("event_tags", "event_index")
            )
            known = set(messages)
            posts = (post for post in find_posts(db, event, POSTS_READ) if post["post_id"] not in known)
            photos = choose_photos(event, posts)
            for key, values in score_photos(EventSuggester(event, tags, index), photos, given, seed).items():
                scores[key] |= {(event, photo): value for photo, value in values.items()}
    if not scores:
        raise InputError(
            "There is nothing to score. It takes an event with `tagmill event-tags EVENT --messages FILE`, "
            f"and other posts of that event in the lake with {LEAST_TAGS - 1} tags or more besides its own."
        )
    return summarise(scores)


def choose_photos(event: str, posts: Iterable[Row]) -> list[list[str]]:
    """The tags of one post of each owner, as owners paste one list on many, without the event's own."""
    by_owner: dict[object, list[str]] = {}
    for place, post in enumerate(posts):
        tags = sorted({tag.replace(" ", "") for tag in post["tags"]} - {event.replace(" ", "")})
        if len(tags) >= LEAST_TAGS - 1:
            by_owner.setdefault(post["user_id"] or place, tags)
    return list(by_owner.values())[:TEST_PHOTOS]


def score_photos(
    suggester: EventSuggester, photos: list[list[str]], given: Sequence[int], seed: int
) -> Scores:
    scores: Scores = defaultdict(dict)
    for count, photo, typed, wanted in _queries(photos, given, seed):
        for method in EVENT_METHODS:
            hits = [tag in wanted for tag, _ in suggester.suggest(typed, method)[:DEPTH]]
            scores[count, method, "P@5"][photo] = precision_at(hits, 5)
            scores[count, method, "MRR"][photo] = reciprocal_rank(hits)
    return scores


def summarise(scores: Scores) -> list[Row]:
    return [
        {"given": count, "method": method, "measure": measure}
        | compare_to_baseline(values, scores[count, BASELINE, measure])
        | {"photos": len(values)}
        for (count, method, measure), values in sorted(scores.items(), key=lambda item: item[0][0])
    ]


def _queries(
    photos: list[list[str]], given: Sequence[int], seed: int
) -> Iterator[tuple[int, int, list[str], set[str]]]:
    """How many tags are given, of which photo, those tags, and the photo's others."""
    random = np.random.default_rng(seed)
    for photo, tags in enumerate(photos):
        shuffled = [tags[place] for place in random.permutation(len(tags))]
        for count in given:
            if count < len(tags):
                yield count, photo, shuffled[:count], set(shuffled[count:])
