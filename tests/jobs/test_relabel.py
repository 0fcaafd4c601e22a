"""`run --no-refit`, and how posts leave the stored labeller."""

import shutil

import pandas as pd
import pytest

import tagmill as api
from tagmill.features.labels.spec import LABELS
from tagmill.features.labels.stored import relabelling
from tagmill.features.labels.stored.labeller import FRAME_COLUMNS
from tagmill.lake.store import Lake
from tagmill.spec.registry import FITTING, WITHOUT_REFIT, with_upstream
from tests.corpora import query, run, store_posts
from tests.scenes import labelled_scenes, scene_posts

ROWS = f"SELECT post_id, {', '.join(FRAME_COLUMNS)} FROM labels WHERE post_id {{}} ORDER BY ALL"
DAY = "post_id,user_id,tags\nnew1,zed,#Poodles #leash #instagood\nnew2,ann,#cake #sugar\nnew3,ann,\n"


@pytest.fixture
def fitted(lake, spark):
    shutil.copytree(labelled_scenes().root, lake.root)
    return lake


@pytest.fixture
def night(tagmill, tmp_path):
    def run_night(text, *options):
        file = tmp_path / f"day{len(list(tmp_path.iterdir()))}.csv"
        file.write_text(text)
        return tagmill("run", file, "--no-refit", "--same-site", *options)

    return run_night


def shown(lake, sql):
    return api.open_lake(lake.root).sql(sql).fetchall()


def kept(lake, post):
    return {label for (label,) in shown(lake, f"SELECT label FROM labels WHERE kept AND post_id = '{post}'")}


def assert_as_the_labeller_says(lake):
    snapshot = api.open_lake(lake.root)
    rows = snapshot.labeller().label_frame(snapshot.arrow("posts"), with_unsure=True).to_pylist()
    assert sorted(map(str, shown(lake, ROWS.format("NOT NULL")))) == sorted(
        str((*row.values(),)) for row in rows
    )


def test_new_posts_are_labelled_with_no_spark_and_no_old_file_is_touched(fitted, night, tagmill, monkeypatch):
    before = fitted.files(LABELS)
    monkeypatch.setattr(Lake, "spark", None)
    printed = night(DAY)
    assert "3 new posts, 0 changed" in printed.out and "No refit is due" in printed.out
    assert set(before) < set(fitted.files(LABELS))
    assert kept(fitted, "new1") >= {"poodle", "dog", "leash"}
    assert_as_the_labeller_says(fitted)
    assert "words +" in tagmill("explain", "--post", "new1", "--format", "json").rows[0]["evidence"]
    assert [bool(tagmill("sql", f"FROM {name} LIMIT 1").err) for name in ("labels", "topics")] == [
        False,
        True,
    ]
    assert "Nothing has changed" in tagmill("run", "--no-refit").out


def test_a_night_from_python_takes_frames_and_loses_no_tag(fitted, capsys):
    others = shown(fitted, ROWS.format("NOT LIKE 'new%'"))
    odd = ["#ＢｉｇDog", "İstanbul", "Straße", "new york", "c++", "🐶", "猫", "a#b", "ǅ", "x" * 900, "½"]
    for post, tags in {"new1": ["Poodles", "instagood"], "new2": odd, "new3": []}.items():
        day = pd.DataFrame({"post_id": [post], "tags": [tags]})
        lake = api.run(day, fitted.root, {"ingest.same_site": True}, refit=False)
        assert "1 new posts, 0 changed" in capsys.readouterr().out
    assert kept(fitted, "new1") >= {"poodle", "dog"}
    assert shown(fitted, ROWS.format("NOT LIKE 'new%'")) == others
    of_posts, of_labels = (
        set(lake.sql(f"SELECT post_id, {tags}").fetchall())
        for tags in ("unnest(tags) FROM posts", "tag FROM labels WHERE tag NOT NULL")
    )
    assert of_labels == of_posts


def test_python_refuses_a_night_before_any_fit(tmp_path):
    with pytest.raises(api.InputError, match="has no labeller"):
        api.run(pd.DataFrame({"post_id": ["1"], "tags": ["dog"]}), tmp_path / "lake", refit=False)
    assert not (tmp_path / "lake/posts").exists()


def test_no_job_of_a_night_brings_a_fit_with_it():
    assert set(with_upstream(WITHOUT_REFIT)).isdisjoint(FITTING)


def test_a_changed_post_is_labelled_again_with_its_corrections(fitted, night, tagmill, tmp_path):
    (tmp_path / "fixes.csv").write_text("post_id,label,kept\n1,collar,false\n1,ball,true\n")
    tagmill("override", tmp_path / "fixes.csv")
    others = shown(fitted, ROWS.format("<> '1'"))
    printed = night("post_id,user_id,tags,likes\n1,bob,#dog #collar,1\n3,di,#cats #tiger,99\n")
    assert "0 new posts, 1 changed" in printed.out
    assert shown(fitted, ROWS.format("<> '1'")) == others
    assert {"dog", "ball"} <= kept(fitted, "1") and not {"beagle", "collar"} & kept(fitted, "1")


def test_a_killed_night_is_finished_by_the_next_with_no_row_twice(fitted, night, tagmill, monkeypatch):
    def killed_after_labels(lake, table, *arguments, swap=relabelling._swap_files):
        swap(lake, table, *arguments)
        if table == LABELS:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(relabelling, "_swap_files", killed_after_labels)
        assert night(DAY).status == 130
    assert not kept(fitted, "new1")
    shutil.rmtree(fitted.root / "_tagmill")
    assert tagmill("run", "--no-refit", "--no-publish").status == 0
    assert tagmill("publish").status == 0
    assert kept(fitted, "new1")
    assert_as_the_labeller_says(fitted)


def test_drift_adds_up_over_nights_and_names_why_to_refit(fitted, night, tagmill, tmp_path):
    def day(first, tags):
        return "post_id,tags\n" + "".join(f"n{post},{tags}\n" for post in range(first, first + 50))

    assert "Posts to go until one is: 11\n" in night(day(0, "#dog #leash")).out
    assert "over 10% of the posts" in night(day(50, " ".join(f"#ski{number}" for number in range(18)))).out
    (tmp_path / "stop.txt").write_text("dog")
    [status] = tagmill(
        "label", "--status", "--set", f"words.stop={tmp_path}/stop.txt", "--format", "json"
    ).rows
    assert (status["fitted_posts"], status["posts_since"], status["unseen_share"]) == (605, 100, 0.9)
    assert len(status["refit_because"]) == 3


def test_without_a_labeller_nothing_is_ingested(fitted, night):
    shutil.rmtree(fitted.root / "labeller")
    printed = night(DAY)
    assert printed.status == 2 and "has no labeller. Run `tagmill run`" in printed.err
    assert query(fitted, "SELECT count(*) FROM posts") == [(605,)]


def test_a_withdrawn_posts_own_words_leave_the_files(fitted, night):
    def stored():
        return b"".join(file.read_bytes() for file in (fitted.root / "labeller").glob("*/*"))

    assert b"nikon" in stored() and b"beagle" in stored()
    assert night("post_id,tags,is_private\n1,#beagle,true\n").status == 0
    assert b"nikon" not in stored() and b"beagle" not in stored()
    assert_as_the_labeller_says(fitted)


def test_classes_lists_habits_and_a_refit_after_a_night(lake, spark, tagmill, night, tmp_path):
    """One test, as each fit takes seconds."""
    batch = [("bulk", ["dog", "cake", "zorblax"])] * 12
    store_posts(lake, scene_posts() + batch)
    (tmp_path / "classes.txt").write_text("Dog: -toy\nBird\nCake\n")
    (tmp_path / "stop.txt").write_text("sparrow\n")
    options = "--classes", tmp_path / "classes.txt", "--set", f"words.stop={tmp_path}/stop.txt"
    assert tagmill("labels", *options, "--set", "topics.count=4").status == 0
    labeller = api.open_lake(lake.root).labeller()

    def classes(*tags):
        return {row.label for row in labeller.label(tags) if row.kept}

    assert classes("poodles", "owl", "wombat") == {"Dog", "Bird"}
    assert classes("sparrows") == classes("poodles", "toys") == set()
    by_bulk, by_others = (labeller.label(batch[0][1], user_id=user)[0].score for user in ("bulk", "zed"))
    assert by_bulk < by_others
    assert night(DAY).status == 0
    assert_as_the_labeller_says(lake)

    assert tagmill("forget", "--user", "bulk").status == 0
    assert not any(b"zorblax" in file.read_bytes() for file in (lake.root / "labeller").glob("*/*"))
    assert tagmill("label", "--status", "--format", "json").rows[0]["posts_since"] == 0
    assert_as_the_labeller_says(lake)


def test_the_baseline_method_is_stored_too(fitted):
    run(fitted, "labels", topics__count=4, labels__method="topics")
    assert_as_the_labeller_says(fitted)
    [row] = api.open_lake(fitted.root).labeller().label(["followme"])
    assert row.reason == "bait"


def test_a_lake_with_no_tags_at_all_has_a_labeller(lake, spark):
    store_posts(lake, [("ann", [])])
    run(lake, "labels")
    labels = api.open_lake(lake.root).labeller().label(["Poodles"])
    assert {row.label for row in labels} >= {"poodle", "dog"}
