"""`tagmill.run`. Its whole work is run by the examples of docs/python.md; these tests stop after ingest."""

from datetime import UTC, datetime

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import tagmill as api
from notebooks.generated import FIRST_NIGHT, POSTS
from tagmill.spec.registry import JOBS

TABLE = pa.table(
    {
        "id": [7, 8],
        "user": [{"id": "ann"}, {"id": "bob"}],
        "tags": [["Dog", "sunset"], None],
        "caption": [None, "Hi #cat"],
        "uploaded_at": [datetime(2024, 5, 1, 12, tzinfo=UTC), None],
        "likes": [3, None],
        "site": pa.array(["flickr", "flickr"]).dictionary_encode(),
    }
)


@pytest.fixture(autouse=True)
def only_ingest(monkeypatch):
    monkeypatch.setattr("tagmill.cli.jobs.MAIN_JOB", [JOBS["ingest"]])


def test_every_kind_of_frame_gives_the_posts_of_its_file(tmp_path, spark):
    pq.write_table(TABLE, file := tmp_path / "posts.parquet")
    expected = api.run(file, tmp_path / "lake").arrow("posts").sort_by("post_id")
    assert expected["tags"].to_pylist() == [["dog", "sunset"], ["cat"]]
    assert expected["user_id"].to_pylist() == ["ann", "bob"]
    frames = [TABLE, TABLE.to_pandas(), TABLE.to_pandas().set_index("id"), pl.from_arrow(TABLE)]
    for number, frame in enumerate([*frames, pl.scan_parquet(file), spark.read.parquet(str(file))]):
        assert api.run(frame, tmp_path / str(number)).arrow("posts").sort_by("post_id") == expected, number


def test_a_second_frame_is_not_taken_for_the_first(tmp_path):
    for post in ("1", "2"):
        lake = api.run(
            pd.DataFrame({"id": [post], "kw": ["dog"]}), tmp_path, {"ingest.columns": {"tags": "kw"}}
        )
    assert sorted(lake.pandas("posts").post_id) == ["1", "2"]


def test_an_empty_list_is_a_value_as_it_is_for_set(tmp_path):
    for tags in (["explore"], []):
        lake = api.run(TABLE, tmp_path, {"popularity.late_tags": tags})
        assert lake.settings.popularity.late_tags == tags


def test_image_paths_start_from_the_photos_folder_and_stay_in_it(tmp_path):
    (photos := tmp_path / "photos").mkdir()
    for path in (photos / "a.jpg", tmp_path / "b.jpg"):
        Image.new("RGB", (8, 8)).save(path)
    posts = pd.DataFrame({"id": [1, 2, 3], "tags": "dog", "image": ["a.jpg", "../b.jpg", None]})
    lake = api.run(posts, tmp_path / "lake", photos=photos)
    assert lake.pandas("posts").image.dropna().tolist() == [str(photos / "a.jpg")]


@pytest.mark.parametrize(
    ("posts", "message"),
    [
        (pd.DataFrame({"id": [1, "a"], "tags": "dog"}), "column id"),
        (pd.DataFrame({"id": [1]}), "no column holds tags"),
        (pd.Series(["dog"]), "not Series"),
        ([{"tags": "dog"}], "not list"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, posts, message):
    with pytest.raises(api.InputError, match=message):
        api.run(posts, tmp_path)


def test_a_notebook_shows_the_labels_and_a_name_stays_text(nights, tmp_path):
    (link := tmp_path / "<i>lake").symlink_to(nights)
    lake = api.open_lake(link)
    kept = lake.pandas("labels").query("kept").groupby("label").post_id.nunique()
    shown = lake._repr_html_()
    assert f"<td>{kept.idxmax()}</td><td>{kept.max():,}</td>" in shown
    assert "&lt;i&gt;lake" in shown and "<i>" not in shown


def test_a_young_lake_is_compared_with_its_first_publication(nights, tagmill):
    added = api.open_lake(nights).changes().set_index("what").added
    printed = tagmill("changes", "--lake", nights, "--format", "json")
    assert added["posts"] == printed.rows[0]["added"] == POSTS - FIRST_NIGHT
    assert "first publication" in printed.err
