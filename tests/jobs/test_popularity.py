import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import roc_auc_score

from tagmill.features.images.spec import IMAGES
from tagmill.features.popularity.late_tags import find_late_tags
from tagmill.features.popularity.spec import POPULARITY, POPULARITY_FEATURES, POPULARITY_TARGETS
from tagmill.features.recommender.spec import GIVEN_CONTEXTS
from tagmill.jobs import popularity
from tagmill.lake.tables import POSTS
from tagmill.settings import load_settings
from tests.popularity.posts import make_posts, on_day


def put(lake, table, rows):
    lake.root.mkdir(exist_ok=True)
    lake.replace(table, pa.Table.from_pylist(rows, table.arrow))


def save(path, rows):
    pq.write_table(pa.Table.from_pylist(rows), path)
    return path


def scores(lake):
    return {(row["post_id"], row["target"]): row["probability"] for row in lake.load(POPULARITY).to_pylist()}


def accuracies(lake):
    return {
        (row["kind"], row["name"]): row["balanced_accuracy"]
        for row in lake.load(POPULARITY_FEATURES).to_pylist()
    }


def test_awards_tags_that_come_with_them_bait_and_named_tags_are_late(spark):
    lists = (
        [["explored", "soe", "cat"]] * 8 + [["soe"]] * 4 + [["cat", "favela"]] * 19 + [["500views", "rare"]]
    )
    uses = {"explored": 8, "soe": 12, "cat": 27, "favela": 19, "500views": 1, "rare": 1, "f4f": 0}
    vocabulary = pa.table({"tag": list(uses), "posts": list(uses.values()), "kind": [None] * 6 + ["bait"]})
    posts = spark.sparkContext.parallelize([pa.table({"tags": lists})], 1)
    assert set(find_late_tags(posts, vocabulary, ["#Bravo"]).to_pylist()) == {
        "explored",
        "soe",
        "500views",
        "f4f",
        "bravo",
    }


def test_new_posts_are_scored_by_the_stored_model_and_awards_tell_nothing(tagmill, lake, tmp_path):
    rows = make_posts(tag=0, fame=2)
    ranked = sorted(rows, key=lambda row: -row["likes"])
    for row in ranked[:240]:
        row["tags"] += ["goldstaraward", "soe"]
    printed = tagmill("popularity", save(tmp_path / "posts.parquet", rows))
    assert f"Popular by likes: {ranked[239]['likes']:,} or more, as 20.0% of 1,200" in printed.out, (
        printed.err
    )
    found, before = accuracies(lake), scores(lake)
    assert max(found["method", "default"], found["group", "tags"]) < 0.6
    assert ("feature", "tag_count") not in found  # every post has three, once the late ones are gone
    assert found["method", "default, with record"] > 0.8

    drafts = [
        {"post_id": name, "user_id": row["user_id"], "tags": ["tree"]}
        for name, row in (("star", ranked[0]), ("nobody", ranked[-1]))
    ]
    ran = tagmill("popularity", save(tmp_path / "drafts.parquet", drafts), "--format", "json").rows
    after = scores(lake)
    assert ran[-1]["details"] == {"targets": 1, "scores": 1_202, "fitted": False}
    assert after.pop(("star", "likes")) > 0.6 > 0.1 > after.pop(("nobody", "likes"))
    assert after == before


def test_each_site_has_its_own_fifth_and_photos_count_but_contexts_of_counts_do_not(lake, config, spark):
    rows = [row | {"source": "big", "likes": 100 * row["likes"]} for row in make_posts(40, tag=0)]
    small = [
        row | {"source": "small", "likes": None, "comments": int(n % 10 == 0)}
        for n, row in enumerate(make_posts(100, seed=1))
    ]
    put(lake, POSTS, [*rows, *small, {"post_id": "alone", "source": "tiny", "likes": 3}])
    put(
        lake,
        IMAGES,
        [{"post_id": row["post_id"], "width": 9 + 90 * row["comments"], "height": 9} for row in small],
    )
    least = sorted(row["likes"] for row in rows)[-64]
    told = [
        {"post_id": row["post_id"], "context": "views", "class": "high"}
        for row in rows
        if row["likes"] >= least
    ]
    put(lake, GIVEN_CONTEXTS, told)
    details = popularity.run(lake, config)
    targets = [tuple(row.values()) for row in lake.load(POPULARITY_TARGETS).to_pylist()]
    assert targets == [("big", "likes", least, 320, 64), ("small", "comments", 1, 800, 80)]
    found = scores(lake)
    assert (
        roc_auc_score(
            [row["comments"] for row in small], [found[row["post_id"], "comments"] for row in small]
        )
        > 0.99
    )
    assert (
        roc_auc_score(
            [row["likes"] >= least for row in rows], [found[row["post_id"], "likes"] for row in rows]
        )
        < 0.62
    )
    assert popularity.describe(lake, details)[-1].endswith("with counts: 1")

    put(lake, POSTS, rows[:50])  # as after forgetting
    popularity.run(lake, config)
    assert (lake.rows(POPULARITY), list(lake.root.rglob("*.arrays"))) == (0, [])


@pytest.mark.stress
def test_the_tables_do_not_depend_on_partitions_or_order(lake, spark, monkeypatch):
    rows, config = make_posts(300, fame=1), load_settings(changes={"popularity.sample": 2_000})
    rows += [{"post_id": "new", "user_id": "o1", "uploaded_at": on_day(99)}]
    put(lake, POSTS, rows)
    popularity.run(lake, config)
    whole = scores(lake), accuracies(lake)
    monkeypatch.setattr("tagmill.spark.batches.POSTS_WORTH_A_TASK", 10)
    monkeypatch.setattr("tagmill.spark.batches.POSTS_A_TASK", 700)
    put(lake, POSTS, np.random.default_rng(0).permutation(rows).tolist())
    (lake.root / "popularity-model/current.json").unlink()
    assert popularity.run(lake, config)["fitted"]
    assert (scores(lake), accuracies(lake)) == whole


@pytest.mark.stress
def test_the_svm_scores_and_is_evaluated_and_forgetting_leaves_no_trace(tagmill, lake, tmp_path):
    posts = save(tmp_path / "posts.parquet", make_posts(60))
    assert "svm, with tags" in tagmill("popularity", posts, "--method", "svm-tags").out
    assert "svm, text of 3 tags" in tagmill("popularity", "--method", "svm-text").out
    assert ("feature", "owner_photos") in accuracies(lake) and ("feature", "tags") not in accuracies(lake)
    found = tagmill("evaluate", "popularity", "--format", "json").rows
    assert [row["name"] for row in found if row["kind"] == "svm group"] == ["context", "owner"]
    rows = {row["name"]: row for row in found}
    assert rows["svm"]["balanced_accuracy"] < 0.6 < 0.75 < rows["svm, with tags"]["balanced_accuracy"]
    best = max(row["balanced_accuracy"] for name, row in rows.items() if name.startswith("svm"))
    gain = rows["default"]["balanced_accuracy"] - best
    assert rows["default"]["gain"] == pytest.approx(gain)
    assert tagmill("popularity", "--method", "default").status == 0
    (build,) = lake.root.glob("popularity-model/build-*")
    assert tagmill("forget", "--post", "0-1").status == 0
    assert (build.exists(), len(scores(lake)), ("0-1", "likes") in scores(lake)) == (False, 479, False)


def test_too_little_to_learn_from_is_refused(tagmill, tmp_path):
    tagmill("ingest", save(tmp_path / "bare.parquet", [{"post_id": "1", "tags": ["cat"]}]))
    for command in (["popularity"], ["evaluate", "popularity"]):
        printed = tagmill(*command)
        assert (printed.status, "--column likes=NAME" in printed.err) == (2, True)
    printed = tagmill("popularity", save(tmp_path / "mine.parquet", make_posts(1, 200)))
    assert (printed.status, "Ingest more owners' posts" in printed.err) == (2, True)
