"""The main job and Horovod on three hosts, with the input and lake in S3. `make test-cluster` runs it all."""

import json
import re
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from tagmill.features.demo.sample import write_sample
from tagmill.lake.store import Lake
from tagmill.spec.registry import MAIN_JOB
from tests.cluster.comparison import differences
from tests.cluster.hosts import ADDRESSES, ELASTIC, INSTALLED, MASTER, SMALL, SPARK_HOME
from tests.corpora import query

BARE = ["--extras", ""]


def ending(folder):
    return (folder / "log").read_text()[-5_000:]


@pytest.mark.parametrize("posts", [1_000, pytest.param(100_000, marks=pytest.mark.stress)])
def test_a_cluster_that_loses_an_executor_makes_the_local_tables(
    posts, cluster, prefix, lake, tagmill, config, tmp_path
):
    (given := tmp_path / "in").mkdir()
    write_sample(given / "posts.parquet", posts=posts, seed=3)
    cluster.upload(given, f"{prefix}/in")
    conf = ELASTIC | {"spark.log.level": "INFO"}  # more for the search for credentials to find
    with cluster.submit(
        tmp_path, "run", f"{prefix}/in", "--lake", f"{prefix}/lake", conf=conf, options=BARE
    ) as job:
        # In HITS, the executors hold cached rows and shuffled blocks that the job still needs.
        cluster.kill_executor_at("hits.py", job, tmp_path / "log")
        assert job.wait() == 0, ending(tmp_path)
    assert "Lost executor" in (tmp_path / "log").read_text()

    assert tagmill("run", given).status == 0
    remote = Lake(cluster.download(f"{prefix}/lake", tmp_path / "remote"), config.spark)
    assert query(remote, "SELECT count(*) FROM posts") == [(posts,)]
    tables = [table for job in MAIN_JOB for table in job.writes if not table.is_internal]
    assert differences(remote, lake, tables) == {}

    logs = [tmp_path / "log", *cluster.logs()]
    kept = [file for file in remote.root.rglob("*") if file.is_file() and file.suffix != ".parquet"]
    assert len(logs) >= 8 and remote.root / "report.html" in kept
    written = b"".join(file.read_bytes() for file in logs + kept) + repr(query(remote, "FROM runs")).encode()
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        assert cluster.driver.variables[name].encode() not in written


def test_ranks_wait_for_their_executors_and_listen_only_on_their_own_addresses(cluster, tmp_path):
    pytest.importorskip("horovod")
    conf = SMALL | ELASTIC | INSTALLED | {"spark.pyspark.driver.python": sys.executable}
    command = [f"{SPARK_HOME}/bin/spark-submit", "--master", MASTER]
    command += [f"--conf={name}={value}" for name, value in conf.items()]
    with cluster.start(tmp_path, *command, Path(__file__).with_name("late_executors.py")) as job:
        assert job.wait() == 0, ending(tmp_path)
    assert json.loads(re.search("^SEEN (.*)", (tmp_path / "log").read_text(), re.MULTILINE)[1]) == {
        "slots at first": 0,
        "parallelism": 2,
        "in SQL": 2,
        "two ranks": [[name, [ADDRESSES[name]], 2] for name in ("worker1", "worker2")],
        "one rank": 1,  # all the ranks are on one host, and the driver is on another
        "attempts without": [0, 0],
        "attempts with": 1,
    }


@pytest.mark.stress
def test_the_drivers_files_and_a_delta_table_in_the_store_reach_the_lake(cluster, prefix, config, tmp_path):
    write_sample(tmp_path / "posts.parquet", posts=500)
    write_deltalake(tmp_path / "delta", pq.read_table(tmp_path / "posts.parquet"))
    cluster.upload(tmp_path / "delta", f"{prefix}/delta")
    (tmp_path / "more.csv").write_text("id,tags\nmore,dog\n")
    command = ["ingest", f"{prefix}/delta", "more.csv", "--lake", f"{prefix}/lake"]
    with cluster.submit(tmp_path, *command, conf={}) as job:
        assert job.wait() == 0, ending(tmp_path)
    remote = Lake(cluster.download(f"{prefix}/lake", tmp_path / "remote"), config.spark)
    assert query(remote, "SELECT count(*) FROM posts") == [(501,)]


@pytest.mark.stress
def test_a_lake_that_the_workers_cannot_see_is_refused(cluster, tmp_path):
    (tmp_path / "posts.csv").write_text("id,tags\n1,dog\n")
    with cluster.submit(tmp_path, "run", "posts.csv", "--lake", "lake", conf=INSTALLED) as job:
        assert job.wait() == 2
    assert "The workers cannot see" in ending(tmp_path)
