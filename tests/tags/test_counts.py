"""The vocabulary and co-occurrence against plain SQL."""

import pytest

from tagmill.features.tags.cooccurrence import count_blocks
from tagmill.features.tags.spec import POST_TAG_IDS
from tests.corpora import query, random_posts, run, store_posts

USES = """
    uses AS (SELECT post_id, coalesce(user_id, 'post ' || post_id) AS owner, unnest(tags) AS tag FROM posts),
    counts AS (
        SELECT tag, count(*) AS posts, count(DISTINCT owner) AS owners,
               ln((SELECT count(DISTINCT post_id) FROM uses) / count(*)) AS idf
        FROM uses GROUP BY tag
    )
"""


@pytest.mark.parametrize(
    ("posts", "uses", "cores", "blocks"),
    [
        (0, 0, 2, 1),
        (10**6, 12 * 10**6, 2, 2),
        (10**7, 12 * 10**7, 2, 2),
        (10**7, 12 * 10**7, 64, 64),
        (10**7, 30 * 10**7, 2, 10),
        (10**8, 10**8, 2, 100),
    ],
)
def test_there_are_no_more_blocks_of_tags_than_cores_and_memory_need(posts, uses, cores, blocks):
    assert count_blocks(posts, uses, cores) == blocks


def test_counts_equal_plain_sql(lake, many_tasks, monkeypatch):
    monkeypatch.setattr("tagmill.features.tags.cooccurrence.WHOLE_CORPUS_BYTES", 2_000)
    store_posts(lake, random_posts(1_000), files=5)
    run(lake, "cooccurrence", cooccurrence__top=10)

    assert query(
        lake, "SELECT tag, tag_id, posts, owners, round(idf, 9) FROM vocabulary ORDER BY 2"
    ) == query(
        lake,
        f"""WITH {USES} SELECT tag, row_number() OVER (ORDER BY posts DESC, tag) - 1, posts, owners,
            round(idf, 9) FROM counts ORDER BY 2""",
    )
    assert query(
        lake,
        """SELECT post_id, tag, n FROM (SELECT post_id, unnest(tag_ids) AS tag_id, unnest(owner_uses) AS n
           FROM post_tag_ids) JOIN vocabulary USING (tag_id) ORDER BY ALL""",
    ) == query(
        lake,
        f"WITH {USES} SELECT post_id, tag, count(*) OVER (PARTITION BY owner, tag) FROM uses ORDER BY ALL",
    )

    expected = query(
        lake,
        f"""WITH {USES}
        SELECT a.tag, b.tag, count(*), count(*) / own.posts * their.idf AS weight
        FROM uses a JOIN uses b ON a.post_id = b.post_id AND a.tag <> b.tag
        JOIN counts own ON own.tag = a.tag JOIN counts their ON their.tag = b.tag
        WHERE own.posts >= 3 AND their.posts >= 3 GROUP BY a.tag, b.tag, own.posts, their.idf
        QUALIFY row_number() OVER (PARTITION BY a.tag ORDER BY weight DESC, b.tag) <= 10 ORDER BY ALL""",
    )
    found = query(lake, "FROM cooccurrence ORDER BY ALL")
    assert len(found) > 1_000
    assert [row[:3] for row in found] == [row[:3] for row in expected]
    assert [row[3] for row in found] == pytest.approx([row[3] for row in expected])


def test_an_empty_tag_that_another_engine_wrote_is_no_tag(lake, spark):
    store_posts(lake, [("ann", ["sea", ""]), ("bob", [None, "sea", "sun"]), ("cy", [""])])
    run(lake, "vocabulary")
    assert query(lake, "SELECT tag, posts FROM vocabulary ORDER BY tag_id") == [("sea", 2), ("sun", 1)]
    assert query(lake, "SELECT tag_ids FROM post_tag_ids ORDER BY user_id") == [([0],), ([0, 1],)]


def test_a_large_owners_posts_are_spread_over_the_tasks_and_counted_as_one(lake, many_tasks, monkeypatch):
    monkeypatch.setattr("tagmill.features.tags.large_owners.LARGE_OWNER_POSTS", 150)
    owners = ["museum", "museum", "agency", None]
    store_posts(
        lake, [(owners[n % 4] or own, tags) for n, (own, tags) in enumerate(random_posts(1_000))], files=5
    )
    run(lake, "vocabulary")
    assert max(lake.rows_by_file(POST_TAG_IDS).values()) < 350  # the museum has about 440 with tags
    assert query(
        lake,
        """SELECT post_id, tag, n, owner_posts
           FROM (SELECT *, unnest(tag_ids) AS tag_id, unnest(owner_uses) AS n FROM post_tag_ids)
           JOIN vocabulary USING (tag_id) ORDER BY ALL""",
    ) == query(
        lake,
        f"""WITH {USES} SELECT post_id, tag, count(*) OVER (PARTITION BY owner, tag),
            count(DISTINCT post_id) OVER (PARTITION BY owner) FROM uses ORDER BY ALL""",
    )
