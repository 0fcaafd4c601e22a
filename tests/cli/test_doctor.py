"""On this machine. tests/stores/test_yarn.py has it on a cluster whose nodes lack things."""

import json
import time
from functools import partial

import pytest

from tagmill.spark import probes


def findings(printed):
    rows = map(json.loads, printed.out.splitlines())
    return {(row["where"].split()[0], row["check"]): (row["status"], row["found"]) for row in rows}


def test_a_sound_machine_passes_and_no_lake_is_left(tagmill, lake, spark):
    printed = tagmill("doctor", "--wait", 300, "--format", "json")
    assert (printed.status, findings(printed)["executors", "lake"][0]) == (0, "ok"), printed.err
    assert not lake.root.exists()


def test_missing_photos_and_models_are_named(tagmill, tmp_path, spark, monkeypatch):
    monkeypatch.setattr("tagmill.cli.doctor.EXTRAS", {"vision": ["no_such_library"]})  # torch loads slowly
    monkeypatch.setattr("tagmill.cli.doctor._USE_A_GPU", {})
    (tmp_path / "posts.csv").write_text("id,tags,image\n1,dog,gone.jpg\n")
    tagmill("ingest", tmp_path / "posts.csv")
    printed = tagmill(
        "doctor", "images", "--set", f"images.model={tmp_path}/model", "--wait", 300, "--format", "json"
    )
    failed = {key: text for key, (status, text) in findings(printed).items() if status != "ok"}
    assert failed == {
        ("driver", "libraries"): "no_such_library is not installed",
        ("executors", "libraries"): "no_such_library is not installed",
        (
            "executors",
            "photos",
        ): f"none of 1 can be read, such as {tmp_path}/gone.jpg: No such file or directory",
        ("executors", f"model {tmp_path}/model"): f"{tmp_path}/model is not there",
    }
    assert printed.status == 2 and "Not ready: libraries (driver)" in printed.err


def test_a_check_that_hangs_is_named():
    _, found = probes.run_checks({"quick": probes.python, "slow": partial(time.sleep, 5)}, 0.2)
    assert found["quick"][0] and found["slow"] == (False, "no answer in 0 s")


def test_a_library_of_another_release_is_named():
    with pytest.raises(ImportError, match=r"numpy is .*, and the driver's 0\.1"):
        probes.libraries(["numpy"], {"numpy": "0.1"})
