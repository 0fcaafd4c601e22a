"""Lakes, input and photos in each store give what they give on the disk."""

import shutil
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake
from deltalake.exceptions import CommitFailedError
from deltalake.transaction import AddAction, CommitProperties
from PIL import Image

from tagmill.errors import InputError
from tagmill.features.demo.sample import write_sample
from tagmill.features.images.photo_files import stat_file
from tagmill.lake.locks import lease
from tagmill.lake.store import Lake
from tagmill.lake.tables import POST_SUBJECTS, POSTS
from tagmill.locations import list_objects, list_sizes, locate, upload_tree
from tagmill.spec.registry import MAIN_JOB
from tagmill.stores import delta_options
from tests.corpora import query
from tests.stores.hadoop import write_settings

EXPORTS = Path(__file__).parents[1] / "sources/exports/cases"


@pytest.fixture
def remote(store, config):
    return Lake(store / "lake", config.spark)


def posts(lake, under):
    return repr(query(lake, "FROM posts ORDER BY post_id")).replace(str(under), "INPUT")


def in_a_process(*command):
    """It starts its own Spark, whose workers have the store's variables."""
    done = subprocess.run(
        [sys.executable, "-m", "tagmill", *map(str, command)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-5_000:]


def test_input_and_its_photos_come_from_the_store_and_a_post_is_forgotten(store, remote, tagmill, tmp_path):
    (folder := tmp_path / "in/#dog").mkdir(parents=True)
    (folder / "posts.csv").write_text("id,tags,image\nkept,dog,a b.jpg\nsecret,cat,\n")
    Image.new("RGB", (8, 8)).save(folder / "a b.jpg")
    upload_tree(tmp_path / "in", store / "in")
    assert "2 added" in tagmill("ingest", store / "in", "--lake", remote.root).out
    [(image,)] = query(remote, "SELECT image FROM posts WHERE post_id = 'kept'")
    assert (image, stat_file(image).error) == (f"{store}/in/#dog/a b.jpg", None)
    forgotten = tagmill("forget", "--post", "secret", "--lake", remote.root)
    assert forgotten.status == 0, forgotten.err
    stored = [name for name in list_objects(remote.root / "posts") if "/part-" in name]
    tables = [pq.read_table(pa.BufferReader(locate(name).read_bytes())) for name in stored]
    assert [post for table in tables for post in table["post_id"].to_pylist()] == ["kept"]


def test_the_store_refuses_the_second_of_two_commits_with_one_number(remote):
    remote.replace(POST_SUBJECTS, pa.table({"post_id": ["1"], "subject": ["dog"]}))
    late = remote.delta(POST_SUBJECTS)
    remote.append(POST_SUBJECTS, pa.table({"post_id": ["2"], "subject": ["cat"]}))
    added, once = [AddAction("late.parquet", 1, {}, 0, True, "{}")], CommitProperties(max_commit_retries=0)
    with pytest.raises(CommitFailedError):
        late.create_write_transaction(added, "append", POST_SUBJECTS.arrow, commit_properties=once)
    assert sorted(remote.load(POST_SUBJECTS)["post_id"].to_pylist()) == ["1", "2"]


def test_a_lease_keeps_others_out(remote, config):
    refused = pytest.raises(InputError, match="Another tagmill is writing")
    with lease(remote, [POSTS]), refused, lease(Lake(remote.root, config.spark), [POSTS]):
        pass


@pytest.mark.stress
@pytest.mark.parametrize("store", ["hdfs", "gcs", "azure"], indirect=True)
def test_exports_give_the_posts_that_they_do_on_the_disk(store, remote, lake, tagmill, tmp_path):
    folder = shutil.copytree(EXPORTS, tmp_path / "in")
    upload_tree(folder, store / "in")
    for name in ("instaloader", "mastodon_account", "mirflickr", "x_api_v2"):
        here = tagmill("ingest", folder / name / "input")
        there = tagmill("ingest", store / "in" / name / "input", "--lake", remote.root)
        assert (here.status, there.status, there.out) == (0, 0, here.out), there.err
    assert posts(remote, store / "in") == posts(lake, folder)


@pytest.mark.stress
def test_nothing_of_an_archive_stays_but_its_posts_photos(store, remote, tagmill, tmp_path):
    (tmp_path / "export/messages/bob").mkdir(parents=True)
    (tmp_path / "export/messages/bob/1.txt").write_text("private")
    (tmp_path / "export/posts.csv").write_text("id,tags,image\n1,dog,dog.jpg\n")
    Image.new("RGB", (8, 8)).save(tmp_path / "export/dog.jpg")
    archive = Path(shutil.make_archive(tmp_path / "export", "zip", tmp_path / "export"))
    (store / "export.zip").write_bytes(archive.read_bytes())
    assert tagmill("ingest", store / "export.zip", "--lake", remote.root).status == 0
    [(image,)] = query(remote, "SELECT image FROM posts")
    assert list(list_objects(remote.root / "_archives")) == [image]
    if store.store.has_folders:  # SeaweedFS lists an emptied prefix, which S3 itself does not have
        assert [path.name for path in locate(image).parent.iterdir()] == ["dog.jpg"]


@pytest.mark.stress
@pytest.mark.parametrize("store", ["hdfs", "gcs", "azure"], indirect=True)
def test_the_main_job_with_photos_makes_the_local_tables(store, remote, lake, tagmill, tmp_path):
    (folder := tmp_path / "in").mkdir()
    write_sample(folder / "posts.parquet", posts=300, seed=3)
    (folder / "more.csv").write_text("id,tags,image\nshown,dog,a.jpg\nlost,cat,gone.jpg\n")
    Image.effect_noise((120, 90), 60).convert("RGB").save(folder / "a.jpg")
    upload_tree(folder, store / "in")
    given = ["posts.parquet", "more.csv"]
    options = ["--set", "images.model=", "--set", "spark.cores=1"]
    in_a_process("run", *(store / "in" / name for name in given), "--lake", remote.root, *options)
    assert tagmill("run", *(folder / name for name in given), *options).status == 0
    assert tagmill("vacuum", "--days", 0, "--lake", remote.root).status == 0
    found = "SELECT image, width FROM images ORDER BY post_id"
    assert query(remote, found) == [(f"{store}/in/gone.jpg", None), (f"{store}/in/a.jpg", 120)]
    for table in (table for job in MAIN_JOB for table in job.writes if not table.is_internal):
        if "image" not in table.names and not table.name.endswith("_hits"):
            ordered = f"FROM {table.name} ORDER BY ALL"
            assert query(remote, ordered) == query(lake, ordered), table.name
    assert list_sizes(remote.root)["report.html"] > 10_000


@pytest.mark.stress
@pytest.mark.parametrize("store", ["hdfs", "gcs", "s3"], indirect=True)  # Azurite cannot serve Hadoop
def test_spark_reads_a_delta_table_from_the_store(store, lake, tmp_path, monkeypatch):
    if store.scheme == "gs":
        emulator = {"fs.gs.storage.root.url": f"{store.fs._location}/", "fs.gs.auth.null.enable": "true"}
        write_settings(tmp_path / "core-site.xml", emulator | {"fs.gs.auth.service.account.enable": "false"})
        monkeypatch.setenv("HADOOP_CONF_DIR", str(tmp_path))
    rows = pa.table({"id": ["1", "2"], "tags": ["dog", "cat"]})
    write_deltalake(str(store / "delta"), rows, storage_options=delta_options(store))
    write_deltalake(tmp_path / "a local table", pa.table({"id": ["3"], "tags": ["sea"]}))
    # With HDFS as Hadoop's default, a bare path would be looked for there.
    in_a_process("ingest", store / "delta", tmp_path / "a local table", "--lake", lake.root)
    assert query(lake, "SELECT post_id FROM posts ORDER BY 1") == [("1",), ("2",), ("3",)]
