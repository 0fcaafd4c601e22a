"""A lake and its input on a real S3 server, in the steps that need no Spark."""

import os
import shutil
import time
from pathlib import Path

import pyarrow as pa
import pytest
import xlsxwriter
from PIL import Image

from tagmill.errors import InputError
from tagmill.features.demo.sample import write_sample
from tagmill.lake import leases
from tagmill.lake.locks import lease
from tagmill.lake.publications import publications, publish
from tagmill.lake.store import Lake
from tagmill.lake.tables import POST_SUBJECTS, POSTS
from tagmill.locations import list_objects, local_copy, locate, upload_tree
from tests.corpora import query

EXPORTS = Path(__file__).parents[1] / "sources/exports/cases"


@pytest.fixture
def remote(store, config):
    return Lake(store / "lake", config.spark)


def posts(lake, under):
    rows = query(lake, "FROM posts ORDER BY post_id")
    return repr(rows).replace(str(under), "INPUT")


@pytest.mark.parametrize("export", sorted(EXPORTS.glob("[!.]*")), ids=lambda path: path.name)
def test_an_export_in_the_store_gives_the_posts_that_it_does_on_disk(
    export, store, remote, lake, tagmill, tmp_path
):
    folder = tmp_path / "in"
    folder.mkdir()
    (shutil.copytree if export.is_dir() else shutil.copy)(export, folder / export.name)
    upload_tree(folder, store / "in")
    here = tagmill("ingest", folder / export.name)
    there = tagmill("ingest", store / "in" / export.name, "--lake", remote.root)
    assert (there.status, there.out) == (here.status, here.out), there.err
    assert posts(remote, store / "in") == posts(lake, folder)


def test_tables_of_every_format_are_read_from_the_store(store, remote, lake, tagmill, tmp_path):
    (folder := tmp_path / "in").mkdir()
    write_sample(folder / "a.parquet", posts=50)
    (folder / "b.csv").write_text("id,tags,image\nb1,dog,photos/b.jpg\nb2,cat,../../secret.jpg\n")
    (folder / "c.json").write_text('{"id": "c", "tags": ["sea"]}')
    (folder / ".DS_Store").write_text("junk")
    with xlsxwriter.Workbook(folder / "d.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["id", "tags"])
        sheet.write_row(1, 0, ["d", "fog"])
    upload_tree(folder, store / "in")
    for printed in (tagmill("ingest", folder), tagmill("ingest", store / "in", "--lake", remote.root)):
        assert printed.out.splitlines()[0] == "Posts: 53 added", printed.err
    assert posts(remote, store / "in") == posts(lake, folder)
    assert query(remote, "SELECT image FROM posts WHERE post_id = 'b1'") == [(f"{store}/in/photos/b.jpg",)]
    assert "outside the input's folder" in query(remote, "SELECT reason FROM rejected_rows")[0][0]

    assert "Nothing has changed" in tagmill("ingest", store / "in", "--lake", remote.root).out
    (store / "in/c.json").write_text('{"id": "e", "tags": ["sea"]}')
    assert "1 added" in tagmill("ingest", store / "in", "--lake", remote.root).out


def test_an_archives_photos_stay_in_the_store_and_an_old_one_reverts_nothing(remote, tagmill, tmp_path):
    (tmp_path / "new.csv").write_text("id,tags\nold,edited\n")
    (folder := tmp_path / "export").mkdir()
    (folder / "posts.csv").write_text("id,tags,image\nold,first,\nshown,dog,dog.jpg\n")
    (folder / "messages.txt").write_text("private")
    Image.new("RGB", (8, 8)).save(folder / "dog.jpg")
    archive = shutil.make_archive(tmp_path / "export", "zip", folder)
    os.utime(archive, (1e9, 1e9))
    for file in (tmp_path / "new.csv", archive):
        assert tagmill("ingest", file, "--lake", remote.root).status == 0
    [old, (_, image)] = query(remote, "SELECT tags, image FROM posts ORDER BY post_id")
    assert old[0] == ["edited"]
    assert list(list_objects(remote.root / "_archives")) == [image]
    assert local_copy(locate(image)).read_bytes() == (folder / "dog.jpg").read_bytes()


def test_vacuum_leaves_one_file_and_the_same_rows(remote, tagmill, tmp_path):
    for day in range(3):
        (tmp_path / f"{day}.csv").write_text(f"id,tags\n{day},dog\n")
        tagmill("ingest", tmp_path / f"{day}.csv", "--lake", remote.root)
    assert tagmill("vacuum", "--days", 0, "--lake", remote.root).status == 0
    assert [name for name in list_objects(remote.root / "posts") if "/part-" in name] == remote.files(POSTS)
    assert len(remote.files(POSTS)) == 1
    assert {remote.pinned(each.versions).rows(POSTS) for each in publications(remote)} == {3}


def test_a_lease_in_the_store_keeps_others_out_until_it_lapses(remote, config, monkeypatch):
    other = Lake(remote.root, config.spark)
    with lease(remote, [POSTS]):
        with lease(other, [POST_SUBJECTS]):
            other.replace(POST_SUBJECTS, pa.table({"post_id": ["1"], "subject": ["dog"]}))
            publish(other, [POST_SUBJECTS])
        with pytest.raises(InputError, match="Another tagmill is writing"), lease(other, [POSTS]):
            pass
    (remote.root / "_tagmill/leases/killed.json").write_text('["killed", ["posts"], []]')
    monkeypatch.setattr(leases, "LAPSE_SECONDS", 2)
    started = time.monotonic()
    with lease(other, [POSTS], wait=30):
        assert time.monotonic() - started > 0.9


@pytest.mark.parametrize(
    ("lake_address", "message"),
    [
        ("s3://no-such-bucket/lake", "no such bucket"),
        ("s3://key:hunter2@photos/lake", "Leave credentials out"),
        ("ftp://photos/lake", "ftp:// is not supported"),
    ],
)
def test_a_wrong_address_is_named(store, tagmill, tmp_path, lake_address, message):
    (tmp_path / "a.csv").write_text("id,tags\n1,dog\n")
    printed = tagmill("ingest", tmp_path / "a.csv", "--lake", lake_address)
    assert (printed.status, message in printed.err, "hunter2" in printed.err) == (2, True, False), printed.err
