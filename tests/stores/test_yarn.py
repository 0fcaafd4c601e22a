"""Jobs on real YARN, with their input and lake on HDFS. `make test-yarn` runs it all."""

import json
import os
import subprocess
import sys
from importlib.metadata import metadata
from pathlib import Path

import pytest
from PIL import Image

from tagmill.cli.spark_submit import properties
from tagmill.features.demo.sample import write_sample
from tagmill.lake.store import Lake
from tagmill.locations import upload_tree
from tagmill.spark.archives import pack_package
from tagmill.spec.registry import MAIN_JOB
from tests.cluster.comparison import differences
from tests.cluster.servers import CHECKOUT
from tests.corpora import query

pytestmark = pytest.mark.parametrize("store", ["hdfs"], indirect=True)
DOCTOR = ("doctor", "--wait", 600, "--format", "json")
QUICK_JAVA = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
OPTIONS = {
    "spark.executor.instances": 1,
    "spark.executor.cores": 2,
    "spark.executor.memory": "600m",
    "spark.driver.memory": "600m",
    "spark.ui.enabled": "false",
    "spark.yarn.report.interval": "200ms",
    **{f"spark.{process}.extraJavaOptions": QUICK_JAVA for process in ("driver", "executor", "yarn.am")},
}


@pytest.fixture(scope="session")
def yarn(hadoop):
    hadoop.start_yarn()
    return hadoop


@pytest.fixture
def submit(yarn, store, tmp_path):
    """Runs spark-submit.sh, checks its status, and returns what it and the containers printed.

    This YARN takes a minute to unpack the libraries, so unless they are to be `packed`, the node has them.
    """

    def run(mode, *command, options=(), status=0, packed=False):
        given = OPTIONS | {"spark.yarn.jars": f"local:{yarn.folder}/libraries/pyspark/jars/*"}
        if not packed:
            path = f"./package:{yarn.folder}/libraries"
            given |= {
                "spark.pyspark.python": "python3.11",
                "spark.yarn.dist.archives": f"{pack_package()}#package",
            }
            given |= {"spark.executorEnv.PYTHONPATH": path, "spark.yarn.appMasterEnv.PYTHONPATH": path}
        words = [CHECKOUT / "spark-submit.sh", "--master", "yarn", "--deploy-mode", mode]
        words += [word for name, value in given.items() for word in ("--conf", f"{name}={value}")]
        words += [*options, "--", *command, "--lake", store / "lake"]
        environment = os.environ | {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
        done = subprocess.run(
            [*map(str, words)], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        printed = f"{done.stdout[-8_000:]}{done.stderr[-3_000:]}\n{yarn.container_logs()}"
        assert done.returncode == status, printed
        return printed

    return run


def findings(printed):
    rows = [json.loads(line) for line in printed.splitlines() if line.startswith('{"where"')]
    return {row["check"]: (row["status"], row["found"]) for row in rows if "executors" in row["where"]}


def test_in_cluster_mode_a_job_that_needs_no_spark_succeeds(submit, store, config):
    (store / "posts.csv").write_text("id,tags\n1,dog\n")
    assert "Posts: 1 added" in submit("cluster", "ingest", store / "posts.csv")
    assert query(Lake(store / "lake", config.spark), "SELECT post_id FROM posts") == [("1",)]


def test_in_client_mode_the_executors_have_what_a_job_needs(submit, store, yarn):
    found = findings(submit("client", *DOCTOR))
    assert {check: status for check, (status, _) in found.items()} == dict.fromkeys(
        ["python", "cache", "libraries", "lake"], "ok"
    )
    assert not (store / "lake").exists()


@pytest.mark.stress
@pytest.mark.parametrize("mode", ["client", "cluster"])
def test_the_main_job_makes_the_local_tables(mode, submit, store, lake, tagmill, config, tmp_path):
    write_sample(tmp_path / "posts.parquet", posts=1_000, seed=3)
    upload_tree(tmp_path, store / "in")
    submit(mode, "run", store / "in", *["--no-images"] * (mode == "cluster"), packed=True)
    assert tagmill("run", tmp_path / "posts.parquet").status == 0
    remote = Lake(store / "lake", config.spark)
    assert query(remote, "SELECT count(*) FROM posts") == [(1_000,)]
    tables = [table for job in MAIN_JOB for table in job.writes if not table.is_internal]
    # In cluster mode the driver has one thread, and LAPACK then rounds differently.
    assert differences(remote, lake, tables, tolerance=1e-3 if mode == "cluster" else 1e-9) == {}
    if mode == "cluster":
        assert "Nothing has changed" in submit(mode, "run", store / "in", "--no-images")


@pytest.mark.stress
def test_a_run_is_sent_less_than_400_mb(store):
    chosen = properties(["--master", "yarn"], ["run", "gs://a/in", "--lake", "s3://a/lake"])
    sent = f"{chosen['spark.yarn.dist.archives']},{chosen['spark.jars']}".split(",")
    assert sum(Path(file.partition("#")[0]).stat().st_size for file in sent) < 400e6


@pytest.mark.stress
def test_in_cluster_mode_a_job_that_fails_is_marked_so(submit, store):
    assert "gone.csv: no such file" in submit("cluster", "ingest", store / "gone.csv", status=1)


@pytest.mark.stress
def test_the_photos_libraries_are_sent_once_a_run_finds_photos(submit, store, config, tmp_path, monkeypatch):
    (store / "in/posts.csv").write_text("id,tags,image\n1,dog,a.jpg\n")
    with (store / "in/a.jpg").open("wb") as file:
        Image.effect_noise((120, 90), 60).convert("RGB").save(file, "JPEG")
    # With no model, OpenCV is all that is used of [vision], whose other libraries are gigabytes.
    lines = str(metadata("tagmill")).splitlines(keepends=True)
    (info := tmp_path / "slim/tagmill-0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(
        "".join(line for line in lines if "vision" not in line or "opencv" in line)
    )
    monkeypatch.setenv("PYTHONPATH", str(info.parent), prepend=os.pathsep)
    submit("client", "run", store / "in/posts.csv", "--set", "images.model=", packed=True)
    assert query(Lake(store / "lake", config.spark), "SELECT width, error FROM images") == [(120, None)]


@pytest.mark.stress
def test_doctor_names_a_python_that_the_nodes_lack(submit):
    printed = submit("client", *DOCTOR, options=["-c", "spark.pyspark.python=python9"], status=2)
    assert 'Cannot run program "python9"' in findings(printed)["python"][1]


@pytest.mark.stress
def test_doctor_names_the_libraries_that_the_nodes_lack(submit):
    own = ["--conf", "spark.executorEnv.PYTHONPATH=."]
    found = findings(submit("client", *DOCTOR, options=own, status=2))
    assert found["python"][0] == "ok" and "numpy is not installed" in found["libraries"][1]


@pytest.mark.stress
def test_doctor_does_not_wait_for_executors_that_never_come(submit):
    no_gpu = ["-c", "spark.executor.resource.gpu.amount=1", "-c", "spark.yarn.resourceGpuDeviceName=cards"]
    printed = submit("client", "doctor", "--wait", 30, "--format", "json", options=no_gpu, status=2)
    assert "did not all answer" in findings(printed)["executors"][1]  # they find no nvidia-smi, and exit


@pytest.mark.stress
def test_the_gpu_profile_brings_its_own_discovery_script(submit, yarn, tmp_path):
    """The node's nvidia-smi is a script, and its GPUs are only a number in YARN's settings."""
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 0\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    options = ["--profile", "gpu", "--conf", "spark.yarn.resourceGpuDeviceName=cards"]
    options += ["--conf", f"spark.executorEnv.PATH={tmp_path}:{yarn.path}", "--conf", "spark.task.cpus=2"]
    assert findings(submit("client", *DOCTOR, options=options))["lake"][0] == "ok"
