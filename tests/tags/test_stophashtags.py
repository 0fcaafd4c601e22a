import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from benchmarks import planted_spam
from tagmill.algorithms.bags import Bags
from tagmill.algorithms.otsu import otsu_threshold
from tagmill.features.tags.bait import (
    Spread,
    are_searched,
    bait_scores,
    baseline_scores,
    evenness,
    usage_odds,
)
from tagmill.features.tags.bait_weights import WEIGHTS
from tagmill.features.tags.subjects import pick_unrelated
from tagmill.features.tags.usage import (
    SAMPLE_POSTS,
    Usage,
    add_list_keys,
    describe_usage,
    drop_copies,
    take_sample,
)
from tests.corpora import query, run, store_posts

THEMES = [
    ["dog", "puppy", "leash"],
    ["sea", "wave", "sand"],
    ["cake", "sugar", "oven"],
    ["car", "wheel", "road"],
]


def spread(posts, subjects, tags):
    """`posts` are (subjects, tags), as numbers."""
    under, carried = (Bags.from_lists(lists) for lists in zip(*posts, strict=True))
    return Spread.count(under, carried, subjects, np.zeros(tags, bool))


def themed_posts(with_subjects):
    extras = [["beautiful"], ["black"], ["beautiful", "japan"], ["black", "japan"], []]
    return [
        (f"{theme[0]}{post}", theme + extras[post % 5], *theme[:with_subjects])
        for theme in THEMES
        for post in range(30)
    ]


def test_the_baseline_score_by_hand():
    posts = [([0], [0, 1, 2]), ([0], [0, 1]), ([1], [1]), ([1, 2], [1, 3]), ([2], [2]), ([], [0, 1, 4])]
    # Five posts have a subject. Tag 1: 3 subjects, 4 posts; tag 2: 2 and 2; tag 3: 2 subjects on 1 post.
    expected = [0, 0.8 + 0.2 * 4 / 5, 0.4 + 0.2 * 2 / 5, 0.4 + 0.2 / 5, 0]
    assert baseline_scores(spread(posts, 3, 5), 0.8) == pytest.approx(expected)
    assert baseline_scores(spread(posts[:2], 3, 5) + spread(posts[2:], 3, 5), 0.8) == pytest.approx(expected)


def test_otsus_threshold_leaves_the_least_variance_within_the_classes():
    scores = np.random.default_rng(0).beta(0.4, 2, 400).round(2)

    def within(cut):
        return sum(len(part) * part.var() for part in (scores[scores <= cut], scores[scores > cut]))

    assert otsu_threshold(scores) == min(np.unique(scores)[:-1], key=within)
    assert otsu_threshold(np.array([0, 0, 0.1, 0.8, 0.9])) == 0.1
    assert otsu_threshold(np.array([0.3, 0.3])) == 0.3
    assert otsu_threshold(np.array([])) == 0


@pytest.mark.parametrize("posts_a_subject", [35, 2_000])
def test_evenness_does_not_depend_on_the_sample_size(posts_a_subject):
    # Of 21 subjects, tags 0 to 49 fall evenly under 11, so E is 11; tags 50 to 99 fall under one.
    rng, subject = np.random.default_rng(0), np.repeat(np.arange(21), posts_a_subject)
    rates = 0.15 * np.repeat([subject < 11, subject == 0], 50, axis=0).T
    posts = [
        ([one], np.flatnonzero(rng.random(100) < rate)) for one, rate in zip(subject, rates, strict=True)
    ]
    even = evenness(spread(posts, 21, 100))
    assert even[:50].mean() == pytest.approx(10 / 20, abs=0.02)
    assert not even[50:].any()


def test_an_even_tag_is_bait_unless_its_words_or_its_neighbours_clear_it():
    words = pa.table(
        {
            "visibility": pa.array([0.05, 0.9, None, None, None], pa.float32()),
            "kind": [None, None, None, None, "place"],
        }
    )
    scores = bait_scores(
        np.full(5, 0.8), np.array([0, 0.5, 0, 0.5, 0.5]), np.full(5, np.nan), np.zeros(5, bool), words
    )
    assert (scores > 0.5).tolist() == [True, False, False, True, False]


def test_usage_decides_only_of_unknown_words_that_were_not_searched_for():
    words = pa.table(
        {
            "visibility": pa.array([0.9, None, None, None, None, None], pa.float32()),
            "kind": [None, "place", "bait", None, None, None],
        }
    )
    by_usage, is_searched = np.array([9, 9, -9, 1, -1, 9]), np.arange(6) == 5
    scores = bait_scores(np.full(6, 0.8), np.full(6, 0.5), by_usage, is_searched, words)
    assert (scores > 0.5).tolist() == [False, False, True, True, False, False]


def test_a_tag_was_searched_for_if_it_names_a_subject_or_is_on_nearly_all_posts():
    vocabulary = pa.table({"tag": ["jeju", "love", "ramen"], "posts": [93, 60, 20]})
    assert are_searched(vocabulary, pa.array(["#Ramen", "cats"]), 100).tolist() == [True, False, True]


def test_usage_by_hand():
    posts = pa.table({"tag_ids": [[0, 1], [1, 7, 2, 0], [2]]})  # tag 7 is not common
    for usage in (Usage.count(posts, 3), Usage.count(posts[:1], 3) + Usage.count(posts[1:], 3)):
        assert usage.together.toarray().tolist() == [[2, 2, 1], [2, 2, 1], [1, 1, 2]]
        assert usage.posts.tolist() == [2, 2, 2]
        assert usage.position == pytest.approx([-1 / 4 + 3 / 8, 1 / 4 - 3 / 8, 1 / 8])


def test_the_sample_is_bounded_and_counts_a_pasted_list_about_once():
    keys = np.random.default_rng(0).integers(-(2**63), 2**63, 20_000)
    fresh, pasted = (pa.table({"post_key": keys, "owner_uses": [[n, n]] * len(keys)}) for n in (1, 20))
    assert len(take_sample(fresh, len(keys))) == len(keys)
    assert len(take_sample(fresh, 4 * SAMPLE_POSTS)) == pytest.approx(5_000, rel=0.05)
    assert len(take_sample(pasted, len(keys))) == pytest.approx(1_000, rel=0.1)


def test_a_long_list_counts_once_in_any_order_and_a_short_one_each_time():
    block = list(range(12))
    lists = [[*block, 500], block[::-1], list(range(20, 32)), [1, 2], [1, 2]]  # tag 500 is not common
    posts = pa.table({"post_key": [9, 8, 7, 6, 5], "tag_ids": lists})
    assert sorted(drop_copies(add_list_keys(posts, 100))["post_key"].to_pylist()) == [5, 6, 7, 8]
    assert len(drop_copies(add_list_keys(posts[3:], 100))) == 2


def test_tags_that_are_always_alone_are_no_bait():
    usage = Usage.count(pa.table({"tag_ids": [[post % 4] for post in range(2_000)]}), 4)
    words = pa.table({"kind": pa.nulls(4, pa.string()), "visibility": pa.nulls(4, pa.float32())})
    assert (usage_odds(describe_usage(usage, None, words), WEIGHTS) < 0).all()


@pytest.mark.parametrize(("spam", "columns"), [("pasted", []), ("scattered", ["subject"]), ("none", [])])
def test_the_job_finds_spam_among_tags_that_are_no_words(lake, spark, spam, columns):
    posts = planted_spam.generate(5_000, spam, seed=2)
    planted_spam.store_posts(lake, posts.select(["post_id", "user_id", "tags", *columns]))
    run(lake, "stophashtags")
    flagged = dict(query(lake, "SELECT tag[1], avg(is_stop::INT) FROM stophashtags GROUP BY ALL"))
    assert flagged["t"] <= 0.001
    assert spam == "none" or flagged["s"] >= 0.9


def test_of_two_subjects_with_the_same_tags_only_the_larger_is_picked():
    counts = csr_array(np.array([[90, 90, 0, 0], [99, 99, 1, 0], [0, 0, 50, 0], [0, 0, 0, 50]]))
    assert sorted(pick_unrelated(counts, np.array([90, 99, 50, 50]), 10)) == [1, 2, 3]


@pytest.mark.parametrize("with_subjects", [True, False])
def test_the_job_finds_bait_with_or_without_subjects(lake, spark, with_subjects):
    store_posts(lake, themed_posts(with_subjects))
    assert len(run(lake, "stophashtags")["stophashtags"]["subjects"]) >= len(THEMES)
    assert query(lake, "SELECT tag FROM stophashtags WHERE is_stop") == [("beautiful",)]
    assert {"beautiful", "black", "japan"} <= {
        tag for (tag,) in query(lake, "SELECT tag FROM stophashtags WHERE published_stop")
    }


def test_the_users_lists_have_the_last_word(lake, spark, tmp_path):
    store_posts(lake, [("ann", ["dog", "instagood"])])
    (tmp_path / "stop").write_text("#Dog")
    (tmp_path / "keep").write_text("instagood")
    run(lake, "stophashtags", words__stop=str(tmp_path / "stop"), words__keep=str(tmp_path / "keep"))
    assert query(lake, "SELECT tag FROM stophashtags WHERE is_stop") == [("dog",)]
