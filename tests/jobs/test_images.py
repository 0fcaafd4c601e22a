import os
import subprocess
import sys

import pyarrow as pa
import pytest
from PIL import Image, ImageDraw, ImageFont, ImageOps

from tagmill.features.fetch.spec import DOWNLOADS
from tagmill.features.images import skip_checks
from tagmill.features.images.photo_files import FILES, identify_files, read_again, stat_file
from tagmill.features.images.spec import DRAFTS, IMAGES
from tagmill.vision.siglip import has_vision
from tests.pictures import saved, scene

needs_vision = pytest.mark.skipif(not has_vision(), reason="needs the [vision] extra")
QUICKLY = ("--no-model", "--set", "copies.neighbours=0")


@pytest.fixture
def ingest(tagmill, tmp_path):
    """Ingest posts by id. Bytes become a file; a text is the path or URL itself."""

    def run(**photos):
        lines = ["post_id,image,tags"]
        for post, photo in photos.items():
            if isinstance(photo, bytes):
                (tmp_path / f"{post}.jpg").write_bytes(photo)
            lines.append(f"{post},{photo if isinstance(photo, str) else f'{post}.jpg'},dog")
        (tmp_path / "posts.csv").write_text("\n".join(lines))
        assert tagmill("ingest", tmp_path / "posts.csv").status == 0

    return run


def details(tagmill, *options):
    return tagmill("images", "--format", "json", *options).rows[-1]["details"]


def by_post(lake, column):
    return dict(zip(*lake.load(IMAGES, ["post_id", column]).to_pydict().values(), strict=True))


@needs_vision
def test_a_file_is_analysed_once_and_every_failure_is_a_row(tagmill, ingest, lake, tmp_path, monkeypatch):
    monkeypatch.setattr("tagmill.features.images.results.PHOTOS_WORTH_A_TASK", 2)
    one, wide = saved(scene(1)), saved(scene(2, (400, 100)))
    ingest(a=one, same=one, shared="a.jpg", b=wide, cut=one[:2000], gone="gone.jpg", none="")
    ingest(
        fetched="https://example.invalid/1",
        refused="https://example.invalid/2",
        new="http://example.invalid/3",
    )
    (lake.root / "1.jpg").write_bytes(wide)
    downloads = [
        {"url": "https://example.invalid/1", "status": "fetched", "file": "1.jpg"},
        {"url": "https://example.invalid/2", "status": "too large"},
    ]
    lake.replace(DOWNLOADS, pa.Table.from_pylist(downloads, DOWNLOADS.arrow))

    assert details(tagmill, *QUICKLY) == {"photos": 9, "analysed": 3, "copies": 3, "errors": 4, "kinds": {}}
    groups = {post: group for post, group in by_post(lake, "duplicate_group").items() if group}
    assert groups == {"a": "a", "same": "a", "shared": "a", "b": "b", "fetched": "b"}
    errors = by_post(lake, "error")
    assert "truncated" in errors["cut"]
    assert (errors["gone"], errors["refused"]) == (
        "the file is missing",
        "the URL was not fetched: too large",
    )
    assert "--fetch" in errors["new"]
    assert dict(by_post(lake, "contexts")["fetched"]).items() >= {
        ("orientation", "landscape"),
        ("flash", "unknown"),
    }
    assert details(tagmill, *QUICKLY) is None

    before = (tmp_path / "b.jpg").stat()
    (tmp_path / "b.jpg").write_bytes(saved(scene(3, (100, 400))))
    os.utime(tmp_path / "b.jpg", ns=(before.st_atime_ns, before.st_mtime_ns))
    (tmp_path / "gone.jpg").write_bytes(one)
    assert details(tagmill, *QUICKLY)["analysed"] == 1
    assert [by_post(lake, "width")[post] for post in ("b", "fetched", "gone")] == [100, 400, 320]


@needs_vision
def test_a_run_that_dies_keeps_its_work_until_the_posts_are_forgotten(tagmill, ingest, lake, monkeypatch):
    ingest(a=saved(scene(1)), b=saved(scene(2)))
    with monkeypatch.context() as patch:
        patch.setattr("tagmill.jobs.images._group", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            tagmill("images", *QUICKLY)
    assert not lake.exists(IMAGES)
    assert details(tagmill, *QUICKLY)["analysed"] == 0
    assert not (lake.root / DRAFTS).exists()

    thumbnail = by_post(lake, "thumbnail")["a"]
    assert tagmill("forget", "--post", "a", "--set", "images.analyse=never").status == 0
    assert by_post(lake, "width") == {"b": 320}
    files = [file.read_bytes() for file in lake.root.rglob("*") if file.is_file()]
    assert not any(thumbnail[-100:] in file for file in files)
    assert any(by_post(lake, "thumbnail")["b"][-100:] in file for file in files)


@needs_vision
def test_results_outlast_a_disk_that_is_not_mounted(tagmill, ingest, lake, tmp_path, monkeypatch):
    monkeypatch.setattr("tagmill.features.images.photo_files.PHOTOS_WORTH_KEEPING", 2)
    ingest(**{post: saved(scene(seed)) for seed, post in enumerate("abc")})
    details(tagmill, *QUICKLY)
    for file in tmp_path.glob("*.jpg"):
        file.unlink()
    refused = tagmill("images", *QUICKLY)
    assert (refused.status, "Only 0 photos can be read, of 3" in refused.err) == (2, True)
    assert tagmill("forget", "--post", "a").status == 0
    assert by_post(lake, "width") == {"b": 320, "c": 320}
    assert details(tagmill, *QUICKLY, "--set", "images.most_missing=1")["errors"] == 2


@needs_vision
def test_the_model_gives_kinds_scenes_and_copies(tagmill, ingest, lake, config):
    notice = Image.new("RGB", (500, 374), "#eee")
    font = ImageFont.load_default(28)
    ImageDraw.Draw(notice).text((250, 187), "This photo is no longer available", "grey", font, "mm")
    original = scene(1, (640, 480))
    ingest(a=saved(original), mirror=saved(ImageOps.mirror(original).reduce(2)), notice=saved(notice, "PNG"))
    assert details(tagmill)["analysed"] == 3
    assert by_post(lake, "kind")["notice"] == "placeholder"
    assert by_post(lake, "duplicate_group") == {"a": "a", "mirror": "a", "notice": "notice"}
    row = tagmill("sql", "select * from images where post_id = 'a'", "--format", "json").rows[0]
    assert set(row["contexts"]) == {
        "flash",
        "orientation",
        "faces",
        "colour",
        "scene1",
        "scene2",
        "scenery",
        "light",
    }
    assert sum(x * x for x in row["embedding"]) == pytest.approx(1, abs=1e-4)
    assert (row["model"], row["faces"]) == (config.images.model, 0)


def test_a_lake_without_usable_photos_costs_nothing(ingest, lake):
    ingest(url="https://example.invalid/1", gone="gone.jpg", none="")
    script = f"""if True:
        import pathlib, sys
        from tagmill.spec.registry import JOBS
        from tagmill.pipeline.runner import run_jobs
        from tagmill.lake.store import Lake
        from tagmill.settings import load_settings
        config = load_settings()
        lake = Lake(pathlib.Path({str(lake.root)!r}), config.spark)
        print(run_jobs(lake, config, [JOBS["images"]]), {{"torch", "pyspark", "cv2"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[] set()\n"
    assert not lake.exists(IMAGES)


def test_without_the_extra_run_gives_a_notice_and_images_an_error(tagmill, ingest, lake, config, monkeypatch):
    from tagmill.jobs import images

    ingest(a=saved(scene(1)))
    monkeypatch.setattr("tagmill.vision.siglip.MODULES", ("not_installed",))
    assert "[vision]" in images.describe(lake, images.run(lake, config))[0]
    refused = tagmill("images")
    assert (refused.status, "[vision]" in refused.err, lake.exists(IMAGES)) == (2, True, False)


def test_a_file_of_unchanged_size_and_times_is_not_read(tmp_path):
    file = tmp_path / "a.jpg"
    file.write_bytes(b"one")
    photos = pa.Table.from_pylist([{"post_id": "a", "image": str(file)}], FILES)
    seen = pa.table({"image": [str(file)], "stamp": [stat_file(str(file)).stamp], "content": ["as before"]})
    assert identify_files(photos, seen)["content"].to_pylist() == ["as before"]
    file.write_bytes(b"three")
    [content] = identify_files(photos, seen)["content"].to_pylist()
    assert read_again(str(file), content) == b"three"
    assert read_again(str(file), "as before") is None


def test_what_is_no_photo_s_file_is_refused_unread(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    with (tmp_path / "film.jpg").open("wb") as film:
        film.truncate(1 << 30)
    errors = [stat_file(str(tmp_path / name)).error for name in ("pipe.jpg", "film.jpg", ".")]
    assert errors == ["it is not a file", "the file is larger than 256 MiB", "it is not a file"]


@needs_vision
def test_posts_without_photos_give_an_empty_table(tagmill, ingest, lake):
    ingest(none="")
    assert details(tagmill, "--no-model")["photos"] == 0
    assert (lake.exists(IMAGES), lake.rows(IMAGES)) == (True, 0)


def test_many_files_are_checked_by_tasks_with_the_drivers_result(
    ingest, lake, config, spark, tmp_path, monkeypatch
):
    ingest(gone="gone.jpg", a=b"one", b=b"two", url="https://example.invalid/1", none="")
    on_driver = skip_checks._stat_files(lake)
    monkeypatch.setattr(skip_checks, "DRIVER_FILES", 2)
    monkeypatch.setattr(skip_checks, "map_files", None)  # only in this process
    assert skip_checks._stat_files(lake) == on_driver and on_driver.found == 2
    assert skip_checks.is_needed(lake, config)
    (tmp_path / "b.jpg").write_bytes(b"edited")
    assert skip_checks._stat_files(lake).digest != on_driver.digest
