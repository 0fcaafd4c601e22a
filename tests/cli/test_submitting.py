import json
import os
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tagmill.cli import spark_submit
from tagmill.cli.spark_submit import properties
from tagmill.errors import InputError
from tagmill.spark import archives


@pytest.fixture(autouse=True)
def nothing_fetched_or_packed(monkeypatch):
    monkeypatch.setattr(
        spark_submit, "spark_jars", lambda stores: ["delta.jar", *(f"{s}.jar" for s in stores)]
    )
    monkeypatch.setattr(spark_submit, "pack_package", lambda: "package.tar")
    monkeypatch.setattr(spark_submit, "pack_libraries", lambda extras: f"{'+'.join(sorted(extras))}.tar")
    monkeypatch.setattr(spark_submit, "has_extra", lambda extra: extra in ("vision", "train"))
    monkeypatch.setattr(spark_submit, "_built_lexicon", lambda: "lexicon.arrows")


def test_the_default_is_this_machine_alone():
    chosen = properties([], ["run"])
    assert chosen["spark.master"].startswith("local[")
    assert (chosen["spark.driver.bindAddress"], "spark.archives" in chosen) == ("127.0.0.1", False)


def test_a_cluster_gets_the_jobs_extras_and_a_connector_only_for_a_store():
    plain = properties(["--master", "spark://head:7077"], ["hits", "--lake", "/shared/lake"])
    assert plain["spark.jars"] == "delta.jar"
    assert plain["spark.archives"] == "package.tar#tagmill-package,.tar#tagmill-libraries"
    stored = properties(["--master", "spark://head:7077"], ["images", "--lake", "s3://photos/lake"])
    assert stored["spark.jars"] == "delta.jar,s3.jar"
    assert "s3+vision.tar" in stored["spark.archives"]


@pytest.mark.parametrize("option", [["--config", "own.toml"], ["--config=own.toml"]])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_store_that_only_the_settings_name_gets_its_connector(tmp_path, monkeypatch, option, encoding):
    monkeypatch.chdir(tmp_path)
    Path("own.toml").write_text('words.stop = "s3://lists/stop.txt"  # café', encoding)
    assert properties(["--master", "yarn"], ["hits", *option])["spark.jars"] == "delta.jar,s3.jar"


def test_options_beat_profiles_which_beat_the_sites_defaults(tmp_path, monkeypatch):
    (tmp_path / "spark-defaults.conf").write_text("spark.executor.cores 9\nspark.yarn.queue = night\n")
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    chosen = properties(
        ["--master", "yarn", "--profile", "gpu", "-c", "spark.task.cpus=2", "--jars", "mine.jar"]
    )
    names = "executor.cores", "task.cpus", "yarn.queue", "yarn.maxAppAttempts", "jars"
    assert [chosen[f"spark.{name}"] for name in names] == ["4", "2", "night", "1", "delta.jar,mine.jar"]


def test_in_cluster_mode_the_driver_uses_the_packed_environment_too():
    chosen = properties(["--master", "yarn", "--deploy-mode", "cluster"])
    assert "spark.pyspark.driver.python" not in chosen
    assert chosen["spark.yarn.appMasterEnv.PYTHONPATH"] == chosen["spark.executorEnv.PYTHONPATH"]


def test_in_cluster_mode_a_lake_that_would_go_with_the_container_is_refused():
    with pytest.raises(InputError, match="deleted with the driver's container"):
        properties(["--master", "yarn", "--deploy-mode", "cluster"], ["ingest", "hdfs:///posts.csv"])


@pytest.mark.parametrize(
    ("mode", "command", "sent", "deferred"),
    [
        ("client", ["run"], "", "vision"),
        ("cluster", ["run"], "vision", None),
        ("cluster", ["run", "--no-images"], "", None),
        ("client", ["doctor"], "", None),
        ("client", ["doctor", "train"], "train+vision", None),
    ],
)
def test_the_libraries_for_photos_wait_until_they_are_needed(mode, command, sent, deferred):
    chosen = properties(["--master", "yarn", "--deploy-mode", mode], [*command, "--lake", "/shared/lake"])
    assert chosen["spark.yarn.dist.archives"].endswith(f",{sent}.tar#tagmill-libraries")
    assert (chosen.get(archives.DEFERRED_EXTRAS), "spark.archives" in chosen) == (deferred, False)


def test_the_gpu_script_lists_the_nodes_gpus_as_spark_reads_them(tmp_path):
    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 0; echo 1\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    chosen = properties(["--master", "yarn", "--profile", "gpu"])
    script = chosen["spark.yarn.dist.files"]
    assert chosen["spark.executor.resource.gpu.discoveryScript"] == f"./{Path(script).name}"
    found = subprocess.check_output(["sh", script], env={"PATH": f"{tmp_path}:{os.defpath}"})
    assert json.loads(found) == {"name": "gpu", "addresses": ["0", "1"]}


def test_workers_with_their_own_environment_are_sent_none():
    chosen = properties(["--master", "k8s://https://api:6443"])
    assert (chosen["spark.pyspark.driver.python"], "spark.archives" in chosen) == (sys.executable, False)


@pytest.mark.parametrize("option", ["--profile", "--extras"])
def test_an_unknown_name_is_refused(option):
    with pytest.raises(InputError, match="gpus"):
        properties(["--master", "yarn", option, "gpus"])


def test_every_property_in_a_profile_is_one_that_spark_knows():
    import zipfile
    from importlib.resources import files

    known = b""
    for jar in Path(str(files("pyspark"))).glob("jars/spark-[cyk][oau][rb]*.jar"):  # core, yarn, kubernetes
        with zipfile.ZipFile(jar) as classes:
            known += b"".join(classes.read(name) for name in classes.namelist() if "onfig" in name)
    profiles = (spark_submit._read_profile(file.stem) for file in spark_submit.PROFILES.glob("*.conf"))
    names = {name for profile in profiles for name in profile if "Env." not in name}
    assert [name for name in names if ".resource.gpu." not in name and name.encode() not in known] == []


def test_the_packed_package_works_by_itself(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGMILL_CACHE", str(tmp_path))
    with tarfile.open(archives.pack_package()) as archive:
        archive.extractall(tmp_path / "worker", filter="data")
    script = "from tagmill.spec import registry; print(registry.__file__, *registry.JOBS)"
    shown = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / "worker", text=True)
    assert shown.startswith(str(tmp_path)) and " labels " in shown
    assert (tmp_path / "worker/tagmill/conf/tagmill.toml").is_file()
    assert (tmp_path / "worker/tagmill/jobs/labels.py").is_file()


def test_a_users_heap_and_backslashes_reach_spark():
    chosen = properties(["--driver-memory", "600m"])
    assert "-Xms" not in chosen["spark.driver.extraJavaOptions"]
    command = [sys.executable, "-m", spark_submit.__name__, "--conf", r"spark.redaction.regex=key\w"]
    assert r"spark.redaction.regex=key\\w" in subprocess.check_output(command, text=True).splitlines()


def test_a_sites_defaults_are_read_as_java_reads_them(tmp_path, monkeypatch):
    lines = [
        "# a comment \\",
        "spark.jars a.jar,\\",
        "   b.jar",
        "spark.yarn.queue: night",
        "spark.sql.extensions Guard",
    ]
    (tmp_path / "spark-defaults.conf").write_text("\n".join(lines))
    monkeypatch.setenv("SPARK_CONF_DIR", str(tmp_path))
    chosen = properties(["--master", "yarn"])
    assert (chosen["spark.jars"], chosen["spark.yarn.queue"]) == ("delta.jar,a.jar,b.jar", "night")
    assert chosen["spark.sql.extensions"] == "Guard,io.delta.sql.DeltaSparkSessionExtension"


def test_archives_that_nobody_uses_are_deleted(tmp_path, monkeypatch):
    monkeypatch.setenv("TAGMILL_CACHE", str(tmp_path))
    unused, used = (archives._pack("libraries", {}, state) for state in (1, 2))
    for archive in (unused, used):
        os.utime(archive, (0, 0))
    assert archives._pack("libraries", {}, 2) == used
    assert list(used.parent.iterdir()) == [used]
