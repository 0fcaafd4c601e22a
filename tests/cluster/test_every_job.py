"""Every job on three hosts, each by spark-submit.sh, against the same commands on this machine alone."""

import csv
import re
import sys
import tarfile
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest

from tagmill.artifacts import has_extra
from tagmill.cli import main
from tagmill.features.training.generated_photos import BAIT, SCENES, save_scene
from tagmill.lake.store import Lake
from tagmill.spec.registry import JOBS
from tests.cluster.comparison import differences
from tests.cluster.hosts import ELASTIC, INSTALLED
from tests.cluster.servers import CHECKOUT, free_ports, started, wait_for
from tests.corpora import query

pytestmark = [
    pytest.mark.stress,
    pytest.mark.skipif(not all(map(has_extra, ["vision", "train", "nlp"])), reason="needs `make install`"),
]

POSTS, PHOTOS, URLS, COPIES = 400, 64, 12, 8
# Training must last long enough for an executor to be killed in it.
SETTINGS = """
dataset = { kinds = ["photo", "screenshot", "graphic", "meme"], validation = 0.2, test = 0.2 }
fetch = { allow = ["10.77.0.0/24", "127.0.0.1/32"], host_rate = 4 }
recommender.queries = 200
[train]
depth = 18
side = 64
head_epochs = 3
blocks = 1
epochs = 15
patience = 15
rate = 0.001
precision = "float32"
"""
# Times and ETags, and the order of classes whose scores are nearly equal.
LEFT_OUT = {"images.stamp", "model_versions.trained_at", "model_epochs.seconds", "posts.updated_at"}
LEFT_OUT |= {"predictions.rank"}


def commands(given, own, exported):
    """`given` is where the workers find the input, and `own` where the driver does."""
    return {
        "ingest": [f"{given}/posts.csv"],
        "fetch": [],
        "images": [],
        "votes": [f"{given}/votes.csv"],
        "crowd": [],
        "run": [],
        "relabel": [],
        "dataset": ["--classes", own / "classes.txt", "--export", exported, "--export-as", "webdataset"],
        "train": [],
        "annotate": [],
        "recommender": [],
        "events": [],
        "event-tags": ["beach"],
        "moments": [],
        "popularity": [],
        "publish": [],
        "report": [],
        "forget": ["--user", "owner3"],
    }


def write_input(folder, site):
    """Generated posts. Some have a picture, of which some are URLs and some are near-copies of others."""
    rng, scenes, posts = np.random.default_rng(0), list(SCENES), []
    for number in range(POSTS):
        scene, time = scenes[number % 4], datetime(2024, 5, 1) + timedelta(minutes=17 * number)
        tags = [scene, *rng.choice(SCENES[scene][2], 2, replace=False), *rng.choice(BAIT, 2, replace=False)]
        image = f"photos/{number}.jpg" if number < PHOTOS else ""
        if image:
            is_copy = number >= PHOTOS - COPIES
            save_scene(folder / image, scene, np.random.default_rng(number % (PHOTOS - COPIES)))
            with (folder / image).open("ab") as file:
                file.write(b"\0" * is_copy)
        row = {"post_id": number, "user_id": f"owner{number % 47}", "subject": scene}
        row |= {"text": f"Anna saw the {tags[1]} near Lisbon, day {number}", "tags": " ".join(tags)}
        row |= {"taken_at": time, "uploaded_at": f"{time}Z", "likes": rng.poisson(3 + number % 47)}
        posts.append(row | {"image": f"{site}/{image}" if number < URLS else image})
    votes = [
        {"post_id": post["post_id"], "voter_id": f"voter{voter}", "tag": rng.choice(post["tags"].split()[:2])}
        for post in posts[:30]
        for voter in range(4)
    ]
    for name, rows in (("posts.csv", posts), ("votes.csv", votes)):
        with (folder / name).open("w", newline="") as file:
            (writer := csv.DictWriter(file, rows[0])).writeheader()
            writer.writerows(rows)
    (folder / "classes.txt").write_text("\n".join(scenes))
    (folder / "settings.toml").write_text(SETTINGS)


def photo_server(address, port, folder):
    return [sys.executable, "-u", "-m", "http.server", "--bind", address, "--directory", folder, port]


def exported_files(folder):
    """By split, each file of the shards."""
    found = {}
    for shard in folder.glob("*/*"):
        with tarfile.open(shard) as archive:
            found |= {(shard.parent.name, one.name): archive.extractfile(one).read() for one in archive}
    return found


@pytest.fixture(scope="module")
def local(tmp_path_factory, config, spark):
    """The folder with `in`, `lake` and `export`, and its site. This run downloads the models too."""
    folder, [port] = tmp_path_factory.mktemp("local"), free_ports(1)
    write_input(given := folder / "in", site := f"http://127.0.0.1:{port}")
    with started(photo_server("127.0.0.1", port, given), folder / "site"):
        wait_for(lambda: "Serving" in (folder / "site/log").read_text(), "the site")
        for job, arguments in commands(given, given, folder / "export").items():
            ranks = ["--ranks", 2] if job == "train" else []
            shared = ["--lake", folder / "lake", "--config", given / "settings.toml"]
            assert main([job, *map(str, [*arguments, *ranks, *shared])]) == 0, job
    return folder, site


def test_every_job_file_is_run():
    main_job = {job.name for job in JOBS.values() if job.in_main_job}
    files = {file.stem for file in (CHECKOUT / "jobs").glob("*.py")} - main_job - {"doctor"}
    assert files <= commands("", Path(), "").keys()


# What its log shows when an executor is killed in each of these jobs.
KILLED = {
    "images": "results.py",
    "run": "hits.py",
    "dataset": "export.py",
    "train": "classifier: epoch",
    "annotate": "Finished task",
    "recommender": "index_builder.py",
    "events": "Finished task",
    "forget": "vocabulary.py",
}


@pytest.mark.parametrize("is_elastic", [False, True], ids=["steady", "elastic"])
def test_every_job_gives_the_local_tables(is_elastic, local, cluster, prefix, config, tmp_path, monkeypatch):
    """A steady cluster is sent its libraries. An elastic one has them, speculates and loses executors."""
    write_input(given := tmp_path / "in", site := f"http://{cluster.driver.address}:8000")
    cluster.upload(given, f"{prefix}/in")
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("cut_small")), prepend=":")
    conf = {"spark.log.level": "INFO"} | (ELASTIC | INSTALLED if is_elastic else {})
    shared = ["--lake", f"{prefix}/lake", "--config", given / "settings.toml"]

    failed = {}
    with cluster.start(tmp_path / "site", *photo_server(cluster.driver.address, 8000, given)):
        for name, arguments in commands(f"{prefix}/in", given, f"{prefix}/export").items():
            # PyTorch is gigabytes, so it is sent only to the job that is about it.
            own = INSTALLED if name in ("dataset", "events", "moments", "forget") else {}
            options = ["--extras", "train"] if name in ("train", "annotate") else []
            log = tmp_path / name / "log"
            with cluster.submit(
                log.parent, name, *arguments, *shared, conf=conf | own, options=options
            ) as job:
                if is_killed := is_elastic and name in KILLED:
                    cluster.kill_executor_at(KILLED[name], job, log)
                if job.wait(1_800) or is_killed != ("Lost executor" in log.read_text()):
                    failed[name] = log.read_text()[-3_000:]
            cluster.clear_work()

    remote = Lake(cluster.download(f"{prefix}/lake", tmp_path / "lake"), config.spark)
    exported = cluster.download(f"{prefix}/export", tmp_path / "export")
    assert failed == {}

    logs = {name: (tmp_path / name / "log").read_text() for name in ("site", "run", "train")}
    assert Counter(re.findall(r"GET /photos/(\d+)", logs["site"])) == dict.fromkeys(map(str, range(URLS)), 1)
    assert ("as speculatable" in logs["run"], "Resumed after" in logs["train"]) == (is_elastic, is_elastic)

    folder, local_site = local
    assert not list(remote.root.glob("_staging*"))
    assert query(remote, "SELECT ranks FROM model_versions") == [(2,)]
    renamed = {f"{prefix}/in": f"{folder}/in", site: local_site, str(remote.root): f"{folder}/lake"}
    tables = [table for job in JOBS.values() for table in job.writes if not table.is_internal]
    trained = {*JOBS["train"].writes, *JOBS["annotate"].writes}  # Adam amplifies differences in rounding
    for some, tolerance in (({*tables} - trained, 1e-4), (trained, 0.05)):
        assert (
            differences(remote, Lake(folder / "lake", config.spark), some, renamed, tolerance, LEFT_OUT) == {}
        )

    ours, theirs = map(exported_files, (exported, folder / "export"))
    assert len(ours) > PHOTOS and ours.keys() == theirs.keys()
    assert all(ours[name] == theirs[name] for name in ours if name[1].endswith(".jpg"))
