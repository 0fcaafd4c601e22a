import base64
import shutil

import numpy as np
import pytest
from PIL import ImageFilter

from benchmarks.moment_days import exif
from tagmill.features.images.spec import IMAGES
from tagmill.features.moments.spec import MOMENTS, PAGE, TRACKS
from tagmill.jobs import moments
from tagmill.lake.locks import lease
from tagmill.lake.publications import publish
from tagmill.lake.tables import POSTS
from tagmill.vision.siglip import has_vision
from tests.moment_days import as_tables, at, gpx, north_at, summarised, walk
from tests.pictures import saved, scene

AS_THEY_ARE = ("--set", "images.analyse=never")
QUICKLY = ("--set", "images.model=", "--set", "copies.neighbours=0")


def store(lake, photos, files=1):
    with lease(lake):
        for table, rows in zip((POSTS, IMAGES), as_tables(photos), strict=True):
            for part in range(files):
                lake.append(table, rows.take(np.arange(part, len(rows), files)))
        publish(lake, [POSTS, IMAGES])


def by_post(lake):
    return {row["post_id"]: row for row in lake.load(MOMENTS).to_pylist()}


def test_many_tasks_give_what_one_does_and_evaluate_scores_it(tagmill, lake, tmp_path, many_tasks):
    rng, photos = np.random.default_rng(0), {}
    looks = rng.normal(size=(5, 32))
    for number in range(150):
        stop = int(rng.choice(5, p=[0.5, 0.2, 0.1, 0.1, 0.1]))
        photos[f"{stop}-{number}"] = {
            "user_id": ["ann", None][number % 2],
            "taken_at": at(21 + stop + rng.random() / 6),  # past midnight
            "blur": rng.uniform(0, 0.45),
            "embedding": looks[stop] + rng.normal(0, 0.4, 32),
        }
    store(lake, photos, files=3)
    assert tagmill("moments", *AS_THEY_ARE, "--format", "json").rows[-1]["details"]["days"] == 2
    alone = summarised(photos)
    assert by_post(lake) == {post: {name: row[name] for name in MOMENTS.names} for post, row in alone.items()}
    assert "Nothing has changed" in tagmill("moments", *AS_THEY_ARE).out

    gold = tmp_path / "gold.csv"
    gold.write_text("\n".join(["post_id,subject", *(f"{post},{post[0]}" for post in photos)]))
    rows = tagmill("evaluate", "moments", "--gold", gold, "--format", "json").rows
    scenes = {row["method"]: row["value"] for row in rows if row["measure"] == "scenes@5"}
    assert scenes["default"] == scenes["both"] == 5
    assert 2 < scenes["random"] < 4 and 2 < scenes["random after filtering"] < 4

    ranked = tagmill("evaluate", "moments", "--rankings", 2, "--format", "json").rows
    tops = {method: {row["post_id"] for row in ranked if row["method"] == method} for method in scenes}
    assert (len(ranked), len({row["group"] for row in ranked})) == (2 * 6 * 5, 2)
    assert tops["default"] == {post for post, row in alone.items() if (row["rank"] or 6) <= 5}
    assert max(photos[post]["blur"] for post in tops["random after filtering"]) <= 0.38


@pytest.mark.skipif(not has_vision(), reason="needs the [vision] extra")
def test_a_folder_becomes_a_page_is_left_as_it_was_and_can_be_forgotten(tagmill, lake, tmp_path):
    folder = tmp_path / "trip"
    (folder / "secret").mkdir(parents=True)
    sharp = [scene(seed).quantize(6).convert("RGB") for seed in range(3)]
    pictures = {"secret/one": sharp[0], "secret/two": sharp[1], "undated": sharp[2]}
    pictures["secret/soft"] = sharp[2].filter(ImageFilter.GaussianBlur(4))
    for hour, (name, picture) in enumerate(pictures.items()):
        (folder / f"{name}.jpg").write_bytes(
            saved(picture, exif=exif(at(13 + hour) if "/" in name else None))
        )
    shutil.copy(folder / "secret/two.jpg", folder / "secret/twice.jpg")
    (folder / "secret/walk.gpx").write_text(gpx(walk(8, 18)), "utf-8")
    (folder / "planned.gpx").write_text(gpx([]), "utf-8")

    def files():
        return {file: (file.read_bytes(), file.stat().st_mtime_ns) for file in folder.rglob("*.*")}

    before, ran = files(), tagmill("moments", folder, *QUICKLY)
    assert (ran.status, files()) == (0, before)
    assert "planned.gpx: has no track points" in ran.err and "no known format" not in ran.out
    assert "2024-08-10: took local time, +02:00" in ran.out
    rows, page = by_post(lake), (lake.root / PAGE).read_text()
    dropped = {post: row["reason"] for post, row in rows.items() if row["reason"]}
    assert dropped == {"secret/soft": "blurred", "secret/two": "repeated"}
    assert rows["secret/one"]["latitude"] == pytest.approx(north_at(11))
    assert "Along the track" in page

    (folder / "secret/walk.gpx").unlink()  # the lake has kept its points
    assert "took local time" not in tagmill("moments", "--utc-offset=+1").out
    assert by_post(lake)["secret/one"]["latitude"] == pytest.approx(north_at(12))

    [(jpeg,)] = lake.connect().sql("SELECT thumbnail FROM images WHERE post_id = 'secret/one'").fetchall()
    traces = [base64.b64encode(jpeg).decode(), "secret", "Aug 2024"]
    assert all(trace in page for trace in traces)
    assert tagmill("forget", *(f"--post={post}" for post in rows if "/" in post)).status == 0
    page = (lake.root / PAGE).read_text()
    assert "undated" in page and not any(trace in page for trace in traces)
    assert list(by_post(lake)) == ["undated"]
    assert not list((lake.root / TRACKS.name).glob("*.parquet"))


def test_a_track_among_several_owners_needs_its_owners_name_and_goes_with_their_photos(
    tagmill, lake, config, tmp_path
):
    store(lake, {user: {"user_id": user, "taken_at": at(13), "utc_offset": 120} for user in ("ann", "bob")})
    (track := tmp_path / "walk.gpx").write_text(gpx(walk(10, 12)), "utf-8")
    assert "--track-owner ID" in tagmill("moments", "--track", track).err
    assert "belongs to 'cy'" in tagmill("moments", "--track", track, "--track-owner", "cy").err
    assert tagmill("moments", "--track", track, "--track-owner", "bob", *AS_THEY_ARE).status == 0
    assert {post: row["placed_by"] for post, row in by_post(lake).items()} == {"ann": None, "bob": "track"}

    lake.replace(POSTS, POSTS.arrow.empty_table())
    lake.replace(IMAGES, IMAGES.arrow.empty_table())
    assert moments.run(lake, config)["days"] == lake.rows(TRACKS) == 0
    assert "bob" not in (lake.root / PAGE).read_text()


def test_what_is_missing_is_named_before_anything_is_written(tagmill, lake, tmp_path, monkeypatch):
    assert "tagmill moments FOLDER" in tagmill("moments").err
    assert "as in --utc-offset" in tagmill("moments", tmp_path, "--utc-offset", "Paris").err
    monkeypatch.setattr("tagmill.vision.siglip.MODULES", ("no_such_module",))
    assert "[vision]" in tagmill("moments", tmp_path).err
    assert not lake.exists(POSTS)
