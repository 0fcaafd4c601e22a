import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import tagmill as api
from tagmill.readers.frames import select_fields

KEYS = {
    "vocabulary": ["tag"],
    "cooccurrence": ["tag", "other"],
    "stophashtags": ["tag"],
    "tag_hits": ["tag"],
    "user_hits": ["user_id"],
    "topics": ["subject", "topic_id", "word"],
    "post_topics": ["subject", "post_id", "topic_id"],
    "labels": ["post_id", "tag", "label"],
}


def test_a_dataframe_gives_the_tables_that_its_files_gave(nights, spark, many_tasks):
    lake = api.open_lake(nights)
    posts = spark.read.parquet(*map(str, nights.parent.glob("day-*.parquet")))  # some posts are in both
    with api.Transforms(posts) as transforms:
        assert sorted(transforms.posts().collect()) == sorted(lake.spark("posts").collect())
        for name, key in KEYS.items():
            found, expected = (
                frame.sort_values(key, ignore_index=True)
                for frame in (transforms.table(name).toPandas(), lake.arrow(name).to_pandas())
            )
            assert len(expected) > 100
            assert_frame_equal(found, expected, atol=1e-5, obj=name)
        assert transforms.details["hits"]["converged"]


def test_columns_are_mapped_rows_rejected_and_only_needed_jobs_run(spark):
    rows = [(7, "Dog, SunSet", "2020-01-02", b"\xff"), (8, "c" * 1001, None, None), (9, None, "never", None)]
    posts = spark.createDataFrame(rows, "id long, `k.w` string, uploaded_at string, image binary")
    with api.Transforms(posts, {"ingest.columns": {"tags": "k.w"}}) as transforms:
        assert {row.post_id: row.tags for row in transforms.posts().collect()} == {
            "7": ["dog", "sunset"],
            "9": [],
        }
        assert transforms.table("rejected_rows").first().reason.startswith("a tag of over")
        assert list(transforms.details) == ["ingest"]


@pytest.mark.stress
def test_classes_and_corrections_reach_the_labels(spark, tmp_path):
    (tmp_path / "classes.txt").write_text("Dog\n")
    posts = spark.createDataFrame(
        [(1, "#dogs #beach"), (2, "#dogs"), (3, "#Pupper")], "id long, caption string"
    )
    corrections = {"overrides": [(2, "Dog", False)], "rules": [("#Pupper", "Dog", True)]}
    with api.Transforms(posts, classes=tmp_path / "classes.txt", **corrections) as transforms:
        kept = {(row.post_id, row.label) for row in transforms.labels().where("kept").collect()}
    assert kept == {("1", "Dog"), ("3", "Dog")}


@pytest.mark.stress
def test_no_posts_give_empty_tables(spark):
    with api.Transforms(spark.createDataFrame([], "id string, tags array<string>")) as transforms:
        assert transforms.labels().count() == transforms.cooccurrence().count() == 0


def test_a_pandas_frame_needs_no_session_of_its_own(spark):
    with api.Transforms(pd.DataFrame({"id": [1, 2], "caption": ["Hi #Dog", "#cat #dog"]})) as transforms:
        assert {row.tag: row.posts for row in transforms.vocabulary().collect()} == {"dog": 2, "cat": 1}


def test_a_structs_members_are_columns(spark):
    posts = spark.createDataFrame([(1, ("ann",), "#dog")], "id long, user struct<id: string>, caption string")
    assert select_fields(posts, "posts", {}).fields.first().user_id == "ann"


def test_mistakes_are_named_before_any_work(spark):
    with pytest.raises(api.InputError, match="not dict"):
        api.Transforms({"tags": ["dog"]})
    with pytest.raises(api.InputError, match="no column holds tags"):
        api.Transforms(spark.range(1))
    with pytest.raises(api.InputError, match="needs a lake"):
        api.Transforms(spark.range(1).selectExpr("'#dog' AS tags")).table("votes")
