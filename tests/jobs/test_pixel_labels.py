"""The four scenes with generated embeddings: each scene has an axis, on which its text lies too."""

import re
import shutil
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit

from tagmill.algorithms.word_vectors import unit_length
from tagmill.features.images.spec import IMAGES
from tagmill.features.labels.explain import explain_post
from tagmill.features.labels.spec import ADDED_TAGS, AUDIT_SAMPLE, CLASSES, LABELS, PIXEL_EVIDENCE
from tagmill.features.labels.stored.build import read_build
from tagmill.features.labels.stored.labeller import StoredLabeller
from tagmill.jobs import labels
from tagmill.lake.array_files import publish_build
from tagmill.lake.publications import publish
from tagmill.lake.tables import POSTS
from tagmill.settings import load_settings
from tests.corpora import query
from tests.scenes import SCENES, labelled_scenes

AXES = dict(zip([*SCENES, "yak"], np.eye(16), strict=False))
ALL_ROWS = "FROM labels ORDER BY ALL"
# Post 4 has no tags, post 5 is tagged sea, and post 7 is tagged cake.
SHOWING = {"4": "car", "5": "dog", "7": "yak"}


def label(lake, **settings):
    labels.run(lake, load_settings(None, settings))


def verdicts(lake, post):
    wanted = f"post_id = '{post}' AND reason NOT IN ('not sure enough', 'not a class')"
    return dict(query(lake, f"SELECT label, reason FROM labels WHERE {wanted}"))


@pytest.fixture
def scenes(spark, lake):
    shutil.copytree(labelled_scenes().root, lake.root)
    return lake


@pytest.fixture
def pictured(scenes, monkeypatch):
    def embed_texts(texts):
        return np.array([AXES.get(text.split()[-1].strip("."), np.eye(16)[-1]) for text in texts])

    model = SimpleNamespace(embed_texts=embed_texts, scale=16.0)
    monkeypatch.setattr("tagmill.features.labels.pixels.fit.load_siglip", lambda name: model)
    monkeypatch.setattr("tagmill.features.labels.pixels.fit.has_vision", lambda: True)
    shown = dict(query(scenes, "SELECT post_id, subject FROM posts WHERE subject NOT NULL ORDER BY 1"))
    shown |= SHOWING | {"a post that is gone": "dog"}
    noise = np.random.default_rng(0).normal(0, 0.1, (len(shown), 16))
    vectors = unit_length(np.array([AXES[scene] for scene in shown.values()]) + noise).tolist()
    rows = [
        {"post_id": post, "embedding": row, "model": "axes"} for post, row in zip(shown, vectors, strict=True)
    ]
    scenes.replace(IMAGES, pa.Table.from_pylist(rows, IMAGES.arrow))
    return scenes


def test_an_audit_calibrates_the_score_that_the_pixels_gave(pictured):
    cars = [{"post_id": str(post), "label": "car", "weight": 1, "kept": False} for post in range(8, 400, 4)]
    pictured.replace(AUDIT_SAMPLE, pa.Table.from_pylist(cars, AUDIT_SAMPLE.arrow))
    label(pictured, **{"labels.precision": 0.9})
    by_pixels = "1 / (1 + exp(-prior - image_text - lookalikes - tags))"
    both = f"SELECT raw_score, {by_pixels} FROM audit_scores JOIN pixel_evidence USING (post_id, label)"
    raw, expected = np.array(query(pictured, both)).T
    assert len(raw) == len(cars) and raw == pytest.approx(expected, abs=0.005)
    assert query(pictured, "SELECT max(score) < 0.5 FROM labels WHERE label = 'car'") == [(True,)]


def test_the_stored_labeller_uses_photos_by_night_and_loses_a_withdrawn_one(pictured, tagmill, tmp_path):
    label(pictured)
    publish_build(pictured.root / "labeller")
    posts = "SELECT post_id, user_id, tags, embedding FROM posts LEFT JOIN images USING (post_id)"
    rows = StoredLabeller(pictured.root).label_frame(pictured.connect().sql(posts).to_arrow_table())
    kept = {(row["post_id"], row["label"], row["reason"]) for row in rows.to_pylist() if row["kept"]}
    assert kept == set(query(pictured, "SELECT post_id, label, reason FROM labels WHERE kept"))

    def known_photos():
        return len(read_build(pictured.root)[1].labeller.model.lookalikes.known.groups)

    before = known_photos()
    (tmp_path / "day.csv").write_text("post_id,tags,is_private\n5,#cake,false\n6,#dog,true\n")
    assert tagmill("ingest", tmp_path / "day.csv", "--same-site").status == tagmill("relabel").status == 0
    assert verdicts(pictured, 5).items() >= {"cake": "not in the photo", "dog": "seen in the photo"}.items()
    assert known_photos() == before - 1


def test_a_post_with_another_photo_loses_the_labels_of_the_first_by_night(pictured, tagmill, tmp_path):
    label(pictured)
    assert verdicts(pictured, 4)["car"] == "seen in the photo"
    (tmp_path / "day.csv").write_text("post_id,user_id,tags,image\n4,ed,,https://photos.example/other.jpg\n")
    assert tagmill("ingest", tmp_path / "day.csv", "--same-site").status == 0
    pictured.replace(
        IMAGES,
        pa.Table.from_pylist(
            [{"post_id": "4", "embedding": list(AXES["dog"]), "model": "axes"}], IMAGES.arrow
        ),
    )
    assert "0 new posts, 1 changed" in tagmill("relabel").out
    assert verdicts(pictured, 4).keys() & {"car", "dog"} == {"dog"}


def test_pixels_drop_wrong_tags_and_add_missing_labels(pictured, request):
    pictured.replace(
        CLASSES,
        pa.Table.from_pylist(
            [{"label": name, "aliases": [], "exclusions": []} for name in AXES], CLASSES.arrow
        ),
    )
    label(pictured, **{"pixels.known_photos": 300})
    assert verdicts(pictured, 4) == {"car": "seen in the photo"}
    assert verdicts(pictured, 5).items() >= {"sea": "not in the photo", "dog": "seen in the photo"}.items()
    assert verdicts(pictured, 6)["dog"] == "describes the photo"
    assert verdicts(pictured, 7)["yak"] == "seen in the photo"  # no tag gives this class
    assert not query(pictured, "FROM labels ANTI JOIN posts USING (post_id)")
    for row in (row for row in explain_post(pictured.connect(), "5") if row["label"] in AXES):
        odds = re.findall(r"[+-]\d+\.\d\d", row["evidence"].partition(";")[0])
        assert expit(sum(map(float, odds))) == pytest.approx(row["score"], abs=0.002)

    whole = query(pictured, ALL_ROWS)
    request.getfixturevalue("many_tasks")
    label(pictured, **{"pixels.known_photos": 300})
    assert query(pictured, ALL_ROWS) == whole


def test_posts_without_a_photo_are_as_before_and_pixels_can_be_turned_off(pictured):
    before, unpictured = (
        query(pictured, ALL_ROWS),
        "FROM labels WHERE post_id IN ('0', '1', '2') ORDER BY ALL",
    )
    label(pictured)
    assert verdicts(pictured, 5)["sea"] == "not in the photo"
    assert query(pictured, unpictured) == query(labelled_scenes(), unpictured)
    label(pictured, **{"pixels.use": False})
    assert (query(pictured, ALL_ROWS), query(pictured, "FROM pixel_evidence")) == (before, [])


def test_added_tags_are_the_posts_own_and_beat_the_pixels(pictured):
    added = [("3", "poodle"), ("3", "nikon"), ("4", "ladder"), ("5", "sea"), ("nobody", "dog")]
    pictured.replace(
        ADDED_TAGS, pa.Table.from_pylist([{"post_id": p, "tag": t} for p, t in added], ADDED_TAGS.arrow)
    )
    for use in (False, True):
        label(pictured, **{"pixels.use": use})
        assert (
            verdicts(pictured, 3).items() >= {"poodle": "added by a person", "nikon": "camera or app"}.items()
        )
        assert verdicts(pictured, 4)["ladder"] == verdicts(pictured, 5)["sea"] == "added by a person"
        assert query(pictured, "SELECT count(DISTINCT post_id) FROM labels") == [(pictured.rows(POSTS),)]


def test_a_class_folder_is_a_tag_and_the_misfiled_photos_are_listed(pictured, tagmill):
    shown = {"Dogs/1": "dog", "Dogs/2019/2": "dog", "Dogs/3": "car", "car/4": "car", "holiday/5": "dog"}
    posts = [{"post_id": post, "subject": post.split("/")[-2], "image": f"/car/{post}.jpg"} for post in shown]
    images = [{"post_id": post, "embedding": list(AXES[shown[post]]), "model": "axes"} for post in shown]
    pictured.append(POSTS, pa.Table.from_pylist(posts, POSTS.arrow))
    pictured.replace(IMAGES, pa.Table.from_pylist(images, IMAGES.arrow))
    pictured.replace(CLASSES, pa.Table.from_pylist([{"label": "Dog"}, {"label": "Car"}], CLASSES.arrow))
    pictured.replace(ADDED_TAGS, pa.Table.from_pylist([{"post_id": "car/4", "tag": "car"}], ADDED_TAGS.arrow))
    details = labels.run(pictured, load_settings())

    assert verdicts(pictured, "Dogs/1") == verdicts(pictured, "Dogs/2019/2") == {"Dog": "describes the photo"}
    assert verdicts(pictured, "car/4") == {"Car": "added by a person"}
    assert query(pictured, "SELECT DISTINCT origin FROM labels WHERE post_id = 'holiday/5'") == [
        ("inferred",)
    ]
    assert "  Dogs/3: Car, not Dog" in labels.describe(pictured, details)
    publish(pictured, [POSTS, CLASSES, LABELS, PIXEL_EVIDENCE])
    [suspect] = tagmill("suspects", "--format", "json").rows
    assert (suspect["image"], suspect["filed_as"], suspect["should_be"]) == ("/car/Dogs/3.jpg", "Dog", "Car")

    later = {"post_id": "Dogs/6", "subject": "Dogs", "image": "/car/Dogs/6.jpg"}
    pictured.append(POSTS, pa.Table.from_pylist([later], POSTS.arrow))
    assert tagmill("relabel").status == 0
    assert verdicts(pictured, "Dogs/6") == {"Dog": "describes the photo"}
