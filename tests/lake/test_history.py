from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pytest

from tagmill.features.labels.spec import LABELS
from tagmill.features.tags.spec import STOPHASHTAGS, VOCABULARY
from tagmill.lake.history import read_time
from tagmill.lake.publications import publish
from tagmill.lake.tables import POSTS


@pytest.fixture
def times(lake, tagmill):
    """Two publications, made by hand, and a third state that is not published."""

    def store(posts, stop, labels):
        tags = [{"tag": tag} for tag in {tag for tags in posts.values() for tag in tags}]
        tables = {
            POSTS: [{"post_id": post, "tags": tags} for post, tags in posts.items()],
            VOCABULARY: tags,
            STOPHASHTAGS: [row | {"is_stop": row["tag"] in stop} for row in tags],
            LABELS: [
                {"post_id": post, "label": label, "kept": kept, "score": score}
                | {"reason": "describes the photo" if kept else "bait"}
                for post, label, kept, score in labels
            ],
        }
        for table, rows in tables.items():
            lake.replace(table, pa.Table.from_pylist(rows, table.arrow))
        return tables

    first = {"1": ["dog", "love"], "2": ["cat"], "3": ["sea"]}
    publish(lake, store(first, [], [("1", "dog", True, 0.8), ("1", "love", True, 0.6)]))
    second = {"1": ["dog", "love"], "2": ["cat", "pet"], "4": ["dog"]}
    labels = [
        ("1", "dog", True, 0.9),
        ("1", "love", False, 0.1),
        ("4", "dog", True, 1),
        ("4", "dog", True, 0.7),
    ]
    publish(lake, store(second, ["love"], labels))
    store({"5": ["unpublished"]}, [], [])
    return [row["published_at"] for row in tagmill("history", "--format", "json").rows]


def test_a_time_from_the_history_leads_to_its_publication(tagmill, times):
    def posts(*options):
        query = "SELECT string_agg(post_id, '' ORDER BY post_id) AS ids FROM posts"
        return tagmill("sql", query, "--format", "json", *options).rows[0]["ids"]

    assert [posts("--as-of", time) for time in times] == ["123", "124"]
    assert (posts("--as-of", "previous"), posts("--as-of", "2999-01-01"), posts()) == ("123", "124", "124")


def test_changes_are_counted_and_listed(tagmill, times):
    def changes(*options):
        return [
            tuple(row.values())[: 3 + (not options)]
            for row in tagmill("changes", *options, "--since", times[0], "--format", "json").rows
        ]

    assert changes() == [
        ("posts", 1, 1, 1),
        ("tags", 1, 1, 0),
        ("stophashtags", 1, 0, 0),
        ("labels", 1, 1, 0),
        ("dataset", 0, 0, 0),
    ]
    assert changes("labels") == [("added", "4", "dog"), ("removed", "1", "love")]
    turned = tagmill("changes", "labels", "--since", times[0], "--format", "json").rows
    reasons = [(row["reason_before"], row["reason_now"]) for row in turned]
    assert reasons == [(None, "describes the photo"), ("describes the photo", "bait")]
    assert [row[:2] for row in changes("posts")] == [("added", "4"), ("edited", "2"), ("removed", "3")]
    assert changes("posts", "--as-of", times[0]) == []


def test_since_adds_the_earlier_tables(tagmill, times):
    query = "SELECT post_id, (SELECT count(*) FROM before.votes) AS votes FROM before.posts"
    query += " ANTI JOIN posts USING (post_id)"
    assert tagmill("sql", query, "--since", "previous", "--format", "json").rows == [
        {"post_id": "3", "votes": 0}
    ]


def test_a_time_before_the_history_is_refused_with_the_oldest(tagmill, times):
    printed = tagmill("changes", "--since", "2020-01-01")
    assert (printed.status, times[0] in printed.err) == (2, True)
    assert "is not a time" in tagmill("sql", "FROM posts", "--as-of", "last night").err


def test_erased_history_is_refused(tagmill, lake, times):
    publish(lake, [POSTS, VOCABULARY, STOPHASHTAGS, LABELS])
    assert tagmill("vacuum", "--days", 0).status == 0
    printed = tagmill("sql", "FROM posts", "--as-of", times[0])
    assert (printed.status, "no publication as old" in printed.err) == (2, True)


def test_times_as_people_write_them():
    start = datetime(2026, 3, 1, tzinfo=UTC)
    spelled = [
        "2026-03-01",
        "2026-03-01T01:00+01:00",
        "2026-03-01 00:00Z",
        date(2026, 3, 1),
        datetime(2026, 3, 1),
    ]
    assert set(map(read_time, spelled)) == {start}
    for text, hours in {"Yesterday": 24, "1 hour ago": 1, "3 days ago": 72, "2 weeks ago": 336}.items():
        assert abs(datetime.now(UTC) - read_time(text) - timedelta(hours=hours)) < timedelta(minutes=1)
